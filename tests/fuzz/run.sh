#!/usr/bin/env bash
# tests/fuzz/run.sh [SECONDS] [TOOL...]: fuzzes for SECONDS (60) each: the importer with each tool's logs, and,
# as the tool `fabric`, the readers and the audit of fabric descriptions.
# Needs clang++ with libFuzzer. The corpus, and any input that fails, stay in build/fuzz.
set -euo pipefail
cd "$(dirname "$0")/../.."

seconds=${1:-60}
tools=("${@:2}")
known=(nccl_tests nvbandwidth p2p_sample bandwidth_sample perftest osu fabric)
((${#tools[@]})) || tools=("${known[@]}")
for tool in "${tools[@]}"; do
  if [[ ! $seconds =~ ^[1-9][0-9]*$ || ! -f tests/fuzz/$tool.dict || $tool == text ]]; then
    echo "usage: $0 [SECONDS] [TOOL...], where a TOOL is one of: ${known[*]}" >&2
    exit 2
  fi
done

cmake --preset fuzz >/dev/null
cmake --build --preset fuzz --target "${tools[@]/#/fuzz_}"
for tool in "${tools[@]}"; do
  corpus=build/fuzz/corpus/$tool
  mkdir -p "$corpus"
  if [[ $tool == fabric ]]; then
    for file in tests/data/fabrics/*; do
      cp "$file" "$corpus"
      printf '\f' | cat tests/data/fabrics/ibnetdiscover.txt - "$file" >"$corpus/as-plan-${file##*/}"
    done
  else
    cp tests/data/logs/"$tool"* "$corpus"
  fi
  cat tests/fuzz/text.dict "tests/fuzz/$tool.dict" >"$corpus.dict"
  "build/fuzz/tests/fuzz/fuzz_$tool" -max_total_time="$seconds" -timeout=10 -max_len=8192 -dict="$corpus.dict" \
    -artifact_prefix="build/fuzz/$tool-" -verbosity=0 -print_funcs=0 -print_final_stats=1 "$corpus"
done

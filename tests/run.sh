#!/usr/bin/env bash
# Sets up, builds and tests.
#
#   tests/run.sh [--preset PRESET] [-DNAME=VALUE...] [CTEST OPTION...]
#   tests/run.sh -L gpu      one label alone: unit, sim, mpi, cli, report, install, cluster, rdma or gpu
set -euo pipefail
# shellcheck source=jobs/setup.sh
source "$(dirname "${BASH_SOURCE[0]}")/../jobs/setup.sh"

preset="test"
definitions=()
options=()
purposes=(build test cluster rdma readers)
while (($#)); do
  case $1 in
    -h | --help) sed -n '2,5s/^# \?//p' "${BASH_SOURCE[0]}" && exit ;;
    --preset) preset=${2:?--preset needs a name} && shift ;;
    --preset=*) preset=${1#*=} ;;
    -D*=*) definitions+=("$1") ;;
    -L | --label-regex | -R | --tests-regex)
      purposes=(build test)
      [[ ${2:-} != *cluster* ]] || purposes+=(cluster)
      [[ ${2:-} != *rdma* ]] || purposes+=(rdma)
      [[ ! ${2:-} =~ cli|export|report|install ]] || purposes+=(readers)
      options+=("$1")
      ;;
    *) options+=("$1") ;;
  esac
  shift
done

setup "${purposes[@]}"

build=$root/build/$preset
if (($(visible_gpus) > 0)); then export CUDAARCHS=${CUDAARCHS:-native}; fi
cmake -S "$root" --preset "$preset" "${definitions[@]}"
cmake --build "$build"

log=$build/Testing/Temporary/LastTest.log
rm -f "$log"
status=0
ctest --test-dir "$build" --parallel 2 --output-on-failure --no-tests=error "${options[@]}" || status=$?

# CTest shows no reason for a skip, and nothing at all for one case skipped inside a test.
# Python tests print "SKIPPED case: reason"; GoogleTest prints the reason on the line after "file:line: Skipped".
[[ ! -f $log ]] || awk '
  function show(reason) {
    if (!shown++) print "\nSkipped, and why:"
    if (!seen[test, reason]++) print "  " test ": " reason
  }
  /^[0-9]+\/[0-9]+ Test: / { test = $3 }
  reason_follows { show($0); reason_follows = 0 }
  /^SKIPPED / { show(substr($0, 9)) }
  /:[0-9]+: Skipped$/ { reason_follows = 1 }' "$log"
exit "$status"

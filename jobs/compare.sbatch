#!/usr/bin/env bash
# NCCL against raw copies as a Slurm job. It prints the verdict, then `fabricvet compare`.
#
#   sbatch -N 1 jobs/compare.sbatch [OPTION...]
#
# Otherwise it works like acceptance.sbatch, which it calls and which must be in the same folder.
#SBATCH --job-name=fabricvet-compare
#SBATCH --output=fabricvet-%j.out
#SBATCH --gpus-per-node=1
#SBATCH --exclusive
#SBATCH --no-kill
#SBATCH --mem=0
#SBATCH --time=20
#SBATCH --signal=USR1@120
set -euo pipefail

if [[ -z ${SLURM_JOB_ID:-} ]]; then
  echo "fabricvet: submit this script to Slurm: sbatch -N NODES $0" >&2
  exit 2
fi

# Slurm runs a copy of this script, so $0 says nothing about its folder.
script=$(scontrol show job "$SLURM_JOB_ID" | sed -n 's/^ *Command=//p') || true
script=${script%%.sbatch *}
for folder in "${script%/*}" "$SLURM_SUBMIT_DIR/jobs" "$SLURM_SUBMIT_DIR"; do
  if [[ -f $folder/acceptance.sbatch ]]; then
    FABRICVET_COMPARE=1 FABRICVET_DEFAULTS="--suite compare" exec bash "$folder/acceptance.sbatch" --suite compare "$@"
  fi
done
echo "fabricvet: acceptance.sbatch was not found. Keep it beside this script, where the nodes can read it." >&2
exit 2

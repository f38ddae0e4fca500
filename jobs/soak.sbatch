#!/usr/bin/env bash
# A soak as a Slurm job: every link loaded and verified for an hour.
#
#   sbatch -N 16 jobs/soak.sbatch [OPTION...]
#   sbatch -N 16 --time=8:30:00 jobs/soak.sbatch --duration 8h     keep the time limit above the duration
#
# Otherwise it works like acceptance.sbatch, which it calls and which must be in the same folder.
#SBATCH --job-name=fabricvet-soak
#SBATCH --output=fabricvet-%j.out
#SBATCH --gpus-per-node=1
#SBATCH --exclusive
#SBATCH --no-kill
#SBATCH --mem=0
#SBATCH --time=90
#SBATCH --signal=USR1@120
set -euo pipefail

if [[ -z ${SLURM_JOB_ID:-} ]]; then
  echo "fabricvet: submit this script to Slurm: sbatch -N NODES $0" >&2
  exit 2
fi

defaults=(--suite soak --duration 1h)

# Slurm runs a copy of this script, so $0 says nothing about its folder.
script=$(scontrol show job "$SLURM_JOB_ID" | sed -n 's/^ *Command=//p') || true
script=${script%%.sbatch *}
for folder in "${script%/*}" "$SLURM_SUBMIT_DIR/jobs" "$SLURM_SUBMIT_DIR"; do
  if [[ -f $folder/acceptance.sbatch ]]; then
    FABRICVET_DEFAULTS="${defaults[*]}" exec bash "$folder/acceptance.sbatch" "${defaults[@]}" "$@"
  fi
done
echo "fabricvet: acceptance.sbatch was not found. Keep it beside this script, where the nodes can read it." >&2
exit 2

#!/usr/bin/env bash
# The acceptance suite as a Slurm job on nodes with four GPUs, such as the trays of a GB200 or GB300 NVL72.
#
#   sbatch -N 18 jobs/rack.sbatch [OPTION...]
#   sbatch -N 72 --segment=18 jobs/rack.sbatch       with Slurm's block topology: four whole racks
#   sbatch -N 18 jobs/rack.sbatch --suite compare    any other suite; a soak needs a longer --time
#
# Otherwise it works like acceptance.sbatch, which it calls and which must be in the same folder.
#SBATCH --job-name=fabricvet-rack
#SBATCH --output=fabricvet-%j.out
#SBATCH --gpus-per-node=4
#SBATCH --ntasks-per-node=4
#SBATCH --exclusive
#SBATCH --no-kill
#SBATCH --mem=0
#SBATCH --time=30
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
  if [[ -f $folder/acceptance.sbatch ]]; then exec bash "$folder/acceptance.sbatch" "$@"; fi
done
echo "fabricvet: acceptance.sbatch was not found. Keep it beside this script, where the nodes can read it." >&2
exit 2

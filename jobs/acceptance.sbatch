#!/usr/bin/env bash
# The acceptance suite as a Slurm job, one rank per GPU.
#
#   sbatch -N 16 jobs/acceptance.sbatch [OPTION...]
#   sbatch -N 16 --gpus-per-node=4 --ntasks-per-node=4 jobs/acceptance.sbatch     nodes with four GPUs
#
# The options go to `fabricvet run` and override those below. The job ends with the program's exit code.
# The program is $FABRICVET, else the one on PATH, else the one built in this checkout.
#
# Keep to --gpus-per-node: --gpus-per-task hides a node's GPUs from each other, and peer copies need to see them.
#SBATCH --job-name=fabricvet
#SBATCH --output=fabricvet-%j.out
#SBATCH --gpus-per-node=8
#SBATCH --ntasks-per-node=8
#SBATCH --exclusive
#SBATCH --mem=0
#SBATCH --time=30
#SBATCH --signal=USR1@120
set -euo pipefail

find_program() {
  if [[ -n ${FABRICVET:-} ]]; then
    command -v "$FABRICVET" || { echo "fabricvet: FABRICVET is '$FABRICVET', which is not a program" >&2 && return 2; }
    return
  fi
  command -v fabricvet && return
  # Slurm runs a copy of this script, so $0 says nothing about the checkout.
  local script checkout program
  script=$(scontrol show job "$SLURM_JOB_ID" | sed -n 's/^ *Command=//p') || true
  for checkout in "${script%/jobs/*.sbatch*}" "$SLURM_SUBMIT_DIR" "$SLURM_SUBMIT_DIR/.."; do
    for program in "$checkout"/build/{release,local}/fabricvet; do
      if [[ -x $program ]]; then echo "$program" && return; fi
    done
  done
  echo "fabricvet: program not found. Set FABRICVET, or run: cmake --preset release && cmake --build --preset release" >&2
  return 2
}

if [[ -z ${SLURM_JOB_ID:-} ]]; then
  echo "fabricvet: submit this script to Slurm: sbatch -N NODES $0" >&2
  exit 2
fi
program=$(find_program)

# RDMA pins its buffers, and the login node's limit, which the job inherits, is often a few megabytes.
ulimit -l unlimited 2>/dev/null || ulimit -S -l hard

# With Slurm's default fence, a rank that starts late can crash the others in MPI_Init.
export SLURM_PMIX_FENCE=${SLURM_PMIX_FENCE:-ring}

# -K: without it, the other ranks wait for a dead one until the time limit.
# Unbound, each rank has all of the node's CPUs from which to choose those near its GPU.
exec srun --mpi="${SLURM_MPI_TYPE:-pmix}" -K --cpu-bind=none "$program" run --backend cuda --suite acceptance "$@"

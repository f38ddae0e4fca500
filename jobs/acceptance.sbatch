#!/usr/bin/env bash
# The acceptance suite as a Slurm job, one rank per GPU.
#
#   sbatch -N 16 jobs/acceptance.sbatch [OPTION...]
#   sbatch -N 72 --segment=18 jobs/acceptance.sbatch                              four NVL72 racks, by block topology
#   sbatch -N 4 -w NODES jobs/acceptance.sbatch --retest FIRST.h5                 as a failed run's verdict prints it
#
# The options go to `fabricvet run` and override those below. The job ends with the verdict's exit code.
# The HTML report is written beside the results file.
# If nodes are lost, the run is resumed without them, at most $FABRICVET_RESTARTS (3) times. They stay failed.
# The program is $FABRICVET, else the one on PATH, else the one installed with this script, else this checkout's.
#
# The job asks for whole nodes with at least one GPU, and uses as many on each as its first node has. For fewer, give
# --gpus-per-node: --gpus-per-task hides a node's GPUs from each other, and peer copies need to see them.
#SBATCH --job-name=fabricvet
#SBATCH --output=fabricvet-%j.out
#SBATCH --gpus-per-node=1
#SBATCH --exclusive
#SBATCH --no-kill
#SBATCH --mem=0
#SBATCH --time=30
#SBATCH --signal=USR1@120
set -euo pipefail

find_program() {
  if ((${#container[@]})); then echo "${FABRICVET:-fabricvet}" && return; fi
  if [[ -n ${FABRICVET:-} ]]; then
    command -v "$FABRICVET" || { echo "fabricvet: FABRICVET is '$FABRICVET', which is not a program" >&2 && return 2; }
    return
  fi
  command -v fabricvet && return
  # Slurm runs a copy of this script, so $0 says nothing about its folder.
  local script folder checkout program
  script=$(scontrol show job "$SLURM_JOB_ID" | sed -n 's/^ *Command=//p') || true
  folder=${script%%.sbatch *}
  folder=$(realpath -qe -- "${folder%/*}") || true
  program=${folder%/share/fabricvet/jobs}/bin/fabricvet
  if [[ $folder == */share/fabricvet/jobs && -x $program ]]; then echo "$program" && return; fi
  for checkout in "${script%/jobs/*.sbatch*}" "$SLURM_SUBMIT_DIR" "$SLURM_SUBMIT_DIR/.."; do
    for program in "$checkout"/build/{release,local}/fabricvet; do
      if [[ -x $program ]]; then echo "$program" && return; fi
    done
  done
  echo "fabricvet: program not found. Set FABRICVET, or run: cmake --preset release && cmake --build --preset release" >&2
  return 2
}

# Sets `output`, `resume` (the option, if the user gave it) and `options` (all the others).
read_options() {
  local resumed=
  output="" resume=() options=()
  while (($#)); do
    case $1 in
      -o | --output) output=${2:-} && options+=("${@:1:2}") && shift ;;
      --output=*) output=${1#*=} && options+=("$1") ;;
      -o*) output=${1#-o} && options+=("$1") ;;
      --resume) resumed=${2:-} && resume=("${@:1:2}") && shift ;;
      --resume=*) resumed=${1#*=} && resume=("$1") ;;
      *) options+=("$1") ;;
    esac
    (($# == 0)) || shift
  done
  output=${output:-$resumed}
  if [[ -z $output ]]; then
    output=fabricvet-$(date +%Y%m%d-%H%M%S)-$SLURM_JOB_ID.h5
    options=(-o "$output" "${options[@]}")
  fi
  [[ $output != -* ]] || output=./$output
}

# Changes with every save, since each puts a new file in place.
fingerprint() { stat --dereference --format='%i %y' -- "$output" 2>/dev/null || true; }

# A command that needs no ranks. A program in a container is started by srun, on this node.
analyse() {
  local here=()
  ((${#container[@]} == 0)) ||
    here=(srun --mpi=none --overlap --nodes=1 --ntasks=1 --ntasks-per-node=1 --nodelist="$SLURMD_NODENAME" "${container[@]}")
  "${here[@]}" "$program" "$@"
}

lost_nodes() { analyse check "$output" --lost 2>/dev/null || true; }

# An exclusive job holds all GPUs of its nodes, but its steps get only as many as it asked for.
use_every_gpu() {
  local gpus=${SLURM_GPUS_PER_NODE:-1} tasks=${SLURM_NTASKS_PER_NODE:-}
  if [[ $gpus == 1 && $tasks != 1 && -n ${SLURM_GPUS_ON_NODE:-} ]]; then
    gpus=$SLURM_GPUS_ON_NODE
    export SLURM_GPUS_PER_NODE=$gpus
  fi
  gpus=${gpus##*:}
  [[ -z $tasks && -z ${SLURM_NTASKS:-} && $gpus -gt 1 ]] || return 0
  export SLURM_NTASKS_PER_NODE=$gpus SLURM_NTASKS=$((gpus * SLURM_JOB_NUM_NODES))
  export SLURM_TASKS_PER_NODE="$gpus(x$SLURM_JOB_NUM_NODES)"
}

# The tasks of each node, a line each. Slurm writes them as 8(x3),4.
tasks_by_node() {
  local group times
  for group in ${SLURM_TASKS_PER_NODE//,/ }; do
    times=1
    [[ ! $group =~ x([0-9]+) ]] || times=${BASH_REMATCH[1]}
    while ((times--)); do echo "${group%%(*}"; done
  done
}

# Sets `placement` to srun's options for the job's nodes less this host list. Fails if none would remain.
leave_out() {
  local gone node tasks excluded="" nodes=0 total=0
  gone=$(scontrol show hostnames "$1")
  while read -r node tasks; do
    if grep -qxF -- "$node" <<<"$gone"; then
      excluded+=,$node
    else
      nodes=$((nodes + 1)) total=$((total + tasks))
    fi
  done < <(paste <(scontrol show hostnames "$SLURM_JOB_NODELIST") <(tasks_by_node))
  ((nodes > 0)) || return
  [[ -z $excluded ]] || placement=(--exclude="${excluded#,}" --nodes="$nodes" --ntasks="$total")
}

# -K: without it, the other ranks wait for a dead one until the time limit.
# Unbound, each rank has all of the node's CPUs from which to choose those near its GPU.
run_step() {
  srun --mpi="${SLURM_MPI_TYPE:-pmix}" -K --cpu-bind=none "${placement[@]}" "${container[@]}" \
    "$program" run "${defaults[@]}" "${resume[@]}" "${options[@]}" | tee "$printed"
  return "${PIPESTATUS[0]}"
}

# Ends a job that has written results. The verdict stands whether or not the report can be written.
finish() {
  analyse report "$output" --force ||
    echo "fabricvet: no report was written. The verdict above is still valid." >&2
  # Set by compare.sbatch.
  if [[ -n ${FABRICVET_COMPARE:-} ]]; then echo && { analyse compare "$output" || true; }; fi
  exit "$1"
}

if [[ -z ${SLURM_JOB_ID:-} ]]; then
  echo "fabricvet: submit this script to Slurm: sbatch -N NODES $0" >&2
  exit 2
fi
# Set by container.sbatch: options for srun, a line each.
container=()
[[ -z ${FABRICVET_CONTAINER:-} ]] || mapfile -t container <<<"$FABRICVET_CONTAINER"
program=$(find_program)
most_restarts=${FABRICVET_RESTARTS:-3}
if [[ ! $most_restarts =~ ^(0|[1-9][0-9]{0,3})$ ]]; then
  echo "fabricvet: FABRICVET_RESTARTS is '$most_restarts', which is not a count from 0 to 9999" >&2
  exit 2
fi
read_options "$@"
use_every_gpu

# So that --resume and --retest can tell these from what the user asks for. The other scripts add theirs.
defaults=(--backend cuda --suite acceptance)
export FABRICVET_DEFAULTS="${defaults[*]}${FABRICVET_DEFAULTS:+ $FABRICVET_DEFAULTS}"
# For the command that retests the failed nodes.
submitted=$(scontrol show job "$SLURM_JOB_ID" 2>/dev/null | sed -n 's/^ *Command=//p') || true
submitted=${submitted/.sbatch */.sbatch}
[[ $submitted != *.sbatch ]] || export FABRICVET_SCRIPT=$submitted

# RDMA pins its buffers, and the login node's limit, which the job inherits, is often a few megabytes.
ulimit -l unlimited 2>/dev/null || ulimit -S -l hard

# With Slurm's default fence, a rank that starts late can crash the others in MPI_Init.
export SLURM_PMIX_FENCE=${SLURM_PMIX_FENCE:-ring}

printed=$(mktemp)
trap 'rm -f "$printed"' EXIT

placement=() lost=
if ((${#resume[@]})); then
  lost=$(lost_nodes)
  [[ -z $lost ]] || leave_out "$lost" || true
fi

for ((restarts = 0; ; restarts++)); do
  before=$(fingerprint) code=0
  run_step || code=$?
  if grep -qE '^(PASS|FAIL|INCOMPLETE)\b' "$printed"; then
    [[ ! $code =~ ^[034]$ ]] || finish "$code"
    # The launcher has put a code of its own in place of the verdict's.
    analyse check "$output" >/dev/null || finish $?
    finish 0
  fi
  if ((code == 2)) || [[ $(fingerprint) == "$before" ]]; then
    # Unless an earlier step wrote it, the file is not this job's to resume or to judge.
    ((restarts > 0)) || exit "$code"
    break
  fi
  lost_before=$lost lost=$(lost_nodes)
  if [[ -z $lost || $lost == "$lost_before" ]] || ((restarts >= most_restarts)) || ! leave_out "$lost"; then break; fi
  echo "fabricvet: resuming without $lost (restart $((restarts + 1)) of at most $most_restarts)." >&2
  resume=(--resume "$output")
done

code=0
analyse check "$output" || code=$?
printf '\nResults: %s\n' "$output"
finish "$code"

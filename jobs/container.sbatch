#!/usr/bin/env bash
# The acceptance suite in a container, through pyxis and enroot. packaging/Dockerfile makes the image.
#
#   FABRICVET_IMAGE=./fabricvet.sqsh sbatch -N 16 jobs/container.sbatch [OPTION...]
#
# The current folder is mounted, and so are the folders of the files that the options name.
# $FABRICVET_MOUNTS adds others, as SOURCE:TARGET,... The program is the image's: $FABRICVET, else the one on its PATH.
# Otherwise it works like acceptance.sbatch, which it calls and which must be in the same folder.
#SBATCH --job-name=fabricvet
#SBATCH --output=fabricvet-%j.out
#SBATCH --gpus-per-node=1
#SBATCH --exclusive
#SBATCH --no-kill
#SBATCH --mem=0
#SBATCH --time=40
#SBATCH --signal=USR1@300
set -euo pipefail

refuse() { echo "fabricvet: $1" >&2 && exit 2; }

# Under the same name, so that a path means the same inside and outside.
mount_folder() {
  local folder
  folder=$(realpath --no-symlinks --canonicalize-missing -- "$1")
  [[ -d $folder ]] || refuse "there is no folder '$folder'."
  [[ $folder != / && $folder != *[,:[:space:]\\]* ]] ||
    refuse "'$folder' cannot be mounted. Use a folder below /, with no comma, colon, backslash or space in its path."
  [[ ,$mounts, == *",$folder:$folder,"* ]] || mounts+=${mounts:+,}$folder:$folder
}

[[ -n ${SLURM_JOB_ID:-} ]] || refuse "submit this script to Slurm: FABRICVET_IMAGE=IMAGE sbatch -N NODES $0"
image=${FABRICVET_IMAGE:-}
[[ -n $image ]] || refuse "set FABRICVET_IMAGE to the image: a .sqsh file, or a name that enroot can import."
# Pyxis takes a bare file name for one to download.
[[ ! -f $image ]] || image=$(realpath -- "$image")
[[ $(srun --help) == *--container-image* ]] || refuse "this Slurm has no pyxis: srun does not know --container-image."

cd -P .
mounts="" before=""
mount_folder .
file_options='-o|--output|--resume|--retest|--criteria|--baseline|--switch-map|--topology'
for word; do
  if [[ $before =~ ^($file_options)$ ]]; then
    mount_folder "$(dirname -- "$word")"
  elif [[ $word =~ ^($file_options)=(.+) || $word =~ ^(-o)(.+) ]]; then
    mount_folder "$(dirname -- "${BASH_REMATCH[2]}")"
  fi
  before=$word
done

# Enroot's hooks bring in the driver, NVML and the RDMA devices only if asked.
export NVIDIA_VISIBLE_DEVICES=${NVIDIA_VISIBLE_DEVICES:-all}
export NVIDIA_DRIVER_CAPABILITIES=${NVIDIA_DRIVER_CAPABILITIES:-compute,utility}
if compgen -G '/sys/class/infiniband/mlx*' >/dev/null; then export MELLANOX_VISIBLE_DEVICES=${MELLANOX_VISIBLE_DEVICES:-all}; fi

# Pyxis starts one container on each node for all of a step's tasks there, as CUDA IPC and shared memory need.
# It has no name, since a named one can outlive the job.
FABRICVET_CONTAINER=$(printf '%s\n' "--container-image=$image" "--container-workdir=$PWD" \
  "--container-mounts=$mounts${FABRICVET_MOUNTS:+,$FABRICVET_MOUNTS}")
export FABRICVET_CONTAINER

# Slurm runs a copy of this script, so $0 says nothing about its folder.
script=$(scontrol show job "$SLURM_JOB_ID" | sed -n 's/^ *Command=//p') || true
script=${script%%.sbatch *}
for folder in "${script%/*}" "$SLURM_SUBMIT_DIR/jobs" "$SLURM_SUBMIT_DIR"; do
  if [[ -f $folder/acceptance.sbatch ]]; then exec bash "$folder/acceptance.sbatch" "$@"; fi
done
refuse "acceptance.sbatch was not found. Keep it beside this script, where the nodes can read it."

#!/usr/bin/env bash
# Sets up, builds, and runs the quick suite on this machine: one rank per GPU, or four on the cpu backend.
#
#   jobs/local.sh [OPTION...]     the options are those of `fabricvet run`, and so is the exit code
set -euo pipefail
# shellcheck source=jobs/setup.sh
source "$(dirname "${BASH_SOURCE[0]}")/setup.sh"

gpus=$(visible_gpus)
ranks=$gpus
options=" ${*,,} "
if ((gpus == 0)) || [[ $options == *" --share-gpu "* || $options == *" --backend"[\ =]"cpu "* ]]; then ranks=4; fi

setup build

# This build suits this machine's GPUs alone, so it keeps out of build/release, which a whole cluster may use.
build=$root/build/local
cuda=AUTO
((gpus > 0)) || cuda=OFF
CUDAARCHS=${CUDAARCHS:-native} cmake -S "$root" --preset release -B "$build" -DFABRICVET_CUDA=$cuda >&2
cmake --build "$build" >&2

# No other machine is involved.
export NCCL_SOCKET_IFNAME=${NCCL_SOCKET_IFNAME:-lo}

launcher=()
if ((ranks > 1)); then
  # Unbound, because each rank binds itself near its GPU.
  if [[ $(mpirun --version 2>&1) =~ Open\ ?(MPI|RTE) ]]; then
    launcher=(mpirun -q --allow-run-as-root --oversubscribe --bind-to none -H "localhost:$ranks" -n "$ranks")
    # No other host is involved, but mpirun insists on finding a remote shell.
    export OMPI_MCA_plm_rsh_agent=false
    # With slots given, Open MPI cannot tell that ranks share cores, and they would spin against each other.
    ((ranks <= $(nproc))) || export OMPI_MCA_mpi_yield_when_idle=1
  else
    launcher=(mpirun -bind-to none -hosts localhost -n "$ranks")
  fi
fi
exec "${launcher[@]}" "$build/fabricvet" run --suite quick "$@"

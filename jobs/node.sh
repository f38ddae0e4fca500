# What the scripts that start ranks on one machine have in common. To be sourced.
# shellcheck shell=bash

# Prints how many GPUs a program started from here would see.
visible_gpus() {
  local count named
  count=$(nvidia-smi -L 2>/dev/null | grep -c '^GPU ') || true
  if [[ -v CUDA_VISIBLE_DEVICES ]]; then
    named=$(tr , '\n' <<<"$CUDA_VISIBLE_DEVICES" | grep -cE '^ *([0-9]|GPU-|MIG-)') || true
    ((named >= count)) || count=$named
  fi
  echo "$count"
}

# local_launcher MPIRUN RANKS
# Sets `launcher` to the command that starts the ranks here. They are unbound, because each binds itself near its GPU.
local_launcher() {
  export NCCL_SOCKET_IFNAME=${NCCL_SOCKET_IFNAME:-lo}
  launcher=("$1")
  if [[ $("$1" --version 2>&1) =~ Open\ ?(MPI|RTE) ]]; then
    launcher+=(--allow-run-as-root --oversubscribe --bind-to none -H "localhost:$2" -n "$2")
    # What -q does, an option that Open MPI 5 refuses.
    export OMPI_MCA_orte_execute_quiet=1
    # No other host is involved, but mpirun insists on finding a remote shell.
    export OMPI_MCA_plm_rsh_agent=false OMPI_MCA_btl_tcp_if_include=${OMPI_MCA_btl_tcp_if_include:-lo}
    # Open MPI 4's launcher crashes now and then where it maps the topology that it shares with the ranks.
    export OMPI_MCA_rtc_hwloc_vmhole=none
    # With slots given, Open MPI cannot tell that ranks share cores, and they would spin against each other.
    (($2 <= $(nproc))) || export OMPI_MCA_mpi_yield_when_idle=1
  else
    launcher+=(-bind-to none -hosts localhost -n "$2")
  fi
}

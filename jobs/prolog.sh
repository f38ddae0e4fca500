#!/bin/bash
# The quick suite on this node, for Slurm's Prolog or Epilog, or a node health check. It drains nothing itself.
#
#   prolog.sh [OPTION...]     the options go to `fabricvet run`
#
# The exit code is 3 if the node failed, and 0 if it passed, is busy, or could not be judged.
#
#   FABRICVET_STRICT=1   a node that could not be judged fails too: 2 for the launch, 4 for an unfinished run
#   FABRICVET_SECONDS    the time limit (120)
#   FABRICVET_LOGS       the folder for last.h5 and last.log, and copies of those that failed (/var/log/fabricvet)
#   FABRICVET_RANKS      this many ranks, without asking nvidia-smi which GPUs there are and whether they are idle
#   FABRICVET, FABRICVET_MPIRUN     the program and its launcher, if not those of this installation
#
# No `set -e`: to Slurm, a slip of this script would be a bad node.

# Slurm gives no PATH, and the one that bash makes up may hold the current folder.
PATH=$(/usr/bin/printenv PATH)
export PATH=${PATH:+$PATH:}/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin
jobs=$(dirname "$(realpath "${BASH_SOURCE[0]}")")
logs=$(realpath -m -- "${FABRICVET_LOGS:-/var/log/fabricvet}")
seconds=${FABRICVET_SECONDS:-120}
ranks=${FABRICVET_RANKS:-}
log=

# end CODE MESSAGE. Slurm keeps no output, so the message goes to the log too.
end() {
  echo "fabricvet: $2" >&2
  [[ -z $log ]] || echo "fabricvet: $2" >>"$log"
  exit "$1"
}

# unjudged STRICT_CODE REASON
unjudged() {
  [[ ${FABRICVET_STRICT:-0} == 0 ]] || end "$1" "not judged: $2"
  end 0 "not judged: $2"
}

first_program() {
  local candidate
  for candidate; do command -v -- "$candidate" && return; done
}

{ mkdir -p "$logs" && exec 9>>"$logs/lock"; } || unjudged 2 "cannot write to $logs. Set FABRICVET_LOGS."
# Two checks at once would each take the other's traffic for a slow link.
flock --nonblock 9 || end 0 "skipped: another check is running."
log=$logs/last.log results=$logs/last.h5
{ rm -f "$results" && date >"$log"; } || unjudged 2 "cannot write to $logs. Set FABRICVET_LOGS."

[[ $seconds =~ ^[1-9][0-9]{0,4}$ ]] || unjudged 2 "FABRICVET_SECONDS is '$seconds', which is not a count of seconds."
[[ $ranks =~ ^([1-9][0-9]{0,2})?$ ]] || unjudged 2 "FABRICVET_RANKS is '$ranks', which is not a count of ranks."
# shellcheck source=jobs/node.sh
source "$jobs/node.sh" || unjudged 2 "node.sh must be in the same folder as this script."

programs=("$jobs"/../build/{release,local}/fabricvet fabricvet)
[[ $jobs != */share/fabricvet/jobs ]] || programs=("${jobs%/share/fabricvet/jobs}/bin/fabricvet" fabricvet)
[[ -z ${FABRICVET:-} ]] || programs=("$FABRICVET")
program=$(first_program "${programs[@]}") || unjudged 2 "the program was not found. Set FABRICVET."
mpiruns=("$(cat "$jobs/../mpiexec-path" 2>/dev/null)" mpirun)
[[ -z ${FABRICVET_MPIRUN:-} ]] || mpiruns=("$FABRICVET_MPIRUN")
mpirun=$(first_program "${mpiruns[@]}") || unjudged 2 "mpirun was not found. Set FABRICVET_MPIRUN."

if [[ -z $ranks ]]; then
  [[ -z ${SLURM_JOB_ID:-} || -n ${SLURM_JOB_GPUS:-}${CUDA_VISIBLE_DEVICES:-} ]] || end 0 "skipped: the job has no GPU here."
  # Into a file: a pipe would stay open for as long as a sick driver holds the process.
  timeout --signal=KILL 20 nvidia-smi --query-compute-apps=pid --format=csv,noheader >"$logs/users" 2>>"$log" 9>&- ||
    unjudged 2 "nvidia-smi is missing, fails or hangs."
  ! grep -q '^[0-9]' "$logs/users" || end 0 "skipped: the node's GPUs are in use."
  ranks=$(visible_gpus)
  ((ranks > 0)) || unjudged 2 "no GPU is visible."
fi

# Slurm numbers the job's GPUs in PCI order.
export CUDA_DEVICE_ORDER=PCI_BUS_ID HOME=${HOME:-$logs}
# With these, mpirun would look for an allocation and call srun.
unset "${!SLURM@}"
ulimit -l unlimited 2>/dev/null
local_launcher "$mpirun" "$ranks"

SECONDS=0
# A hang has to be found, and so --timeout to pass, well within the time limit.
timeout --foreground --kill-after=10 "$seconds" "${launcher[@]}" \
  "$program" run --backend cuda --suite quick --timeout $((seconds < 60 ? 15 : seconds / 4)) "$@" -o "$results" \
  </dev/null &>>"$log" 9>&-
ended=$?
[[ -e $results ]] || unjudged 2 "the run wrote no results, and ended with code $ended. See $log."

if ((SECONDS >= seconds)) && [[ -n $(timeout 20 "$program" check "$results" --lost 2>/dev/null) ]]; then
  unjudged 4 "ranks were lost at the time limit of $seconds s, which may be what ended them. See $log."
fi

# The file decides, because a launcher may put a code of its own in place of the verdict's.
verdict=$(timeout 20 "$program" check "$results" 2>&1)
case $? in
  0) end 0 "${verdict%%$'\n'*}" ;;
  3)
    kept=$logs/failed-$(date +%Y%m%d-%H%M%S)
    cp "$results" "$kept.h5" && cp "$log" "$kept.log"
    end 3 "$verdict"$'\n'"Results: $kept.h5"
    ;;
  4) unjudged 4 "the run did not finish; its time limit was $seconds s. See $log." ;;
  *) unjudged 2 "${verdict#fabricvet: }" ;;
esac

#!/usr/bin/env bash
# A cluster on one machine: hosts are namespaces on a bridge, and Slurm is real. Needs root.
# Nothing listens outside the namespaces, and every process ends with the cluster, after 40 minutes at the latest.
#
#   export TESTBED=$(mktemp -d)             the state and the logs
#   testbed.sh up N                         hosts head and node1 to nodeN
#   testbed.sh up N LEAVES SPINES           the same on routed switches that hash each connection onto one spine
#   testbed.sh slurm                        Slurm: 4 CPUs and 2 pretended GPUs a node, on two leaf switches
#   testbed.sh slurm blocks                 the same with 4 GPUs a node, in two blocks; needs Slurm 24.05 on PATH
#   testbed.sh on HOST COMMAND...           runs there, with the settings for Slurm and Open MPI
#   testbed.sh mpirun PER_NODE COMMAND...   starts ranks on every node without Slurm
#   testbed.sh shape I MBIT                 limits node I's link, both ways
#   testbed.sh shape-pair I J MBIT REST     limits what I sends to J, and to all the others
#   testbed.sh shape-uplink L S MBIT        limits the cable between leaf L and spine S, both ways
#   testbed.sh lose I PERCENT               drops that share of the packets that reach node I
#   testbed.sh blackhole I J                drops TCP between nodes I and J
#   testbed.sh heal                         removes every limit, loss and black hole
#   testbed.sh down
set -euo pipefail
self=$(realpath "${BASH_SOURCE[0]}")
state=$(realpath "${TESTBED:?set TESTBED to an empty folder}")
export TESTBED=$state PATH=$PATH:/usr/sbin:/sbin
subnet=10.77.0
lifetime=2400

count() { cat "$state/count"; }

# await WHAT COMMAND...
await() {
  local deadline=$((SECONDS + 30))
  until "${@:2}"; do
    if ((SECONDS > deadline)); then echo "testbed: $1 did not start; the logs are in $state" >&2 && exit 1; fi
    sleep 0.05
  done
}

on() {
  SLURM_CONF=$state/slurm.conf OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 \
    OMPI_MCA_pml=ob1 OMPI_MCA_btl=self,vader,tcp OMPI_MCA_mpi_yield_when_idle=1 OMPI_MCA_rtc_hwloc_vmhole=none \
    OMPI_MCA_btl_tcp_if_include=$subnet.0/24 OMPI_MCA_oob_tcp_if_include=$subnet.0/24 \
    nsenter --target "$(cat "$state/$1.host")" --net --uts --mount --ipc env --chdir="$PWD" "${@:2}"
}

# The first process of a PID namespace that holds the whole cluster: when it ends, the kernel ends all the others.
init() {
  local outer_pid
  read -r outer_pid _ </proc/self/stat
  mount -t proc proc /proc
  mount --bind "$state/hosts" /etc/hosts
  mount --bind "$state/nsswitch.conf" /etc/nsswitch.conf
  echo "$outer_pid" >"$state/init"
  sleep "$lifetime"
  rm -f "$state/init"
}

host() {
  hostname "$1"
  mount -t sysfs sysfs /sys
  mount -t tmpfs tmpfs /dev/shm
  ip link set lo up
  echo $$ >"$state/$1.host"
  exec sleep infinity
}

up() {
  local i
  echo "$1" >"$state/count"
  {
    printf '%s\n' "127.0.0.1 localhost" "$subnet.254 head"
    for i in $(seq "$1"); do echo "$subnet.$i node$i"; done
  } >"$state/hosts"
  sed 's/^hosts:.*/hosts: files/' /etc/nsswitch.conf >"$state/nsswitch.conf"
  setsid --fork unshare --pid --fork --mount --net "$self" init </dev/null &>"$state/init.log"
  await "the first process" test -s "$state/init"
  if (($# == 3)); then "$self" route "$2" "$3"; else "$self" wire; fi
}

start_hosts() {
  local name
  for name in head $(seq -f node%g "$(count)") "$@"; do
    setsid --fork unshare --net --uts --mount --ipc "$self" host "$name" </dev/null &>"$state/$name.log"
    await "$name" test -s "$state/$name.host"
  done
}

# cable HOST PORT ADDRESS HOST PORT ADDRESS
cable() {
  on "$1" ip link add "$2" type veth peer name "$5" netns "$(cat "$state/$4.host")"
  on "$1" sh -ec "ip link set $2 addrgenmode none up; [ -z '$3' ] || ip address add $3 dev $2"
  on "$4" sh -ec "ip link set $5 addrgenmode none up; ip address add $6 dev $5"
}

# The head has a link to each leaf, outside the fabric. A leaf answers ARP for all the nodes that it can reach.
route() {
  local leaf spine name i hops switches
  mapfile -t switches < <(seq -f leaf%g "$1" && seq -f spine%g "$2")
  start_hosts "${switches[@]}"
  on head sh -ec "ip link add br0 type bridge; ip address add $subnet.254/24 dev br0; ip link set br0 addrgenmode none up"
  for name in "${switches[@]}"; do
    on "$name" sh -ec 'cd /proc/sys/net/ipv4; echo 1 | tee ip_forward >fib_multipath_hash_policy; echo 0 | tee conf/all/rp_filter >conf/default/rp_filter'
  done
  for leaf in $(seq "$1"); do
    cable head "leaf$leaf" "10.78.$leaf.1/24" "leaf$leaf" head "10.78.$leaf.2/24"
    hops=()
    for spine in $(seq "$2"); do
      cable "spine$spine" "down$leaf" "10.$((100 + spine)).$leaf.1/24" "leaf$leaf" "up$spine" "10.$((100 + spine)).$leaf.2/24"
      hops+=(nexthop via "10.$((100 + spine)).$leaf.1")
    done
    on "leaf$leaf" ip route add "$subnet.0/24" "${hops[@]}"
    on "leaf$leaf" ip route add "$subnet.254" via "10.78.$leaf.1"
  done
  for i in $(seq "$(count)"); do
    leaf=$(((i - 1) * $1 / $(count) + 1))
    cable "leaf$leaf" "port$i" "" "node$i" eth0 "$subnet.$i/24"
    on "leaf$leaf" sh -ec "ip route add $subnet.$i dev port$i; cd /proc/sys/net/ipv4; echo 1 >conf/port$i/proxy_arp; echo 0 >neigh/port$i/proxy_delay"
    on head ip route add "$subnet.$i" via "10.78.$leaf.2" src "$subnet.254"
    for spine in $(seq "$2"); do on "spine$spine" ip route add "$subnet.$i" via "10.$((100 + spine)).$leaf.2"; done
    echo "leaf$leaf" >"$state/node$i.switch"
  done
}

wire() {
  local i
  start_hosts
  # Without IPv6 link-local addresses, MPI has one route to choose from.
  on head ip -batch - <<IP
link add br0 type bridge
address add $subnet.254/24 dev br0
link set br0 addrgenmode none
link set br0 up
IP
  for i in $(seq "$(count)"); do
    on head ip -batch - <<IP
link add port$i type veth peer name eth0 netns $(cat "$state/node$i.host")
link set port$i addrgenmode none
link set port$i master br0 up
IP
    on "node$i" ip -batch - <<IP
link set eth0 addrgenmode none
address add $subnet.$i/24 dev eth0
link set eth0 up
IP
  done
}

configure_slurm() {
  local n=$1 gpus=2 plugin=tree gpu
  [[ $2 != blocks ]] || gpus=4 plugin=block
  cat >"$state/slurm.conf" <<CONF
ClusterName=testbed
SlurmctldHost=head
SlurmUser=root
AuthType=auth/munge
CredType=cred/munge
AuthInfo=socket=$state/munge/socket
StateSaveLocation=$state/controller
SlurmdSpoolDir=$state/spool/%n
TmpFS=$state/tmp/%n
SlurmctldPidFile=$state/slurmctld.pid
SlurmdPidFile=$state/slurmd-%n.pid
SlurmctldLogFile=$state/slurmctld.log
SlurmdLogFile=$state/slurmd-%n.log
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
SelectType=select/cons_tres
SelectTypeParameters=CR_Core
SlurmdParameters=config_overrides
SchedulerParameters=batch_sched_delay=0,sched_min_interval=0
ReturnToService=2
MailProg=/bin/true
KillWait=5
GresTypes=gpu
TopologyPlugin=topology/$plugin
NodeName=node[1-$n] CPUs=4 RealMemory=2000 Gres=gpu:$gpus
PartitionName=gpu Nodes=ALL Default=YES MaxTime=120 State=UP
CONF
  # The cgroup/v2 plugin wants systemd, though no cgroup is used here.
  echo CgroupPlugin=cgroup/v1 >"$state/cgroup.conf"
  # Slurm hands out only GPUs whose device files exist.
  for gpu in $(seq 0 $((gpus - 1))); do mknod "$state/gpu$gpu" c 1 3; done
  echo "NodeName=node[1-$n] Name=gpu File=$state/gpu[0-$((gpus - 1))]" >"$state/gres.conf"
  cat >"$state/topology.conf" <<CONF
SwitchName=leaf0 Nodes=node[1-$((n / 2))]
SwitchName=leaf1 Nodes=node[$((n / 2 + 1))-$n]
SwitchName=spine Switches=leaf[0-1]
CONF
  [[ $plugin == block ]] || return 0
  echo CgroupPlugin=disabled >"$state/cgroup.conf"
  cat >"$state/topology.conf" <<CONF
BlockName=rack0 Nodes=node[1-$((n / 2))]
BlockName=rack1 Nodes=node[$((n / 2 + 1))-$n]
BlockSizes=$((n / 2))
CONF
}

all_idle() { [[ $(on head sinfo --noheader --format='%D %t' 2>/dev/null) == "$(count) idle" ]]; }

slurm() {
  local node
  configure_slurm "$(count)" "${1:-}"
  chmod 755 "$state" # munged insists that everyone can reach its socket.
  mkdir "$state/controller" "$state/munge"
  (umask 077 && head -c 1024 /dev/urandom >"$state/munge.key")
  # One munged for all would take a step's credential for a replay at its second node.
  for node in head $(seq -f node%g "$(count)"); do
    on "$node" mount -t tmpfs -o mode=755 tmpfs "$state/munge"
    on "$node" munged --socket "$state/munge/socket" --key-file "$state/munge.key" --pid-file "$state/munge/pid" \
      --log-file "$state/munge-$node.log" --seed-file "$state/munge/seed"
  done
  on head slurmctld
  for node in $(seq -f node%g "$(count)"); do
    mkdir -p "$state"/{spool,tmp}/"$node"
    on "$node" slurmd
  done
  await Slurm all_idle
}

# Healthy pairs read within 2% of each other at 100 Mbit/s, and far less evenly at higher rates.
limit() { on "$1" tc qdisc replace dev "$2" root tbf rate "$3mbit" burst 64k latency 50ms; }

shape() {
  limit "node$1" eth0 "$2"
  limit "$(cat "$state/node$1.switch" 2>/dev/null || echo head)" "port$1" "$2"
}

shape_uplink() {
  limit "leaf$1" "up$2" "$3"
  limit "spine$2" "down$1" "$3"
}

shape_pair() {
  on "node$1" tc qdisc del dev eth0 root 2>/dev/null || true
  on "node$1" tc -batch - <<TC
qdisc add dev eth0 root handle 1: htb default 10
class add dev eth0 parent 1: classid 1:10 htb rate $4mbit burst 64k cburst 64k quantum 60000
class add dev eth0 parent 1: classid 1:20 htb rate $3mbit burst 64k cburst 64k quantum 60000
filter add dev eth0 parent 1: protocol ip u32 match ip dst $subnet.$2/32 flowid 1:20
TC
}

lose() {
  on "node$1" nft -f - <<NFT
table inet loss { chain input { type filter hook input priority 0; iifname eth0 numgen random mod 100 < $2 drop; }; }
NFT
}

drop_from() {
  on "node$1" nft -f - <<NFT
table inet hole { chain input { type filter hook input priority 0; ip saddr $subnet.$2 meta l4proto tcp drop; }; }
NFT
}

heal() {
  local i
  for i in $(seq "$(count)"); do
    on "node$i" tc qdisc del dev eth0 root 2>/dev/null || true
    on head tc qdisc del dev "port$i" root 2>/dev/null || true
    on "node$i" nft flush ruleset
  done
}

down() {
  [[ -s $state/init ]] || return 0
  local pid
  pid=$(cat "$state/init")
  rm "$state/init"
  # After a crash the number may belong to another process.
  grep -qzxF "TESTBED=$state" "/proc/$pid/environ" 2>/dev/null || return 0
  kill -KILL "$pid"
  timeout 10 tail --pid="$pid" --sleep-interval=0.05 -f /dev/null || true
}

case ${1:-} in
  up | init | down)
    "$@"
    exit
    ;;
  wire | route | host | slurm | on | agent | mpirun | shape | shape-pair | shape-uplink | lose | blackhole | heal) ;;
  *) sed -n '2,18s/^# \?//p' "$self" >&2 && exit 2 ;;
esac

# The hosts' process ids are those of the cluster's PID namespace, so the other commands run inside it.
if [[ -z ${TESTBED_INSIDE:-} ]]; then
  [[ -s $state/init ]] || { echo "testbed: no cluster is up in $state" >&2 && exit 1; }
  TESTBED_INSIDE=1 exec nsenter --target "$(cat "$state/init")" --pid --mount --net env --chdir="$PWD" "$self" "$@"
fi

case $1 in
  agent) on "$2" sh -c "${*:3}" ;; # Stands in for ssh.
  mpirun)
    on head mpirun --mca orte_execute_quiet 1 --mca plm_rsh_agent "$self agent" --mca plm_rsh_no_tree_spawn 1 --bind-to none \
      -H "$(seq -s, -f "node%g:$2" "$(count)")" "${@:3}"
    ;;
  shape-pair) shape_pair "${@:2}" ;;
  shape-uplink) shape_uplink "${@:2}" ;;
  blackhole) drop_from "$2" "$3" && drop_from "$3" "$2" ;;
  *) "$@" ;;
esac

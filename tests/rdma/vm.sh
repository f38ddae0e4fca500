#!/usr/bin/env bash
# Runs a script in a virtual machine whose ports are Soft-RoCE devices on one bridge, so that the verbs engine meets a
# real RDMA stack. The guest runs Debian's kernel, reads this machine's files, and has no network to the outside.
#
#   vm.sh PORTS FOLDER SCRIPT   runs the bash SCRIPT in FOLDER, the only one that the guest can write, and ends with its
#                               exit code. RDMA_VM_SECONDS (900) bounds it. With RDMA_VM_CLOCK=instructions the guest
#                               has one core, and its time is the count of its instructions, whatever the host's speed.
#   vm.sh ready                 fetches the kernel if need be; else says what is missing, and exits with 1
#
# The ports are rxe1 and on, at 10.88.0.1 and on. The script can call:
#   shape PORT MBIT      limits both ways. The emulator carries about 400 Mbit in all.
#   lose PORT PERCENT    drops that share of what leaves the port
#   cut PORT             drops all that goes to it, while it still looks up
#   mend PORT            undoes those three
#   hosts N COMMAND...   mpirun with a rank for each port, on nodes whose NCCL_IB_HCA names N ports each
set -euo pipefail
self=$(realpath "$0")
cache=${RDMA_VM_CACHE:-$(dirname "$self")/../../build/tools/rdma-vm}
PATH=$PATH:/usr/sbin:/sbin

prepare() {
  local package version module
  package=$(apt-cache depends linux-image-amd64 | awk '/Depends: linux-image/ {print $2; exit}')
  version=${package#linux-image-}
  rm -rf "$cache/initrd"
  mkdir -p "$cache"/initrd/{bin,modules,root,proc}
  (cd "$cache" && apt-get -qq -o Acquire::http::Timeout=20 download "$package" && dpkg-deb -x "$package"_*.deb kernel && rm "$package"_*.deb) >&2
  depmod -b "$cache/kernel" "$version"
  cp "$cache/kernel/boot/vmlinuz-$version" "$cache/vmlinuz"
  cp "$(command -v busybox)" "$cache/initrd/bin/"
  modprobe -d "$cache/kernel" -S "$version" -a --show-depends virtio_pci 9pnet_virtio 9p |
    awk '$1 == "insmod" && !seen[$2]++ {print $2}' | while read -r module; do
    cp "$module" "$cache/initrd/modules/"
    basename "$module"
  done >"$cache/initrd/order"
  cat >"$cache/initrd/init" <<'INIT'
#!/bin/busybox sh
/bin/busybox --install -s /bin
for module in $(cat /order); do insmod "/modules/$module"; done
mount -t 9p -o trans=virtio,ro,msize=512000,cache=loose host /root
mount -t tmpfs tmpfs /root/run
mkdir /root/run/out
mount -t 9p -o trans=virtio,msize=512000 out /root/run/out
exec switch_root /root /bin/bash /run/out/.start
INIT
  chmod +x "$cache/initrd/init"
  (cd "$cache/initrd" && find . | cpio -o -H newc --quiet) >"$cache/initrd.tmp"
  mv "$cache/initrd.tmp" "$cache/initrd.cpio"
}

ready() {
  local program
  ((EUID == 0)) || { echo "the virtual machine needs root" && exit 1; }
  for program in qemu-system-x86_64 busybox cpio depmod rdma tc mpirun apt-get; do
    command -v "$program" >/dev/null || { echo "$program is missing" && exit 1; }
  done
  [[ -e /etc/libibverbs.d/rxe.driver ]] || { echo "ibverbs-providers is missing" && exit 1; }
  [[ -s $cache/initrd.cpio ]] || prepare
}

boot() {
  local out script cores
  out=$(realpath "$2") script=$(realpath "$3")
  read -ra cores <<<"-accel tcg,thread=multi -smp 2,sockets=2 \
    -object memory-backend-ram,id=m0,size=2G -numa node,memdev=m0,cpus=0 \
    -object memory-backend-ram,id=m1,size=2G -numa node,memdev=m1,cpus=1"
  [[ ${RDMA_VM_CLOCK:-host} == host ]] || read -ra cores <<<"-accel tcg -smp 1 -icount shift=1,sleep=off"
  ready
  rm -f "$out/.status"
  printf 'RDMA_VM_CACHE=%q PATH=%q exec %q guest %q %q\n' "$cache" "$PATH" "$self" "$1" "$script" >"$out/.start"
  # What is turned off is slow to emulate: with erms, the kernel copies byte by byte. At fixed addresses the ranks share
  # their translated code, and a trusted tsc spares each look at the clock a device read.
  timeout "${RDMA_VM_SECONDS:-900}" qemu-system-x86_64 -machine q35 "${cores[@]}" -m 4G \
    -cpu max,erms=off,la57=off,smap=off,pku=off,mpx=off,avx=off,avx2=off \
    -nodefaults -nic none -display none -no-reboot -serial stdio -kernel "$cache/vmlinuz" -initrd "$cache/initrd.cpio" \
    -append "console=ttyS0 quiet loglevel=1 panic=-1 mitigations=off norandmaps tsc=reliable init_on_alloc=0" \
    -virtfs local,path=/,mount_tag=host,security_model=none,readonly=on,multidevs=remap \
    -virtfs "local,path=$out,mount_tag=out,security_model=none" </dev/null | stdbuf -oL tr -d '\r' || true
  [[ -s $out/.status ]] || { echo "the guest did not finish" >&2; exit 1; }
  exit "$(cat "$out/.status")"
}

shape() { for link in "v$1" "p$1"; do tc qdisc replace dev "$link" root tbf rate "$2mbit" burst 16k limit 64m; done; }
lose() { tc qdisc replace dev "v$1" root netem loss "$2%" limit 100000; }
cut() { tc qdisc replace dev "p$1" root netem loss 100%; }
mend() { for link in "v$1" "p$1"; do tc qdisc del dev "$link" root 2>/dev/null || true; done; }
hosts() {
  PER_NODE=$1 mpirun -q --allow-run-as-root --mca plm_rsh_agent "$self agent" --mca plm_rsh_no_tree_spawn 1 --bind-to none \
    --mca pml ob1 --mca btl self,vader,tcp --mca btl_tcp_if_include lo --mca oob_tcp_if_include lo \
    --mca mpi_yield_when_idle 1 --mca rtc_hwloc_vmhole none -H "$(seq -s, -f "node%g:$1" $((ports / $1)))" "${@:2}"
}

# All ports share one network namespace, since Soft-RoCE listens in no other. The rules send packets between two local
# addresses over the bridge, where they can be shaped.
wire() {
  local i j
  ip link add br0 type bridge && ip link set br0 up
  ip rule add pref 1000 lookup local && ip rule del pref 0
  for i in $(seq "$ports"); do
    ip -batch - <<BATCH
link add v$i address 02:00:00:00:00:$(printf %02x "$i") mtu 4200 type veth peer name p$i mtu 4200
link set p$i master br0 up
addr add 10.88.0.$i/24 dev v$i
link set v$i up
rule add pref 5 from 10.88.0.$i to 10.88.0.$i lookup local
rule add pref 10 iif v$i lookup local
rule add pref 100 from 10.88.0.$i lookup $((100 + i))
route add 10.88.0.0/24 dev v$i table $((100 + i))
$(for j in $(seq "$ports"); do printf 'neigh add 10.88.0.%d lladdr 02:00:00:00:00:%02x dev v%d\n' "$j" "$j" "$i"; done)
BATCH
    echo 1 >"/proc/sys/net/ipv4/conf/v$i/accept_local"
    rdma link add "rxe$i" type rxe netdev "v$i"
  done
}

guest() {
  local status=0
  mount -t proc proc /proc && mount -t sysfs sysfs /sys && mount -t devtmpfs dev /dev
  mkdir -p /dev/shm /dev/pts /run/tmp && mount -t tmpfs tmpfs /dev/shm && mount -t devpts devpts /dev/pts
  modprobe -d "$cache/kernel" -a crc32_generic rdma_rxe ib_uverbs rdma_ucm veth bridge sch_tbf sch_netem
  hostname guest && ip link set lo up
  export ports=$1 self TMPDIR=/run/tmp HOME=/run/tmp
  export -f shape lose cut mend hosts
  wire
  ulimit -l unlimited
  (cd /run/out && bash "$2") || status=$?
  echo "$status" >/run/out/.status
  echo o >/proc/sysrq-trigger
  sleep 10
}

case ${1:-} in
  ready) ready ;;
  guest) guest "$2" "$3" ;;
  agent)
    last=$((${2#node} * PER_NODE))
    NCCL_IB_HCA="=$(seq -s, -f rxe%g $((last - PER_NODE + 1)) "$last")" exec unshare --uts sh -c "hostname $2; ${*:3}" ;;
  [0-9]*) boot "$@" ;;
  *) sed -n '2,15s/^# \?//p' "$self" >&2; exit 2 ;;
esac

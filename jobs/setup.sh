#!/usr/bin/env bash
# Installs what this machine lacks, after saying what that is. Where nothing is missing it does nothing.
#
#   jobs/setup.sh [build] [test] [cluster] [rdma] [readers] [lint]     default: build
#
# `cluster` is what the Slurm tests need, `rdma` the virtual machine for verbs, and `readers` the programs with which
# tests read reports, exports, packages and simulated fabrics. Those tests can skip, so failing to get these is no error.
# FABRICVET_NO_SETUP=1 turns all of this off, for sites that provide the libraries in other ways.
# Sourced, the file only defines `root`, `setup` and its helpers, and what node.sh does.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
tools=$root/build/tools
# shellcheck source=jobs/node.sh
source "$root/jobs/node.sh"

# Purpose, Debian or Ubuntu package, and the check that tells whether it is there, however it was installed.
requirements() {
  cat <<'TABLE'
build    g++                 has_compiler
build    cmake               has_program cmake
build    ninja-build         has_program ninja
build    pkg-config          has_program pkg-config
build    openmpi-bin         has_program mpirun
build    libopenmpi-dev      has_mpi
build    libhdf5-dev         has_header hdf5.h hdf5/serial/hdf5.h
build    libhwloc-dev        has_header hwloc.h
build    libfmt-dev          has_header fmt/format.h
build    libcxxopts-dev      has_header cxxopts.hpp
build    libyaml-cpp-dev     has_header yaml-cpp/yaml.h
build    nlohmann-json3-dev  has_header nlohmann/json.hpp
build    libssl-dev          has_header openssl/evp.h
verbs    libibverbs-dev      has_header infiniband/verbs.h
test     libgtest-dev        has_header gtest/gtest.h
test     libgmock-dev        has_header gmock/gmock.h
test     python3-h5py        has_python_module h5py
cluster  iproute2            has_program tc
cluster  nftables            has_program nft
cluster  munge               has_slurm_or munged
cluster  slurm-client        has_slurm_or sbatch
cluster  slurmctld           has_slurm_or slurmctld
cluster  slurmd              has_slurm_or slurmd
rdma     qemu-system-x86     has_program qemu-system-x86_64
rdma     busybox-static      has_program busybox
rdma     cpio                has_program cpio
rdma     kmod                has_program depmod
rdma     iproute2            has_program rdma
rdma     ibverbs-providers   test -e /etc/libibverbs.d/rxe.driver
readers  python3-pandas      has_python_module pandas
readers  chromium            has_chromium
readers  man-db              has_program man
readers  dpkg-dev            has_program dpkg-shlibdeps
readers  ibsim-utils         has_program ibsim-run
readers  infiniband-diags    has_program ibnetdiscover
readers  file                has_program file
lint     git                 has_program git
lint     clang-format        has_program clang-format
lint     clang-tidy          has_program clang-tidy
lint     shellcheck          has_program shellcheck
lint     mypy                has_program mypy
TABLE
}

say() { echo "setup: $*" >&2; }

has_program() { PATH=$PATH:/usr/sbin:/sbin command -v "$1" >/dev/null; }

has_compiler() { has_program "${CXX:-c++}"; }

# Any one of the headers, on the compiler's own path or under a prefix that CMake searches.
has_header() {
  local header prefix prefixes flags=()
  IFS=: read -ra prefixes <<<"${CMAKE_PREFIX_PATH:-}:${HDF5_ROOT:-}:${CONDA_PREFIX:-}"
  for prefix in "${prefixes[@]}"; do [[ -z $prefix ]] || flags+=("-I$prefix/include"); done
  for header; do
    printf '#if !__has_include(<%s>)\n#error\n#endif\n' "$header" |
      "${CXX:-c++}" "${flags[@]}" -x c++ -E - &>/dev/null && return
  done
  return 1
}

# Debian ships the compiler wrapper with the launcher, and the header apart.
has_mpi() { mpicc -x c -E - <<<'#include <mpi.h>' &>/dev/null; }

has_python_module() {
  local python
  for python in python3 /usr/bin/python3; do "$python" -c "import $1" &>/dev/null && return; done
  return 1
}

has_chromium() { has_program chromium || has_program chromium-browser || has_program google-chrome; }

# A machine with any part of Slurm belongs to a cluster, whose installation is not ours to add to.
has_slurm_or() {
  has_program "$1" || has_program sbatch || has_program slurmd || has_program slurmctld ||
    [[ -n ${SLURM_CONF:-} || -e /etc/slurm/slurm.conf ]]
}

missing_packages() {
  local purpose package check
  while read -r purpose package check; do
    if [[ " $* " == *" $purpose "* ]] && ! $check </dev/null; then echo "$package"; fi
  done < <(requirements)
}

as_root() { if ((EUID == 0)); then "$@"; else sudo -n "$@"; fi; }

apt_install() {
  has_program apt-get && as_root true 2>/dev/null || return
  local apt=(env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=120 -o Acquire::http::Timeout=20)
  # One unreachable source fails the update, though the others may have all that is needed.
  as_root "${apt[@]}" update >&2 || true
  as_root "${apt[@]}" install -y --no-install-recommends --no-remove "$@" >&2
}

# Debian starts a daemon as it installs it. The tests start their own, inside namespaces.
stop_new_daemons() {
  local package
  for package; do
    [[ $package =~ ^(munge|slurmctld|slurmd)$ ]] || continue
    if [[ -d /run/systemd/system ]]; then
      as_root systemctl disable --now "$package" &>/dev/null || true
    else
      as_root invoke-rc.d "$package" stop &>/dev/null || true
      as_root update-rc.d "$package" disable &>/dev/null || true
    fi
  done
}

install_required() {
  local packages
  mapfile -t packages < <(missing_packages "$@")
  ((${#packages[@]})) || return 0
  say "missing: ${packages[*]}"
  apt_install "${packages[@]}" && return
  say "could not install them. On Debian or Ubuntu, run: sudo apt-get install ${packages[*]}"
  say "elsewhere, install or load their equivalents (FABRICVET_NO_SETUP=1 skips this check)"
  return 1
}

install_cluster() {
  local packages
  ((EUID == 0)) || return 0 # Without root the tests skip in any case.
  mapfile -t packages < <(missing_packages cluster)
  ((${#packages[@]})) || return 0
  say "missing, for the Slurm tests: ${packages[*]}"
  apt_install "${packages[@]}" || say "could not install them, so the Slurm tests will be skipped"
  stop_new_daemons "${packages[@]}"
}

# Unpacked, not installed: before Debian 13 its package is the server's, which would start a daemon.
unpack_promtool() (
  local folder package
  folder=$(mktemp -d) && cd "$folder" || exit
  trap 'rm -rf "$folder"' EXIT
  for package in promtool prometheus; do
    apt-get -qq -o Acquire::http::Timeout=20 download "$package" &>/dev/null || continue
    dpkg-deb --fsys-tarfile "$package"_*.deb | tar -x ./usr/bin/promtool &&
      install -D usr/bin/promtool "$tools/bin/promtool" && exit
  done
  exit 1
)

# install_optional PURPOSE WHAT-NEEDS-IT
install_optional() {
  local packages
  mapfile -t packages < <(missing_packages "$1")
  ((${#packages[@]})) || return 0
  say "missing, for $2: ${packages[*]}"
  apt_install "${packages[@]}" || say "could not install them, so going on without $2"
}

install_readers() {
  install_optional readers "the tests of reports, exports and packages"
  if has_program promtool || [[ -x $tools/bin/promtool ]]; then return; fi
  say "missing, for the test of the Prometheus export: promtool"
  unpack_promtool || say "could not get it, so that test will be skipped"
}

conda_install() {
  local verb=create
  has_program micromamba || return
  [[ ! -d $tools/conda-meta ]] || verb=install
  micromamba "$verb" -q -y -p "$tools" --override-channels -c conda-forge "$1" >&2
}

# Some packagings of the CUDA toolkit leave nvml.h out. The places are those of cmake/Cuda.cmake.
install_nvml() {
  local nvcc prefix header version
  nvcc=$(PATH=$PATH:/usr/local/cuda/bin command -v "${CUDACXX:-nvcc}") || return 0
  for prefix in "${NVML_HOME:-$tools}" "$tools" "$(dirname "$(realpath "$nvcc")")/.." /usr /usr/local; do
    for header in "$prefix"/{.,include,targets/*/include}/nvml.h; do [[ ! -e $header ]] || return 0; done
  done
  version=$("$nvcc" --version | sed -n 's/.*release \([0-9]*\.[0-9]*\).*/\1/p')
  say "missing: nvml.h, which conda-forge has as cuda-nvml-dev"
  # NVML's interface only grows within a major version, so any of its headers will do.
  conda_install "cuda-nvml-dev=$version" 2>/dev/null || conda_install "cuda-nvml-dev=${version%.*}" ||
    say "could not get it with micromamba, so GPU clocks and link states will be unknown (NVML_HOME names a copy)"
}

install_ruff() {
  if has_program ruff || [[ -x $tools/bin/ruff ]]; then return; fi
  say "missing: ruff, which conda-forge has"
  conda_install ruff && return
  say "could not get it with micromamba: put ruff on PATH"
  return 1
}

setup() {
  [[ -z ${FABRICVET_NO_SETUP:-} ]] || return 0
  local purpose required=()
  for purpose; do
    case $purpose in
      build | test | lint) required+=("$purpose") ;;
      cluster | rdma | readers) ;;
      *) say "unknown purpose '$purpose': choose from build, test, cluster, rdma, readers and lint" && return 2 ;;
    esac
  done
  install_required "${required[@]}" || return
  for purpose; do
    case $purpose in
      build) install_nvml && install_optional verbs "the verbs engine" ;;
      rdma) ((EUID != 0)) || install_optional rdma "the tests on Soft-RoCE ports" ;;
      cluster) install_cluster ;;
      readers) install_readers ;;
      lint) install_ruff || return ;;
    esac
  done
}

if [[ ${BASH_SOURCE[0]} == "$0" ]]; then
  set -euo pipefail
  setup "${@:-build}"
fi

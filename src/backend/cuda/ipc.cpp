#include "cuda/ipc.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <optional>

#include "model/error.hpp"
#include "ports/transfer.hpp"

namespace fabricvet::cuda {
namespace {

struct Export {
  cudaIpcMemHandle_t memory;
  std::array<char, 32> pci;
};

/// Nothing if the owner's GPU is hidden from this process, and so has no ordinal to ask about.
std::optional<bool> has_peer_access(int ordinal, const char* owner_pci) {
  int owner = 0;
  if (cudaDeviceGetByPCIBusId(&owner, owner_pci) != cudaSuccess) {
    cudaGetLastError();
    return std::nullopt;
  }
  int can = 1;
  if (owner != ordinal) FABRICVET_CUDA(cudaDeviceCanAccessPeer(&can, ordinal, owner));
  return can != 0;
}

}  // namespace

std::string export_memory(const DeviceMemory& memory, int ordinal) {
  Export exported{};
  const cudaError_t code = cudaIpcGetMemHandle(&exported.memory, memory.get());
  if (code == cudaErrorNotSupported) {
    cudaGetLastError();
    return {};
  }
  check(code, "cudaIpcGetMemHandle", __FILE__, __LINE__);
  FABRICVET_CUDA(cudaDeviceGetPCIBusId(exported.pci.data(), exported.pci.size(), ordinal));
  return {reinterpret_cast<const char*>(&exported), sizeof exported};
}

Import import_memory(const std::string& handle, int ordinal) {
  Export exported{};
  if (handle.size() != sizeof exported) return nullptr;
  std::memcpy(&exported, handle.data(), sizeof exported);
  const std::optional<bool> access = has_peer_access(ordinal, exported.pci.data());
  if (access == false) return nullptr;
  void* memory = nullptr;
  const cudaError_t code = cudaIpcOpenMemHandle(&memory, exported.memory, cudaIpcMemLazyEnablePeerAccess);
  if (code == cudaSuccess) return Import(static_cast<std::byte*>(memory));
  cudaGetLastError();
  if (code == cudaErrorPeerAccessUnsupported && !access) return nullptr;
  if (code == cudaErrorTooManyPeers) throw Unsupported("without an NVSwitch a GPU can have only eight peers at once");
  // What a handle from beyond a cgroup or container gives. Anything else, such as an ECC error, is the GPU's own fault.
  constexpr std::array kBlocked{cudaErrorInvalidValue,        cudaErrorInvalidResourceHandle, cudaErrorInvalidDevice,
                                cudaErrorDeviceUninitialized, cudaErrorMapBufferObjectFailed, cudaErrorOperatingSystem,
                                cudaErrorNotPermitted};
  if (std::count(kBlocked.begin(), kBlocked.end(), code) == 0) check(code, "cudaIpcOpenMemHandle", __FILE__, __LINE__);
  throw UsageError(fmt::format(
      "CUDA IPC with the GPU at {} is blocked ({}). Every rank must be able to open all of its node's GPUs: ask Slurm "
      "for --gpus-per-node, not --gpus-per-task, add --gpu-bind=none, and run a node's ranks in one container.",
      exported.pci.data(), cudaGetErrorString(code)));
}

}  // namespace fabricvet::cuda

#include "cuda/nccl_buffers.hpp"

#include <dlfcn.h>
#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "cuda/nccl_collective.hpp"

namespace fabricvet::cuda {
namespace {

constexpr int kSymmetricWindow = 0x01;  // NCCL_WIN_COLL_SYMMETRIC, which headers before 2.27 lack.

template <class... Arguments>
auto find_in_nccl(const char* name) {
  return reinterpret_cast<ncclResult_t (*)(Arguments...)>(dlsym(RTLD_DEFAULT, name));
}

template <class... Arguments>
void require_nccl(const char* name, Arguments... arguments) {
  const auto function = find_in_nccl<Arguments...>(name);
  if (function == nullptr) throw Unsupported(fmt::format("this version of NCCL has no {}", name));
  check_nccl(function(arguments...), name, __FILE__, __LINE__);
}

/// An error is dropped: the communicator's next call reports whatever lies behind it.
template <class... Arguments>
void release_in_nccl(const char* name, Arguments... arguments) {
  if (const auto function = find_in_nccl<Arguments...>(name)) function(arguments...);
}

}  // namespace

std::shared_ptr<std::byte> allocate_for_nccl(std::uint64_t bytes) {
  void* memory = nullptr;
  require_nccl("ncclMemAlloc", &memory, std::size_t{bytes});
  return {static_cast<std::byte*>(memory), [](void* freed) { release_in_nccl("ncclMemFree", freed); }};
}

void RegisteredBuffers::begin(const Leg& leg, const Communicator& communicator) {
  const PlacedTask& placed = leg.placed_task;
  symmetric_ = placed.task.what.buffers == Buffers::symmetric;
  // In place, one end is the whole buffer and the other this rank's part of it.
  const bool in_place = placed.task.what.in_place;
  const std::array<void*, 2> buffers{in_place ? std::min(leg.source, leg.destination) : leg.destination,
                                     in_place ? nullptr : leg.source};
  const std::size_t bytes = placed.destination.bytes;
  in_group([&] {
    for (std::size_t i = 0; i < buffers.size() && buffers.at(i) != nullptr; ++i) {
      if (symmetric_) {
        require_nccl("ncclCommWindowRegister", communicator.get(), buffers.at(i), bytes, &handles_.at(i),
                     kSymmetricWindow);
      } else {
        require_nccl("ncclCommRegister", communicator.get(), buffers.at(i), bytes, &handles_.at(i));
      }
    }
  });
}

void RegisteredBuffers::end(const Communicator& communicator) {
  for (void*& handle : handles_) {
    if (handle != nullptr)
      release_in_nccl(symmetric_ ? "ncclCommWindowDeregister" : "ncclCommDeregister", communicator.get(),
                      std::exchange(handle, nullptr));
  }
}

}  // namespace fabricvet::cuda

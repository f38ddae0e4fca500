#include "cuda/backend.hpp"

#include <algorithm>
#include <utility>

#include "cuda/copy_transfer.hpp"
#include "cuda/gpu_buffer.hpp"
#include "cuda/ipc.hpp"
#include "cuda/nccl_buffers.hpp"
#include "cuda/nccl_transfer.hpp"
#include "cuda/pageable_transfer.hpp"
#include "cuda/rack_transfer.hpp"
#include "cuda/staged_transfer.hpp"
#include "kernels/verify.hpp"
#include "measure/host_buffer.hpp"
#include "measure/host_transfer.hpp"
#include "measure/one_sided.hpp"
#include "model/units.hpp"

namespace fabricvet::cuda {
namespace {

constexpr std::uint64_t kAwakeNanoseconds = 4'000'000;

class CudaBackend : public Backend {
 public:
  CudaBackend(int ordinal, Process& process, const Layout& layout, Comm& comm, Affinity& affinity, int home)
      : gpu_(ordinal, comm),
        shared_gpu_(process.shared_gpu()),
        log_(&process.nccl_log()),
        layout_(&layout),
        affinity_(&affinity),
        home_(home),
        rack_memory_(shared_gpu_ ? make_descriptor_handles() : make_fabric_handles()),
        communicators_{&process.mnnvl()} {}

  std::string offer() override {
    offered_ = allocate_device(1);
    return export_memory(offered_, gpu_.ordinal());
  }

  bool can_reach(const std::string& offer) override {
    try {
      return import_memory(offer, gpu_.ordinal()) != nullptr;
    } catch (const Unsupported&) {
      // Other programs may have given that GPU all the peers it can have. That is no fault.
      return true;
    }
  }

  std::string offer_to_rack() override {
    offered_to_rack_ = rack_memory_.allocate(1);
    return rack_memory_.export_of(offered_to_rack_->data());
  }

  void reach_in_rack(const std::string& offer) override { rack_memory_.import_from(offer); }

  void use_mnnvl(Mnnvl use) override { communicators_.mnnvl->use(use); }

  std::string reserve(const Footprint& footprint) override {
    device_bytes_ = footprint.device;
    device_arena_ = allocate_device(footprint.device);
    pinned_arena_ = PinnedMemory(home_for({}).hold(measure::Mapping::anonymous(footprint.pinned)));
    return export_memory(device_arena_, gpu_.ordinal());
  }

  void meet(const std::map<int, std::string>& handles) override { peer_arenas_ = handles; }

  void exercise() override {
    constexpr std::uint64_t kMostBytes = 256 * kMiB;
    for (int i = 0; i < 16; ++i) {
      FABRICVET_CUDA(
          kernels::fill(device_arena_.get(), std::min(device_bytes_, kMostBytes), i, false, gpu_.service_stream()));
    }
    FABRICVET_CUDA(kernels::stay_awake(kAwakeNanoseconds, gpu_.service_stream()));
    gpu_.finish_service();
  }

  int export_dma_buf(std::byte* pages, std::uint64_t bytes) override { return dma_buf_of(pages, bytes); }

  std::unique_ptr<Buffer> buffer(const BufferPlace& place, const Case& what) override {
    gpu_.require_unstuck();
    if (what.test == Test::rack && place.own) {
      std::shared_ptr<MappedMemory> memory;
      or_untested([&] { memory = rack_memory_.allocate(place.bytes); });
      return std::make_unique<GpuBuffer>(gpu_, memory->data(), memory);
    }
    rack_memory_.free_unused();
    if (!place.own) {
      if (place.space == Space::device) return std::make_unique<GpuBuffer>(gpu_, device_arena_.get() + place.offset);
      return std::make_unique<GpuBuffer>(gpu_, pinned_arena_.data() + place.offset, nullptr, home_for(what));
    }
    if (place.space == Space::device) {
      const std::shared_ptr<std::byte> memory =
          what.buffers == Buffers::plain ? allocate_device(place.bytes) : allocate_for_nccl(place.bytes);
      return std::make_unique<GpuBuffer>(gpu_, memory.get(), memory);
    }
    if (what.memory == Memory::write_combined) {
      if (what.numa >= 0) throw Unsupported("the driver chooses the NUMA node of write-combined memory");
      const std::shared_ptr<std::byte> memory = allocate_write_combined(place.bytes);
      return std::make_unique<GpuBuffer>(gpu_, memory.get(), memory);
    }
    measure::Mapping pages = measure::map_for(what, place.bytes, *affinity_);
    if (place.space == Space::pageable) return std::make_unique<measure::HostBuffer>(std::move(pages));
    const auto memory = std::make_shared<PinnedMemory>(home_for(what).hold(std::move(pages)));
    return std::make_unique<GpuBuffer>(gpu_, memory->data(), memory, home_for(what));
  }

  std::unique_ptr<Transfer> transfer(const Assignment& assignment) override {
    gpu_.require_unstuck();
    const Task& task = assignment.legs.front().placed_task.task;
    if (task.what.engine == Engine::nccl) return make_nccl_transfer(gpu_, assignment, *layout_, communicators_, *log_);
    const PlacedTask& placed_task = assignment.legs.front().placed_task;
    if (placed_task.source.space == Space::pageable && placed_task.destination.space == Space::pageable) {
      return measure::make_host_transfer(assignment.legs.front());
    }
    if (placed_task.source.space == Space::pageable || placed_task.destination.space == Space::pageable) {
      return make_pageable_transfer(gpu_, assignment);
    }
    if (task.what.route == Route::staged) return make_staged_transfer(gpu_, assignment);
    std::unique_ptr<Transfer> lender = measure::initiator_of(task) != gpu_.comm().rank() ? lend(assignment) : nullptr;
    if (task.what.test == Test::rack) return make_rack_transfer(gpu_, assignment, rack_memory_, std::move(lender));
    if (lender) return lender;
    Assignment reached = assignment;
    Import peer = reach(reached.legs.front());
    return make_copy_transfer(gpu_, reached, std::move(peer));
  }

 private:
  [[nodiscard]] measure::Home home_for(const Case& what) const {
    return {*affinity_, home_ >= 0 && what.numa >= 0 ? what.numa : home_};
  }

  /// Gives the leg the address of its remote end, if it has one. The mapping lasts for the round, not the run, because
  /// without an NVSwitch a GPU can have only eight peers at a time.
  Import reach(Leg& leg) {
    const PlacedTask& placed_task = leg.placed_task;
    if (placed_task.task.src == placed_task.task.dst) return nullptr;
    const bool reading = leg.source == nullptr;
    Import peer = import_memory(peer_arenas_.at(reading ? placed_task.task.src : placed_task.task.dst), gpu_.ordinal());
    if (!peer) throw std::runtime_error("the peer access that was there at the start is gone");
    (reading ? leg.source : leg.destination) =
        peer.get() + (reading ? placed_task.source : placed_task.destination).offset;
    return peer;
  }

  /// An idle GPU lowers its clocks and its link speed, which would slow the copies that others make to its memory.
  std::unique_ptr<Transfer> lend(const Assignment& assignment) {
    const Case& what = assignment.legs.front().placed_task.task.what;
    const bool busy_anyway = shared_gpu_ || what.duplex || what.load == Load::together;
    if (busy_anyway || assignment.transfer != 0) return std::make_unique<measure::PassiveTransfer>();
    return std::make_unique<measure::PassiveTransfer>([stream = gpu_.station(0).stream.get()] {
      if (drained(stream)) FABRICVET_CUDA(kernels::stay_awake(kAwakeNanoseconds, stream));
    });
  }

  Gpu gpu_;
  bool shared_gpu_;
  nccl_log::Log* log_;
  const Layout* layout_;
  Affinity* affinity_;
  int home_;
  /// Peers close their imports before they report to rank 0. These two are freed only after it has ended the job.
  DeviceMemory offered_;
  DeviceMemory device_arena_;
  std::uint64_t device_bytes_ = 0;
  PinnedMemory pinned_arena_;
  std::map<int, std::string> peer_arenas_;
  RackMemory rack_memory_;
  std::shared_ptr<MappedMemory> offered_to_rack_;
  Communicators communicators_;
};

}  // namespace

std::unique_ptr<Backend> make_backend(int ordinal, Process& process, const Layout& layout, Comm& comm,
                                      Affinity& affinity, int home) {
  return std::make_unique<CudaBackend>(ordinal, process, layout, comm, affinity, home);
}

}  // namespace fabricvet::cuda

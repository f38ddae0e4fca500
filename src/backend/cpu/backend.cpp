#include "cpu/backend.hpp"

#include <atomic>
#include <cstring>

#include "measure/host_buffer.hpp"
#include "measure/thread_lane.hpp"

namespace fabricvet::cpu {
namespace {

using measure::Mapping;

class CopyLane : public measure::ThreadLane {
 public:
  explicit CopyLane(const Leg& leg) : leg_(leg) {}

 private:
  void operate(std::uint64_t first, std::uint64_t count) override {
    const Slots& slots = leg_.part.slots;
    for (std::uint64_t operation = first; operation < first + count; ++operation) {
      const std::uint64_t offset = slot_offset(slots, operation);
      std::memcpy(leg_.destination + offset, leg_.source + offset, slots.bytes);
      // Keeps the compiler from merging repeated copies.
      std::atomic_signal_fence(std::memory_order_seq_cst);
    }
  }

  Leg leg_;
};

class CpuBackend : public Backend {
 public:
  CpuBackend(int rank, const Layout& layout, Affinity& affinity)
      : rank_(rank), guests_(static_cast<int>(layout.on_node(layout.node_of(rank)).size()) - 1), affinity_(&affinity) {}

  std::string offer() override { return {}; }
  bool can_reach(const std::string& /*offer*/) override { return true; }

  std::string reserve(const Footprint& footprint) override {
    shared_ = Mapping::create_shared(footprint.device, guests_);
    private_ = Mapping::anonymous(footprint.pinned);
    return shared_.name();
  }

  void meet(const std::map<int, std::string>& handles) override {
    for (const auto& [rank, name] : handles) peers_.emplace(rank, Mapping::open_shared(name));
  }

  std::unique_ptr<Buffer> buffer(const Place& place, const Case& what) override {
    if (place.own) {
      return std::make_unique<measure::HostBuffer>(measure::map_on_node(place.bytes, what.numa, *affinity_));
    }
    return std::make_unique<measure::HostBuffer>((place.space == Space::device ? shared_ : private_).data() +
                                                 place.offset);
  }

  std::unique_ptr<Lane> lane(const Assignment& assignment) override {
    Leg leg = assignment.legs.front();
    const Part& part = leg.part;
    if (measure::initiator_of(part.task) != rank_) return std::make_unique<measure::PassiveLane>();
    if (leg.source == nullptr) leg.source = peers_.at(part.task.src).data() + part.source.offset;
    if (leg.destination == nullptr) leg.destination = peers_.at(part.task.dst).data() + part.destination.offset;
    return std::make_unique<CopyLane>(leg);
  }

 private:
  int rank_;
  int guests_;
  Affinity* affinity_;
  Mapping shared_;
  Mapping private_;
  std::map<int, Mapping> peers_;
};

}  // namespace

std::unique_ptr<Backend> make_backend(int rank, const Layout& layout, Affinity& affinity) {
  return std::make_unique<CpuBackend>(rank, layout, affinity);
}

}  // namespace fabricvet::cpu

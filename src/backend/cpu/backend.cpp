#include "cpu/backend.hpp"

#include "measure/host_buffer.hpp"
#include "measure/host_transfer.hpp"
#include "measure/one_sided.hpp"

namespace fabricvet::cpu {
namespace {

using measure::Mapping;

struct Arenas {
  Mapping shared;
  Mapping own;
  std::map<int, Mapping> peers;
};

class CpuBackend : public Backend {
 public:
  CpuBackend(int rank, const Layout& layout, Affinity& affinity)
      : rank_(rank), guests_(static_cast<int>(layout.on_node(layout.node_of(rank)).size()) - 1), affinity_(&affinity) {}

  std::string offer() override { return {}; }
  bool can_reach(const std::string& /*offer*/) override { return true; }

  std::string reserve(const Footprint& footprint) override {
    arenas_->shared = Mapping::create_shared(footprint.device, guests_);
    arenas_->own = Mapping::anonymous(footprint.pinned);
    return arenas_->shared.name();
  }

  void meet(const std::map<int, std::string>& handles) override {
    for (const auto& [rank, name] : handles) arenas_->peers.emplace(rank, Mapping::open_shared(name));
  }

  void exercise() override {}

  std::unique_ptr<Buffer> buffer(const BufferPlace& place, const Case& what) override {
    if (place.own) {
      return std::make_unique<measure::HostBuffer>(measure::map_for(what, place.bytes, *affinity_));
    }
    return std::make_unique<measure::HostBuffer>(
        (place.space == Space::device ? arenas_->shared : arenas_->own).data() + place.offset);
  }

  std::unique_ptr<Transfer> transfer(const Assignment& assignment) override {
    Leg leg = assignment.legs.front();
    const PlacedTask& placed_task = leg.placed_task;
    if (measure::initiator_of(placed_task.task) != rank_) return std::make_unique<measure::PassiveTransfer>();
    if (placed_task.task.src != rank_)
      leg.source = arenas_->peers.at(placed_task.task.src).data() + placed_task.source.offset;
    if (placed_task.task.dst != rank_)
      leg.destination = arenas_->peers.at(placed_task.task.dst).data() + placed_task.destination.offset;
    return measure::make_host_transfer(leg, arenas_);
  }

 private:
  int rank_;
  int guests_;
  Affinity* affinity_;
  std::shared_ptr<Arenas> arenas_ = std::make_shared<Arenas>();
};

}  // namespace

std::unique_ptr<Backend> make_backend(int rank, const Layout& layout, Affinity& affinity) {
  return std::make_unique<CpuBackend>(rank, layout, affinity);
}

}  // namespace fabricvet::cpu

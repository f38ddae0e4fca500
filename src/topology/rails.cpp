#include "topology/rails.hpp"

#include <map>
#include <utility>

#include "model/pattern.hpp"

namespace fabricvet::topology {

Rails::Rails(const Machine& machine, Engine engine) : inventory_(&machine.inventory()) {
  if (engine == Engine::verbs) {
    add_ports(machine);
    return;
  }
  const Layout& layout = machine.layout();
  count_ = layout.rails();
  ordinals_.resize(count_);
  for (int rank = 0; rank < layout.ranks(); ++rank) rail_of_.push_back(layout.rail_of(rank));
  for (int node = 0; node < layout.nodes(); ++node) {
    for (int rail = 0; rail < count_; ++rail) ends_.push_back({layout.at(node, rail)});
  }
}

void Rails::add_ports(const Machine& machine) {
  std::map<std::pair<int, int>, std::vector<End>> rails;  // By the GPU's rail, and the port's place among its own.
  std::vector<int> seen(inventory_->ranks.size());
  for (int port = 0; port < std::ssize(inventory_->nics); ++port) {
    const Nic& nic = inventory_->nics[port];
    if (!nic.rdma || machine.role_of(nic) != PortRole::fabric) continue;
    // A port that is down keeps its place, so that the others keep their rails.
    const int rank = machine.driver_of(nic);
    const std::pair place(machine.layout().rail_of(rank), seen[rank]++);
    if (nic.mtu > 0) rails[place].push_back({rank, port});
  }
  count_ = static_cast<int>(rails.size());
  ends_.resize(inventory_->nodes.size() * count_);
  rail_of_.assign(inventory_->nics.size(), -1);
  for (const auto& [place, ends] : rails) {
    const int rail = static_cast<int>(ordinals_.size());
    ordinals_.push_back(place.second);
    for (const End& end : ends) {
      ends_[inventory_->nics[end.port].node * count_ + rail] = end;
      rail_of_[end.port] = rail;
    }
  }
}

std::optional<Task> Rails::between(const Case& what, int from, int to, int rail) const {
  const End src = at(from, rail);
  const End dst = at(to, rail);
  if (src.rank < 0 || dst.rank < 0) return std::nullopt;
  Task task{.what = what, .src = src.rank, .dst = dst.rank, .src_port = src.port, .dst_port = dst.port};
  if (src.port < 0) return task;
  if (inventory_->nics[src.port].link_layer != inventory_->nics[dst.port].link_layer) return std::nullopt;
  // The same for both ways and in every round, so that a retest takes the path that its transfer took.
  const auto [low, high] = std::minmax(src.port, dst.port);
  task.flow_label =
      1 + static_cast<int>(scramble(std::uint64_t{static_cast<unsigned>(low)} << 32U | high) % kFlowLabels);
  return task;
}

std::vector<int> Rails::shared(int a, int b) const {
  std::vector<int> rails;
  for (int rail = 0; rail < count_; ++rail) {
    if (between({}, a, b, rail)) rails.push_back(rail);
  }
  return rails;
}

Task reversed(Task task) {
  std::swap(task.src, task.dst);
  std::swap(task.src_port, task.dst_port);
  return task;
}

}  // namespace fabricvet::topology

#include "topology/traffic.hpp"

#include <algorithm>
#include <map>
#include <numeric>

namespace fabricvet::topology {

Traffic::Traffic(Machine& machine, std::span<const Measurement> rows) : paths_(rows.size()), moments_(rows.size()) {
  std::vector<std::size_t> starts{0};
  std::map<std::pair<int, Case>, int> moments;
  for (int i = 0; i < std::ssize(rows); ++i) {
    const Task& task = rows[i].task;
    paths_[i].opaque = machine.add_path(rows[i], hops_);
    starts.push_back(hops_.size());
    // What is "alone" is so in its node. The nodes' pairs still share the fabric.
    const bool accompanied =
        (task.what.test == Test::net && task.what.tool == Tool::none) || task.what.load > Load::alone;
    moments_[i] = accompanied ? moments.try_emplace({task.round, task.what}, i).first->second : i;
  }
  for (std::size_t i = 0; i < rows.size(); ++i)
    paths_[i].hops = std::span(hops_).subspan(starts[i], starts[i + 1] - starts[i]);
  add_up(rows, starts, machine.parts());
}

void Traffic::add_up(std::span<const Measurement> rows, const std::vector<std::size_t>& starts, PartId parts) {
  std::vector<int> order(rows.size());
  std::iota(order.begin(), order.end(), 0);
  std::erase_if(order, [&](int row) { return paths_[row].opaque || !(rows[row].gbps > 0); });
  std::stable_sort(order.begin(), order.end(), [&](int a, int b) { return moments_[a] < moments_[b]; });
  std::vector<std::array<Hop, 2>> sums(parts);
  for (auto first = order.begin(), end = first; first != order.end(); first = end) {
    end = std::find_if(first, order.end(), [&](int row) { return moments_[row] != moments_[*first]; });
    const auto each_hop = [&](auto&& visit) {
      for (auto row = first; row != end; ++row) {
        for (std::size_t i = starts[*row]; i < starts[*row + 1]; ++i) {
          visit(hops_[i], sums[hops_[i].part][static_cast<int>(hops_[i].way)], static_cast<float>(rows[*row].gbps));
        }
      }
    };
    each_hop([](Hop& hop, Hop& sum, float) { sum = {hop.part, hop.way, 0, 0}; });
    // So far `flows` is the share of the transfer that takes the hop.
    each_hop([](Hop& hop, Hop& sum, float gbps) {
      sum.flows += hop.flows;
      sum.gbps += hop.flows * gbps;
    });
    each_hop([](Hop& hop, Hop& sum, float) { hop = sum; });
  }
}

}  // namespace fabricvet::topology

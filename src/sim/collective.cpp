#include "model/collective.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "model/units.hpp"
#include "sim/inventory.hpp"
#include "sim/traffic.hpp"

namespace fabricvet::sim {
namespace {

/// A collective is one flow, whose rate is its busbw, over every link of its rings: the slowest sets the pace.
class Collective {
 public:
  Collective(const Fabric& fabric, std::span<const int> members, Measurement& row)
      : fabric_(fabric),
        design_(fabric.design()),
        members_(members),
        row_(row),
        what_(row.task.what),
        ranks_(static_cast<int>(members.size())),
        per_node_(what_.scope == Scope::rail ? 1 : kGpusPerNode),
        nodes_(ranks_ / per_node_) {}

  Traffic traffic() && {
    row_.ranks = ranks_;
    traffic_.bytes = static_cast<double>(what_.bytes) * busbw_factor(what_.op, ranks_);
    traffic_.startup_us = startup_us();
    if (per_node_ > 1) inside_nodes();
    if (nodes_ > 1) across_nodes();
    if (what_.engine == Engine::nccl) annotate();
    return std::move(traffic_);
  }

 private:
  /// NCCL builds these from sends and receives, with no ring.
  [[nodiscard]] bool is_exchange() const { return what_.op >= Op::alltoall; }
  [[nodiscard]] bool is_large() const { return what_.bytes >= 4 * kMiB; }
  [[nodiscard]] bool uses_nvls() const {
    return design_.nvls_share > 0 && what_.op == Op::all_reduce && per_node_ > 1 && is_large();
  }
  [[nodiscard]] bool uses_tree() const { return what_.op == Op::all_reduce && nodes_ > 1 && !is_large(); }

  [[nodiscard]] double startup_us() const {
    const double hops = uses_tree() || uses_nvls() ? 2 * std::log2(nodes_) : nodes_ - 1;
    return (what_.graph ? 6 : 10) + 1.5 * (per_node_ - 1) + (is_exchange() ? 0.4 * (ranks_ - per_node_) : 5 * hops);
  }

  void use_both_ways(Hop hop, int rank, double share) {
    traffic_.use(fabric_.resource(hop, Way::out, rank), share);
    traffic_.use(fabric_.resource(hop, Way::in, rank), share);
  }

  void inside_nodes() {
    double share = uses_nvls() ? design_.nvls_share : design_.ring_share;
    if (what_.op != Op::all_reduce) share *= 0.97;
    // Without switches, an exchange has to take its bytes past other GPUs.
    if (is_exchange()) share *= design_.wiring == Wiring::nvswitch ? 0.94 : 0.35;
    for (const int rank : members_)
      use_both_ways(design_.wiring == Wiring::pcie ? Hop::pcie : Hop::nvlink, rank, share);
  }

  /// How much of the busbw passes each NIC. A node runs one ring through each of its NICs.
  [[nodiscard]] double nic_load() const {
    return is_exchange() ? static_cast<double>(ranks_ - per_node_) / (ranks_ - 1) : 1.0 / per_node_;
  }

  void across_nodes() {
    const double share = is_exchange() ? 0.88 : 0.97;
    for (const int rank : members_) {
      for (const Hop hop : {Hop::nic, Hop::adapter, Hop::gpudirect, Hop::nccl})
        use_both_ways(hop, rank, share / nic_load());
      if (per_node_ == 1 || design_.wiring != Wiring::pcie) use_both_ways(Hop::pcie, rank, share / nic_load());
    }
    if (what_.op == Op::alltoall) return exchange_across_leaves(share);
    for (int i = 0; i < ranks_; ++i)
      traffic_.cross_leaves(fabric_, members_[i], members_[(i + per_node_) % ranks_], share * per_node_);
  }

  /// Every rank sends to every other, on its own rail, in so many flows that they take all routes evenly.
  void exchange_across_leaves(double share) {
    const Cluster& cluster = fabric_.cluster();
    std::map<int, int> on_leaf;
    std::map<int, int> in_group;
    for (const int rank : members_) {
      ++on_leaf[cluster.leaf_of(rank)];
      ++in_group[cluster.leaf_of(rank) / cluster.leaves_per_group()];
    }
    for (const auto& [leaf, inside] : on_leaf) {
      const double load =
          static_cast<double>(inside) * (ranks_ - in_group[leaf / cluster.leaves_per_group()]) / (ranks_ - 1);
      for (int route = 0; load > 0 && route < fabric_.routes(); ++route) {
        for (const Way way : {Way::out, Way::in})
          traffic_.use(fabric_.uplink(leaf, route, way), share * fabric_.routes() / load);
      }
    }
  }

  void annotate() {
    std::set<std::string> transports;
    if (per_node_ > 1) transports.emplace("P2P/CUMEM");
    if (per_node_ > 1 && design_.wiring == Wiring::pcie) transports.emplace("SHM");
    if (uses_nvls()) transports.emplace("NVLS");
    if (nodes_ > 1) {
      transports.emplace("NET/IB/GDRDMA");
      std::set<std::string> nics;
      for (const int rank : members_.first(per_node_)) nics.insert(nic_name(design_, gpu_of(rank)));
      row_.src_nic = fmt::format("{}", fmt::join(nics, "+"));
    }
    row_.transport = fmt::format("{}", fmt::join(transports, "+"));
    if (is_exchange()) {
      row_.algorithm = "P2P";
      return;
    }
    row_.algorithm = uses_nvls() ? (nodes_ > 1 ? "NVLS_TREE" : "NVLS") : uses_tree() ? "TREE" : "RING";
    row_.protocol = is_large() ? "SIMPLE" : "LL";
    row_.channels = per_node_ == 1 ? 4 : uses_nvls() ? 16 : design_.channels;
  }

  const Fabric& fabric_;
  const Design& design_;
  std::span<const int> members_;
  Measurement& row_;
  const Case& what_;
  int ranks_;
  int per_node_;
  int nodes_;
  Traffic traffic_;
};

}  // namespace

Traffic collective_traffic(const Fabric& fabric, std::span<const int> members, Measurement& row) {
  return Collective(fabric, members, row).traffic();
}

}  // namespace fabricvet::sim

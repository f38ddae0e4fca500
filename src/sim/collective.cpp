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
        by_mnnvl_(fabric.cluster().racks() > 0 && what_.scope >= Scope::rack),
        per_island_(what_.scope == Scope::rail
                        ? 1
                        : std::min(ranks_, design_.gpus * (by_mnnvl_ ? design_.nodes_per_rack : 1))) {
    // A block of nodes may begin and end inside racks.
    const auto island_of = [&](int rank) {
      const int node = fabric.cluster().node_of(rank);
      return by_mnnvl_ ? fabric.cluster().rack_of(node) : node;
    };
    for (int first = 0, end = 1; end <= ranks_; ++end) {
      if (end < ranks_ && island_of(members[end]) == island_of(members[first])) continue;
      islands_.push_back(members.subspan(first, end - first));
      first = end;
    }
  }

  Traffic traffic() && {
    row_.ranks = ranks_;
    traffic_.bytes = static_cast<double>(what_.bytes) * busbw_factor(what_.op, ranks_);
    traffic_.startup_us = startup_us();
    if (per_island_ > 1) inside_islands();
    if (islands() > 1) across_islands();
    if (what_.engine == Engine::nccl) annotate();
    return std::move(traffic_);
  }

 private:
  [[nodiscard]] int islands() const { return static_cast<int>(islands_.size()); }
  /// NCCL builds these from sends and receives, with no ring.
  [[nodiscard]] bool is_exchange() const { return what_.op >= Op::alltoall; }
  [[nodiscard]] bool is_large() const { return what_.bytes >= 4 * kMiB; }
  [[nodiscard]] bool uses_nvls() const {
    return design_.nvls_share > 0 && what_.op == Op::all_reduce && per_island_ > 1 && is_large();
  }
  [[nodiscard]] bool is_symmetric() const {
    return what_.buffers == Buffers::symmetric && islands() == 1 && design_.wiring == Wiring::nvswitch &&
           what_.op <= Op::reduce_scatter;
  }
  [[nodiscard]] bool uses_tree() const { return what_.op == Op::all_reduce && islands() > 1 && !is_large(); }

  [[nodiscard]] double startup_us() const {
    const double hops = uses_tree() || uses_nvls() ? 2 * std::log2(islands()) : islands() - 1;
    const double inside = is_symmetric() ? 0 : 1.5 * (std::min(per_island_, kMostGpus) - 1);
    return (what_.graph ? 6 : 10) + inside + (is_exchange() ? 0.4 * (ranks_ - per_island_) : 5 * hops);
  }

  void use_both_ways(Hop hop, int rank, double share) {
    traffic_.use(fabric_.resource(hop, Way::out, rank), share);
    traffic_.use(fabric_.resource(hop, Way::in, rank), share);
  }

  void inside_islands() {
    double share = uses_nvls() ? design_.nvls_share : design_.ring_share;
    if (what_.op != Op::all_reduce) share *= 0.97;
    // Without switches, an exchange has to take its bytes past other GPUs.
    if (is_exchange()) share *= design_.wiring == Wiring::nvswitch ? 0.94 : 0.35;
    for (const int rank : members_)
      use_both_ways(design_.wiring == Wiring::pcie ? Hop::pcie : Hop::nvlink, rank, share);
  }

  /// How much of the busbw passes each NIC. An island runs one ring through each of its NICs.
  [[nodiscard]] double nic_load(int gpus) const {
    return is_exchange() ? static_cast<double>(ranks_ - gpus) / (ranks_ - 1) : 1.0 / gpus;
  }

  void across_islands() {
    const double share = is_exchange() ? 0.88 : 0.97;
    for (const std::span<const int> island : islands_) {
      const double of_nic = share / nic_load(static_cast<int>(island.size()));
      for (const int rank : island) {
        for (const Hop hop : {Hop::nic, Hop::adapter, Hop::gpudirect, Hop::nccl}) use_both_ways(hop, rank, of_nic);
        if (per_island_ == 1 || design_.wiring != Wiring::pcie) use_both_ways(Hop::pcie, rank, of_nic);
      }
    }
    if (what_.op == Op::alltoall) return exchange_across_leaves(share);
    for (std::size_t each = 0; each < islands_.size(); ++each) {
      const std::span<const int> from = islands_[each];
      const std::span<const int> to = islands_[(each + 1) % islands_.size()];
      for (std::size_t i = 0; i < from.size(); ++i)
        traffic_.cross_leaves(fabric_, from[i], to[i % to.size()], share * static_cast<double>(from.size()));
    }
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
      const int near = std::max(in_group[leaf / cluster.leaves_per_group()], static_cast<int>(islands_.front().size()));
      const double load = static_cast<double>(inside) * (ranks_ - near) / (ranks_ - 1);
      for (int route = 0; load > 0 && route < fabric_.routes(); ++route) {
        for (const Way way : {Way::out, Way::in})
          traffic_.use(fabric_.uplink(leaf, route, way), share * fabric_.routes() / load);
      }
    }
  }

  void annotate() {
    std::set<std::string> transports;
    if (per_island_ > 1) transports.emplace(by_mnnvl_ ? "P2P/MNNVL" : "P2P/CUMEM");
    if (per_island_ > 1 && design_.wiring == Wiring::pcie) transports.emplace("SHM");
    if (uses_nvls()) transports.emplace("NVLS");
    if (islands() > 1) {
      transports.emplace("NET/IB/GDRDMA");
      std::set<std::string> nics;
      for (const int rank : members_.first(per_island_)) nics.insert(nic_name(design_, fabric_.cluster().gpu_of(rank)));
      row_.src_nic = fmt::format("{}", fmt::join(nics, "+"));
    }
    row_.transport = fmt::format("{}", fmt::join(transports, "+"));
    if (is_exchange()) {
      row_.algorithm = "P2P";
      return;
    }
    row_.algorithm = uses_nvls() ? (islands() > 1 ? "NVLS_TREE" : "NVLS") : uses_tree() ? "TREE" : "RING";
    row_.protocol = is_large() ? "SIMPLE" : "LL";
    row_.channels = per_island_ == 1 ? 4 : uses_nvls() ? 16 : design_.channels;
    if (is_symmetric()) std::tie(row_.algorithm, row_.protocol) = std::pair("SYMMETRIC", "");
  }

  const Fabric& fabric_;
  const Design& design_;
  std::span<const int> members_;
  Measurement& row_;
  const Case& what_;
  int ranks_;
  bool by_mnnvl_;
  int per_island_;                             ///< In a full one.
  std::vector<std::span<const int>> islands_;  ///< The members that NVLink or PCIe joins: a node's, or a rack's.
  Traffic traffic_;
};

}  // namespace

Traffic collective_traffic(const Fabric& fabric, std::span<const int> members, Measurement& row) {
  return Collective(fabric, members, row).traffic();
}

}  // namespace fabricvet::sim

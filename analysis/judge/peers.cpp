// Like parts against each other: the same case, GPU model and path class.

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>
#include <tuple>

#include "judge/floors.hpp"
#include "judge/norms.hpp"
#include "model/statistics.hpp"

namespace fabricvet::judge {
namespace {

// From this many nodes on, a GPU is compared with those in its own position wherever a node's layout may matter.
constexpr int kNodesForPositions = 3;

struct ClassKey {
  int case_id = 0;
  int src_kind = 0;
  int dst_kind = 0;
  int path = 0;
  int position = -1;

  auto operator<=>(const ClassKey&) const = default;
};

constexpr int kSwitchedPath = 1;
constexpr int kHiddenPath = 2;
constexpr int kCrossingPath = 3;
constexpr int kNvlinkPaths = 100;  ///< Plus the number of links.
constexpr int kPciePaths = 200;    ///< Plus how much of the way to the root the two share.

class Classifier {
 public:
  explicit Classifier(const Docket& docket) : docket_(&docket) {
    std::map<std::tuple<std::string, int, bool>, int> kinds;
    for (const Rank& rank : docket.inventory().ranks) {
      const double capable = pcie_capable_gbps(rank.pcie);
      const auto kind = std::tuple(rank.model, std::isnan(capable) ? 0 : static_cast<int>(capable), rank.mig);
      kinds_.push_back(kinds.try_emplace(kind, std::ssize(kinds)).first->second);
      models_.push_back(kinds.try_emplace({rank.model, -1, rank.mig}, std::ssize(kinds)).first->second);
      bridges_.push_back(split(rank.pci_path, '/'));
    }
  }

  [[nodiscard]] ClassKey key_of(std::size_t row) const {
    const Task& task = docket_->task(row);
    const Layout& layout = docket_->layout();
    ClassKey key{docket_->case_id(row)};
    if (task.what.test == Test::collective) {
      key.src_kind = task.what.scope == Scope::node ? kinds_[layout.at(task.group, 0)] : 0;
      key.path = docket_->row(row).ranks;
      return key;
    }
    const bool pair = task.src != task.dst && task.what.test != Test::net;
    // A slot's speed has no bearing on what never crosses PCIe.
    const std::vector<int>& kinds =
        task.what.test == Test::local || (pair && docket_->over_nvlink(task)) ? models_ : kinds_;
    key.src_kind = kinds[task.src];
    key.dst_kind = kinds[task.dst];
    if (task.what.test == Test::net) {
      key.position = 2 * far_from_nic(task.src) + far_from_nic(task.dst);
      // Uplinks may be slower by design, which shows as all leaves being alike. Two leaves cannot show that.
      const bool apart =
          docket_->leaves().size() > 2 || docket_->criteria().oversubscription > 1 || is_latency(task.what);
      key.path = apart && docket_->crosses_leaves(task) ? kCrossingPath : 0;
      return key;
    }
    if (pair) key.path = path_of(task);
    const bool layout_matters = docket_->steadiness(row) != Steadiness::plain || key.path == kHiddenPath;
    if (layout_matters && layout.nodes() >= kNodesForPositions) {
      key.position = layout.rail_of(task.src) * layout.rails() + layout.rail_of(task.dst);
    }
    return key;
  }

  /// Rows with the same answer, unless it is empty, share a link between them as its arbiter pleases.
  [[nodiscard]] std::string_view shared_link(const Task& task) const {
    if (task.what.load != Load::together || is_latency(task.what)) return {};
    if (task.what.test == Test::net)
      return task.what.engine == Engine::mpi ? "mpi" : std::string_view(docket_->rank(task.src).nic);
    return task.what.test == Test::host && bridges_[task.src].size() > 1 ? bridges_[task.src][1] : "";
  }

 private:
  /// 1 for a GPU whose NIC hangs off another socket.
  [[nodiscard]] int far_from_nic(int rank) const {
    const Nic* nic = docket_->nic_of(rank);
    const int numa = docket_->rank(rank).numa;
    return nic != nullptr && nic->rdma && nic->numa >= 0 && numa >= 0 && nic->numa != numa ? 1 : 0;
  }

  [[nodiscard]] int path_of(const Task& task) const {
    const Rank& from = docket_->rank(task.src);
    const Rank& to = docket_->rank(task.dst);
    if (docket_->over_nvlink(task)) {
      if (from.nvswitch || to.nvswitch) return kSwitchedPath;
      return kNvlinkPaths + docket_->designed_nvlinks(task);
    }
    const auto& a = bridges_[task.src];
    const auto& b = bridges_[task.dst];
    if (a.size() < 2 || b.size() < 2) return kHiddenPath;
    const auto shared = std::mismatch(a.begin(), a.end(), b.begin(), b.end()).first - a.begin();
    return kPciePaths + 2 * static_cast<int>(shared) + (from.numa == to.numa ? 1 : 0);
  }

  const Docket* docket_;
  std::vector<int> kinds_;   ///< By model and what its slot can do.
  std::vector<int> models_;  ///< By model alone.
  std::vector<std::vector<std::string_view>> bridges_;
};

/// Gives the transfers that shared a link their mean, since who got which share of it means nothing.
void even_out_shares(std::vector<Reading>& readings, const Docket& docket, const Classifier& classifier) {
  std::map<std::tuple<int, int, int, std::string_view>, std::vector<Reading*>> sharing;
  for (Reading& reading : readings) {
    const Task& task = docket.task(reading.row);
    if (task.src < 0) continue;
    const std::string_view link = classifier.shared_link(task);
    if (!link.empty())
      sharing[{docket.round_of(reading.row), docket.case_id(reading.row), docket.layout().node_of(task.src), link}]
          .push_back(&reading);
  }
  for (const auto& [key, group] : sharing) {
    double sum = 0;
    for (const Reading* reading : group) sum += reading->measured;
    for (Reading* reading : group) reading->measured = sum / static_cast<double>(group.size());
  }
}

/// Where the topology is hidden, pairs may lie in several tiers by design. Then every GPU has the same tiers, so its
/// n-th slowest pair is held against the n-th slowest of the others. A row takes the higher expectation of its two
/// ends.
void expect_regularity(const std::vector<Reading*>& members, const Docket& docket) {
  for (Reading* reading : members) reading->expected = 0;
  for (const auto end : {&Task::src, &Task::dst}) {
    std::map<int, std::vector<Reading*>> of_rank;
    for (Reading* reading : members) of_rank[docket.task(reading->row).*end].push_back(reading);
    std::map<std::pair<std::size_t, std::size_t>, std::vector<Reading*>> of_place;
    for (auto& [rank, rows] : of_rank) {
      std::sort(rows.begin(), rows.end(), [](const Reading* a, const Reading* b) { return a->measured < b->measured; });
      for (std::size_t place = 0; place < rows.size(); ++place) of_place[{rows.size(), place}].push_back(rows[place]);
    }
    for (const auto& [place, rows] : of_place) {
      std::vector<double> logs;
      for (const Reading* reading : rows) logs.push_back(std::log(reading->measured));
      const double expected = std::exp(norm_of(std::move(logs)).centre);
      for (Reading* reading : rows) reading->expected = std::max(reading->expected, expected);
    }
  }
}

void judge_class(const ClassKey& key, const std::vector<Reading*>& members, const Docket& docket) {
  const Task& first = docket.task(members.front()->row);
  const double sign = is_latency(first.what) ? -1 : 1;
  for (Reading* reading : members) reading->expected = 1;
  if (key.path == kHiddenPath && key.position < 0 && sign > 0 && first.what.test == Test::p2p)
    expect_regularity(members, docket);
  std::vector<double> logs;
  for (const Reading* reading : members) logs.push_back(sign * std::log(reading->measured / reading->expected));
  // A pair is slow if either end is: with half the nodes at fault, so are five pairs in six, and one slow uplink among
  // a few leaves slows nearly all that cross. Yet one rail in eight that is faster by design must not become the norm.
  const bool network = first.what.test == Test::net && sign > 0;
  const Norm norm = norm_of(std::move(logs), !network ? 0.75 : key.path == kCrossingPath ? 0.95 : 0.87);
  for (Reading* reading : members) {
    reading->expected *= std::exp(sign * norm.centre);
    reading->ratio = ratio_of(docket.row(reading->row), reading->measured, reading->expected);
    set_limits(*reading, docket, norm.deviation, members.size());
  }
}

}  // namespace

std::vector<Reading> against_peers(const Docket& docket) {
  const Classifier classifier(docket);
  std::vector<Reading> readings;
  for (const std::size_t row : docket.current()) {
    if (!docket.at_mercy_of_scheduler(docket.task(row))) readings.push_back({row, figure_of(docket.row(row))});
  }
  even_out_shares(readings, docket, classifier);
  std::map<ClassKey, std::vector<Reading*>> classes;
  for (Reading& reading : readings) classes[classifier.key_of(reading.row)].push_back(&reading);
  for (const auto& [key, members] : classes) {
    const Task& first = docket.task(members.front()->row);
    const auto other_part = [&](const Reading* reading) {
      const Task& task = docket.task(reading->row);
      return task.src != first.src || task.dst != first.dst || task.group != first.group;
    };
    if (std::any_of(members.begin(), members.end(), other_part)) judge_class(key, members, docket);
  }
  std::erase_if(readings, [](const Reading& reading) { return std::isnan(reading.expected); });
  return readings;
}

}  // namespace fabricvet::judge

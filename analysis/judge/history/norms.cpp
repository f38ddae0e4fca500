#include "judge/history/norms.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "judge/expect/floors.hpp"
#include "judge/expect/norms.hpp"
#include "judge/history/debts.hpp"

namespace fabricvet::judge {
namespace {

/// Sorts rows into classes that mean the same in every job. They are narrower than those of one job's peers.
class PortableClasses {
 public:
  explicit PortableClasses(const RunIndex& index) : index_(&index) {
    std::map<std::string, int> ids;
    for (int rank = 0; rank < index.layout().ranks(); ++rank) {
      const Rank& gpu = index.rank(rank);
      const Nic* nic = index.machine().nic_of(rank);
      std::string design = fmt::format("{}{} {} of {}, slot {:.0f}, NIC {}", gpu.model, gpu.mig ? " MIG" : "", gpu.gpu,
                                       index.layout().on_node(gpu.node).size(), pcie_capable_gbps(gpu.pcie),
                                       nic != nullptr ? nic->card : "");
      const auto [entry, is_new] = ids.try_emplace(design, std::ssize(ids));
      if (is_new) designs_.push_back(std::move(design));
      design_of_.push_back(entry->second);
    }
  }

  /// Null for a row whose speed depends on the size of the job.
  const std::pair<Case, std::string>* of(std::size_t row) {
    const Task& task = index_->task(row);
    if (needs_same_job(task.what)) return nullptr;
    const std::vector<int> members = index_->layout().members(task);
    if (members.empty()) return nullptr;
    int load = 0;
    for (const topology::Hop& hop : index_->traffic().path(row).hops) {
      if (index_->machine().part(hop.part).node >= 0) load = (3 * load + static_cast<int>(hop.flows) - 1) % 1'000'003;
    }
    const bool by_network = task.what.test == Test::net && topology::went_by_network(index_->row(row));
    const int way = by_network ? 1 + int{index_->machine().crosses_leaves(task)} : 0;
    const std::array key{index_->case_id(row), design_of_[members.front()], design_of_[members.back()], load, way};
    const auto [entry, is_new] = classes_.try_emplace(key);
    if (is_new) {
      entry->second = {task.what, fmt::format("{}; {}; load {}{}{}", designs_[key[1]], designs_[key[2]], load,
                                              words("", "; by network", "; across leaves").at(way),
                                              index_->is_soak() ? "; in a soak" : "")};
    }
    return &entry->second;
  }

 private:
  const RunIndex* index_;
  std::vector<std::string> designs_;
  std::vector<int> design_of_;  ///< By rank.
  std::map<std::array<int, 5>, std::pair<Case, std::string>> classes_;
};

bool is_better(const Case& what, double a, double b) { return is_latency(what) ? a < b : a > b; }

}  // namespace

std::vector<PeerNorm> norms_of(const RunIndex& index) {
  PortableClasses classes(index);
  Readings readings = against_peers(index);
  hold_to_other_runs(index, readings);
  std::map<const std::pair<Case, std::string>*, std::vector<const Reading*>> members;
  for (const Reading& reading : readings) {
    if (const auto* key = classes.of(reading.row)) members[key].push_back(&reading);
  }
  std::vector<PeerNorm> norms;
  for (auto& [key, alike] : members) {
    const auto middle = alike.begin() + std::ssize(alike) / 2;
    std::ranges::nth_element(alike, middle, {}, &Reading::expected);
    const Reading& usual = **middle;
    norms.push_back({key->first, key->second, usual.expected, usual.spread, usual.noise, usual.peers});
  }
  std::ranges::sort(norms, {}, [](const PeerNorm& norm) { return std::tie(norm.what, norm.peers); });
  return norms;
}

void hold_to_other_runs(const RunIndex& index, Readings& of_peers) {
  if (index.run().norms.empty()) return;
  std::map<std::pair<Case, std::string>, const PeerNorm*> best;
  for (const PeerNorm& norm : index.run().norms) {
    if (!(norm.figure > 0)) continue;
    const PeerNorm*& known = best[{norm.what, norm.peers}];
    if (known == nullptr || is_better(norm.what, norm.figure, known->figure)) known = &norm;
  }
  PortableClasses classes(index);
  std::map<const void*, const PeerNorm*> of_class;
  const auto held_to_norm = [&](Reading reading) -> std::optional<Reading> {
    const auto* key = classes.of(reading.row);
    const auto [entry, is_new] = of_class.try_emplace(key);
    if (is_new && key != nullptr && best.contains(*key)) entry->second = best.at(*key);
    const PeerNorm* norm = entry->second;
    if (norm == nullptr) return std::nullopt;
    hold_to(reading, norm->figure, {.parts = std::max(norm->parts, 2)}, index);
    reading.spread = static_cast<float>(norm->spread);
    reading.noise = std::max(reading.noise, static_cast<float>(norm->noise));
    return reading;
  };
  std::vector<bool> has_peers(index.run().measurements.size());
  for (Reading& reading : of_peers) {
    has_peers[reading.row] = true;
    Reading usual = reading;
    usual.measured = reading.expected;
    if (const auto peers = held_to_norm(usual); !peers || !peers->falls_short()) continue;
    const bool may_fail = reading.may_fail;
    reading = held_to_norm(reading).value_or(reading);
    reading.may_fail = reading.may_fail && may_fail;
  }
  for (const std::size_t row : index.figures()) {
    if (has_peers[row] || index.at_mercy_of_scheduler(row)) continue;
    std::optional<Reading> reading = held_to_norm(reading_of(index, row, Yardstick::peers));
    if (!reading) continue;
    reading->needs_retest = !reading->plain;
    reading->may_fail = reading->may_fail && index.has_plan();
    of_peers.push_back(*reading);
  }
  std::ranges::sort(of_peers, {}, &Reading::row);
}

}  // namespace fabricvet::judge

#pragma once

// The rules that look at states, counters and a run's own consistency rather than at one figure. Each adds findings.

#include <map>
#include <string>
#include <vector>

#include "judge/reading.hpp"
#include "judge/run_index.hpp"
#include "judge/thresholds.hpp"
#include "model/statistics.hpp"
#include "model/verdict.hpp"

namespace fabricvet::judge {

/// Lanes, generations, NVLinks and C2C links, against what the hardware can do and what peers have.
void check_link_states(const RunIndex& index, std::vector<Finding>& findings);
/// Each GPU's standing in its NVLink fabric, and the links that a whole rack lacks.
void check_nvlink_fabric(const RunIndex& index, std::vector<Finding>& findings);
/// What kept a rack's NVLink from being tested. It adds gaps too.
void check_racks(const RunIndex& index, Verdict& verdict);
/// Collectives that went without NVLS on hardware that has it. A slow part that this explains becomes its evidence.
void check_nvls(const RunIndex& index, std::vector<Finding>& findings);
/// The states and rates of the fabric's ports.
void check_ports(const RunIndex& index, std::vector<Finding>& findings);
void check_counters(const RunIndex& index, std::vector<Finding>& findings);
/// Versions that differ between nodes, and settings that are known to cost speed.
void check_settings(const RunIndex& index, std::vector<Finding>& findings);
/// What NCCL used, against what the machine has. A slow part that NCCL's choice explains becomes evidence for that. It
/// adds gaps too.
void check_transports(const RunIndex& index, Verdict& verdict);
/// The run against itself.
void check_consistency(const RunIndex& index, std::vector<Finding>& findings);
/// Sizes that take several times as long as larger ones.
void check_sweeps(const RunIndex& index, std::vector<Finding>& findings);
/// For a run of which no figure had one in the baseline.
void note_idle_baseline(const RunIndex& index, Verdict& verdict);
void check_baseline_parts(const RunIndex& index, std::vector<Finding>& findings);
void check_losses(const RunIndex& index, std::vector<Finding>& findings);
/// A fault that a finding so far tells of becomes evidence for that.
void check_unusable_gpus(const RunIndex& index, std::vector<Finding>& findings);
/// Modules whose NVLinks cannot be seen, against what their model says.
void check_modules(const RunIndex& index, std::vector<Finding>& findings);
/// What went wrong in the logs of an import. It adds gaps too.
void check_logs(const RunIndex& index, Verdict& verdict);
/// Clears the readings of these bases that a log's moving clocks can explain, and says so in their place.
void put_down_to_clocks(const RunIndex& index, const std::vector<Readings*>& bases, std::vector<Finding>& findings);

/// The finding, placed on the rack.
Finding rack_finding(const RunIndex& index, int rack, Finding finding);
inline constexpr const char* kRackAction =
    "Check the rack's switch trays and cable cartridges, and nvidia-smi nvlink -s on any of its nodes. Drain no node.";

std::vector<std::string> nodes_of_log(const Inventory& inventory, const Log& log);

/// "12 s into the run (2025-03-01 08:00:12 UTC)"; without the clock time if the run does not say when it began,
/// or for a moment before it was last resumed.
std::string name_of_moment(const Run& run, double at_s);

/// Whether so many parts of a kind stand for all of them.
inline bool is_nearly_all(std::size_t some, std::size_t all) { return some >= all - all / 10; }

/// The best value that a good share of each group has. Faults only lower these values, so half a group may be at fault.
template <class Key>
class Usual {
 public:
  void count(const Key& key, double value) {
    if (value >= 0) ++counts_[key][value];
  }
  /// NaN if the group has no other member to go by.
  double of(const Key& key) {
    int members = 0;
    for (const auto& [value, count] : counts_[key]) members += count;
    int better = members == 2 ? 0 : (members + 1) / 4;
    for (const auto& [value, count] : counts_[key]) {
      better -= count;
      if (members > 1 && better < 0) return value;
    }
    return kUnknown;
  }

 private:
  std::map<Key, std::map<double, int, std::greater<>>> counts_;
};

/// Collects one kind of observation at many places, and makes one finding for each node, or a single one for the
/// cluster where nearly all nodes have it.
class Sightings {
 public:
  /// `model` has all but the place. Its summary is what follows the place's name and a colon.
  Sightings(const RunIndex& index, Finding model) : index_(&index), model_(std::move(model)) {}

  /// `gpu` is -1 for the node as a whole.
  void add(int node, int gpu, const std::string& evidence, double measured = kUnknown, double expected = kUnknown);
  void add(const Nic& nic, const std::string& evidence, double measured = kUnknown, double expected = kUnknown);
  void report(std::vector<Finding>& findings) const;

 private:
  const RunIndex* index_;
  Finding model_;
  std::map<int, Finding> on_node_;
};

}  // namespace fabricvet::judge

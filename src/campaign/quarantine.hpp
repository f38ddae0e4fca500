#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "model/run.hpp"

namespace fabricvet::campaign {

/// By node index: whether the node is in Run::losses.
std::vector<bool> lost_nodes(const Run& run);

/// Whether the row timed out or raised an error. Wrong bytes cost no time, so they set nothing aside.
inline bool broke_down(const Measurement& row) { return row.status == Status::timeout || row.status == Status::error; }

/// The parts that are set aside, so that one bad part costs few timeouts. It accuses nothing: that is the judge's job.
///
/// A pair goes after one failure, but an end only after failing with two partners, which is also what the judge needs
/// to tell the end from the pair.
class Quarantine {
 public:
  /// From the run's inventory, which must outlive it, and from its measurements so far.
  explicit Quarantine(const Run& run);

  void learn(const Measurement& row);

  /// Why the task must not run, naming the part; empty if it may.
  [[nodiscard]] std::string why_skipped(const Task& task) const;

  /// Whether a part that the task uses is set aside. A group that merely hung is no such part.
  [[nodiscard]] bool explains(const Task& task) const { return !obstacle(task).empty(); }

  /// Whether a rank of the node is retired, or has its peer links set aside.
  [[nodiscard]] bool has_bad_rank(int node) const;

 private:
  using Pair = std::pair<int, int>;  ///< The lower first.

  /// The failed transfers of one kind: between nodes, inside them, or between ports.
  struct Paths {
    std::set<Pair> pairs;
    std::map<int, std::set<int>> partners;  ///< Of each end, those that are not set aside themselves.
    std::set<int> ends;

    void add(int a, int b);
  };

  void retire(int rank);
  void add_path(const Task& task);
  /// The ranks without which a transfer cannot run.
  [[nodiscard]] std::vector<int> ranks_needed(const Task& task) const;
  [[nodiscard]] std::string obstacle(const Task& task) const;
  [[nodiscard]] std::string transfer_obstacle(const Task& task) const;
  [[nodiscard]] std::string port_obstacle(const Task& task) const;
  [[nodiscard]] std::string group_obstacle(const Task& task) const;
  [[nodiscard]] std::string rank_aside(std::string_view part, int rank) const;
  [[nodiscard]] std::string pair_aside(Pair ranks) const;
  [[nodiscard]] std::string nodes_aside(Pair nodes) const;

  const Inventory* inventory_;
  Layout layout_;
  std::vector<bool> lost_;
  std::set<int> retired_;
  std::vector<Task> failed_transfers_;  ///< What the next five are made from.
  Paths net_;
  Paths peer_;
  Paths ports_;
  std::map<Pair, std::set<int>> failed_rails_;  ///< By pair of nodes.
  std::set<Pair> node_pairs_;
  std::set<std::pair<Scope, std::int32_t>> hung_groups_;
};

}  // namespace fabricvet::campaign

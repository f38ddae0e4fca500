#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "model/run.hpp"
#include "ports/executor.hpp"
#include "ports/order.hpp"

namespace fabricvet::campaign {

/// Throws UsageError, naming the nodes, unless the job has exactly the ranks of the earlier run. A node that is in
/// Run::losses may be left out whole.
void require_resumable(const Run& earlier, const Inventory& now);

/// Gives a run that ended before it had a plan, perhaps before its GPUs were open, what this job has found out about
/// the nodes that are still there.
void refresh_inventory(Run& earlier, const Inventory& now);

/// What each rank of this job needs for the earlier run's plan. That is nothing if it has no plan yet.
Footprint footprint_to_resume(const Run& earlier, const Inventory& now, std::uint64_t window);

/// The rounds of a plan, which is in round order.
std::vector<Round> rounds_of(const std::vector<Task>& tasks);

/// The planned tasks that have no measurement, in their rounds.
std::vector<Round> missing_rounds(const Run& run);

/// The ranks of an earlier run and those of this job, matched by node name and GPU index. Ports go by name.
class RankMap {
 public:
  /// Throws as require_resumable does.
  RankMap(const Run& earlier, const Inventory& now);

  /// -1 if the rank's node is not in this job.
  [[nodiscard]] int rank_now(int earlier_rank) const { return now_of_.at(earlier_rank); }
  [[nodiscard]] int earlier_rank(int rank_now) const { return earlier_of_.at(rank_now); }
  [[nodiscard]] int node_now(int earlier_node) const { return node_now_.at(earlier_node); }

  /// The task as this job runs it; nothing if it needs a node that is not there, or a rack that has come apart.
  [[nodiscard]] std::optional<Task> task_now(Task task) const;
  /// The first node that the task needs and this job lacks; -1 if none.
  [[nodiscard]] int absent_node(const Task& task) const;
  [[nodiscard]] const Layout& layout_now() const { return layout_now_; }

 private:
  /// The one rack that the task's remaining ranks are in now; -1 if there is none.
  [[nodiscard]] int rack_now(const Task& task) const;

  Layout earlier_layout_;
  Layout layout_now_;
  std::vector<int> now_of_;
  std::vector<int> earlier_of_;
  std::vector<int> node_now_;
  std::vector<int> port_now_;
};

/// Runs an earlier run's tasks in this job, and answers in the earlier run's ranks.
///
/// A task that needs an absent node is skipped. Rail and world collectives run on the nodes that are there: their rows
/// keep the planned task, and `ranks` tells how many took part.
class ResumedExecutor : public Executor {
 public:
  /// Keeps no reference to `earlier`. Throws as require_resumable does.
  ResumedExecutor(const Run& earlier, Inventory now, Executor& inner);

  std::vector<Measurement> execute(const Round& round) override;
  /// Keeps the counters' earlier `before`, and adds the faults that ranks have now.
  void inspect(Inventory& inventory) override;
  std::vector<Stall> take_stalls() override;
  RoundTime take_time() override { return inner_->take_time(); }
  bool stop_requested() override { return inner_->stop_requested(); }

  [[nodiscard]] const RankMap& ranks() const { return map_; }

 private:
  /// The first rank of this job that the task needs and that has no usable GPU; -1 if none.
  [[nodiscard]] int faulty_rank(const Task& task_now) const;

  std::vector<Node> earlier_nodes_;
  Inventory now_;
  RankMap map_;
  Executor* inner_;
};

}  // namespace fabricvet::campaign

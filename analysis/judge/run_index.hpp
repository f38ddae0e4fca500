#pragma once

#include <cstdint>
#include <vector>

#include "judge/criteria.hpp"
#include "model/run.hpp"
#include "topology/traffic.hpp"

namespace fabricvet::judge {

/// How much healthy parts differ in a case, and so how much a difference says.
enum class Steadiness : std::uint8_t {
  plain,   ///< A large copy by the copy engine, or over the network: one way, alone, pinned or direct.
  loaded,  ///< A large copy by another engine or beside others, or a large collective.
  uneven,  ///< Large duplex, staged and CPU copies, and kernels on the host link.
  brief,   ///< Small sizes and latencies.
};

/// A run with what every rule needs to know about it, worked out once.
class RunIndex {
 public:
  RunIndex(const Run& run, const Criteria& criteria);

  [[nodiscard]] const Run& run() const { return *run_; }
  [[nodiscard]] const Criteria& criteria() const { return *criteria_; }
  [[nodiscard]] const Inventory& inventory() const { return run_->inventory; }
  [[nodiscard]] const topology::Machine& machine() const { return machine_; }
  [[nodiscard]] const topology::Traffic& traffic() const { return traffic_; }
  [[nodiscard]] const Layout& layout() const { return machine_.layout(); }
  [[nodiscard]] const Measurement& row(std::size_t row) const { return run_->measurements[row]; }
  [[nodiscard]] const Task& task(std::size_t row) const { return run_->measurements[row].task; }
  [[nodiscard]] const Rank& rank(int rank) const { return inventory().ranks[rank]; }
  [[nodiscard]] const Node& node_of(int rank) const { return inventory().nodes[layout().node_of(rank)]; }

  [[nodiscard]] bool is_soak() const { return run_->suite == Suite::soak; }
  /// Whether it is the acceptance suite on GPUs of their own, which must leave nothing unjudged.
  [[nodiscard]] bool is_whole_acceptance() const {
    return run_->suite == Suite::acceptance && (!run_->narrowed || run_->every_case) && run_->source != Source::cpu &&
           !run_->share_gpu;
  }
  /// Whether its rows are of one plan, on nodes that were probed. Those of logs are of many runs, and cannot be
  /// retaken.
  [[nodiscard]] bool has_plan() const { return !run_->plan.empty(); }
  /// The log that the row is from, as an index into Run::logs; -1 if none.
  [[nodiscard]] int log_of(std::size_t row) const { return run_->logs.empty() ? -1 : task(row).round; }

  /// The rows that have a figure, in order of time. None under --share-gpu.
  [[nodiscard]] const std::vector<std::size_t>& figures() const { return figures_; }
  /// Those that no retest has superseded; in a soak, each series' median row.
  [[nodiscard]] const std::vector<std::size_t>& current() const { return current_; }
  [[nodiscard]] bool is_current(std::size_t row) const { return is_current_[row]; }
  /// A small number that the rows of one Case share.
  [[nodiscard]] int case_id(std::size_t row) const { return case_ids_[row]; }
  /// The same for a series: the rows of one case between the same ends.
  [[nodiscard]] int series_id(std::size_t row) const { return series_ids_[row]; }
  /// In a soak, the rows with a figure by `series_id`, in order of time. Else none.
  [[nodiscard]] const std::vector<std::vector<std::size_t>>& series() const { return series_; }
  /// Whether the row is a retest, or one of several of a soak.
  [[nodiscard]] bool is_repeated(std::size_t row) const;
  /// Whether the figure comes from several samples after a warm-up, as opposed to one timing.
  [[nodiscard]] bool is_sampled(std::size_t row) const;
  [[nodiscard]] Steadiness steadiness(std::size_t row) const { return steadiness_[case_id(row)]; }

  /// Whether the machine has fewer cores than ranks. Whatever the CPU drives is then as fast as the scheduler makes it.
  [[nodiscard]] bool crowded(int node) const { return crowded_[node]; }
  [[nodiscard]] bool on_software_port(std::size_t row) const;
  /// Whether a row's speed is the scheduler's doing: on a crowded machine or a software port, that of all but large
  /// transfers that are known to cross a link. Under congestion it is the switches' arbiters' doing.
  [[nodiscard]] bool at_mercy_of_scheduler(std::size_t row) const;

 private:
  void number_rows();
  void find_current();
  void find_crowding();

  const Run* run_;
  const Criteria* criteria_;
  topology::Machine machine_;
  topology::Traffic traffic_;
  std::vector<std::size_t> figures_;
  std::vector<std::size_t> current_;
  std::vector<bool> is_current_;
  std::vector<int> case_ids_;
  std::vector<int> series_ids_;
  std::vector<std::vector<std::size_t>> series_;
  std::vector<Steadiness> steadiness_;
  std::vector<bool> crowded_;
};

}  // namespace fabricvet::judge

#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "cli/gpu_access.hpp"
#include "cli/run_options.hpp"
#include "measure/runner.hpp"
#include "mpi/job.hpp"
#include "probe/binder.hpp"
#include "probe/inspector.hpp"

namespace fabricvet::cli {

/// Runs a set-up step on every rank. If it throws on any, all throw the same UsageError, so that the job can end in
/// order and with one message. Collective.
void together(mpi::Job& job, const std::function<void()>& step);

/// Turns the ranks of a job into a rig to measure with: finds the nodes, picks and opens each rank's GPU, binds the
/// rank near it, and finds which GPUs reach each other. The constructor, `open` and `reserve` are collective, and throw
/// UsageError on all ranks alike.
class Launch {
 public:
  Launch(mpi::Job& job, const RunOptions& options, const probe::Environment& environment, GpuAccess* gpus);

  Launch(const Launch&) = delete;
  Launch& operator=(const Launch&) = delete;
  /// Leaves a GPU's resources to the end of the process: to abort one communicator takes NCCL most of a second.
  ~Launch();

  /// Picks the GPUs and probes the hardware. Apart from the constructor, so that the nodes are known by name if a GPU
  /// hangs in it.
  void survey();
  /// Opens the GPUs, and finds what each can reach.
  void open();
  /// Allocates what rank 0 asks for.
  void reserve(const Footprint& footprint);
  /// Warms the GPUs up, and reads the error counters for the first time.
  void warm_up();

  [[nodiscard]] Source source() const { return source_; }
  /// Empty except at rank 0.
  [[nodiscard]] const Inventory& inventory() const { return inventory_; }
  [[nodiscard]] measure::Bench bench() const;

 private:
  void find_nodes(std::optional<Source> wanted);
  void choose_gpus();
  void settle_gpu_faults(std::vector<std::string>& addresses);
  /// Runs a step that uses the GPU. If that fails, the rank is retired, which is a finding and not the end of the job.
  void or_retire(const std::function<void()>& step);
  void inspect_hardware();
  void take_inventory();
  /// Gives every rank the layout of the inventory at rank 0.
  void share_layout();
  void find_links();
  void try_rack();
  void try_gpudirect();
  /// The text of each of the node's ranks, by MPI rank.
  std::map<int, std::string> share_on_node(const std::string& text);

  mpi::Job* job_;
  const probe::Environment* environment_;
  GpuAccess* gpus_;
  const RunOptions* options_;
  bool share_gpu_;
  Source source_ = Source::cpu;
  Node node_;
  Rank rank_;
  int local_rank_ = 0;
  std::vector<std::string> openable_;  ///< The UUIDs of the GPUs that this rank may open.
  std::vector<std::string> nvlink_ends_;
  Inventory inventory_;
  Layout layout_{Inventory{}};
  probe::Binder binder_;
  std::unique_ptr<probe::GpuGauge> gauge_ = std::make_unique<probe::GpuGauge>();  ///< Until the inspector takes it.
  std::unique_ptr<probe::Inspector> inspector_;
  std::unique_ptr<TransferFactory> mpi_engine_;
  std::unique_ptr<Backend> backend_;
  std::unique_ptr<TransferFactory> verbs_engine_;
};

}  // namespace fabricvet::cli

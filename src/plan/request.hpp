#pragma once

#include <cstdint>
#include <vector>

#include "model/run.hpp"
#include "model/units.hpp"

namespace fabricvet::plan {

/// In Selection::numas: the NUMA node near the GPU, and every one that the job may allocate on.
inline constexpr int kNearNuma = -1;
inline constexpr int kEachNuma = -2;

inline constexpr int kMostRepeats = 1000;
inline constexpr std::int64_t kMostTasks = 20'000'000;

/// The values that the user chose on each axis. An empty list leaves the choice to the suite. Any other replaces the
/// suite's, and leaves out the cases that have none of its values. A case without flags has them at 0, and is near;
/// one without threads is kept.
struct Selection {
  std::vector<Op> ops;
  std::vector<Engine> engines;
  std::vector<Initiator> initiators;
  std::vector<Route> routes;
  std::vector<Memory> memories;
  std::vector<Load> loads;
  std::vector<Scope> scopes;
  std::vector<DataType> dtypes;
  std::vector<RedOp> redops;
  std::vector<Buffers> buffers;
  std::vector<int> duplex;  ///< 0 or 1, as are the next two.
  std::vector<int> in_place;
  std::vector<int> graph;
  std::vector<int> threads;
  std::vector<int> numas;

  bool operator==(const Selection&) const = default;
};

/// Two GPUs of one node by index, following the data.
struct GpuPair {
  int src = 0;
  int dst = 0;

  bool operator==(const GpuPair&) const = default;
};

struct Request {
  Suite suite = Suite::acceptance;
  Source backend = Source::cuda;
  bool share_gpu = false;
  std::vector<Test> tests;          ///< Empty: the suite's. A test named here runs even if the suite lacks it.
  std::vector<std::int64_t> sizes;  ///< Empty: the suite's. Never changed, but for what a collective can use.
  Selection only;
  std::vector<Case> cases;  ///< Of a retest: these, each at its own size, in place of all that the above would choose.
  std::vector<int> gpus;    ///< For the work of one GPU: these, in each node. Empty: all.
  std::vector<GpuPair> pairs;  ///< For the work of two GPUs of a node. Empty: all.
  bool all_node_pairs = false;
  int queue_pairs = 1;  ///< Of verbs transfers, as is the next.
  int flow_label = -1;  ///< -1: each pair of ports has its own.
  int repeat = 1;
  double soak_s = 3600;                         ///< How long the soak suite lasts.
  std::int64_t largest_default = kLargestSize;  ///< Caps the suite's sizes, to fit small memories.
  double net_gbps = kUnknown;                   ///< What scouting found. Slow links get smaller default sizes.
  double verbs_gbps = kUnknown;                 ///< The same for verbs: a library may take another network.

  [[nodiscard]] double scouted_gbps(Engine engine) const { return engine == Engine::verbs ? verbs_gbps : net_gbps; }
};

}  // namespace fabricvet::plan

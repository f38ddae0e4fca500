#include "plan/estimate.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <memory>

namespace fabricvet::plan {
namespace {

/// GB/s of a middling machine.
double nominal_gbps(const Case& what, const Request& request) {
  const bool networked = what.test == Test::net || what.scope == Scope::rail || what.scope == Scope::world;
  if (networked && request.scouted_gbps(what.engine) > 0) return request.scouted_gbps(what.engine);
  if (request.share_gpu && what.engine == Engine::nccl) return 0.1;  // The ranks take turns on the GPU.
  if (request.backend == Source::cpu) return networked ? 2 : 5;
  if (what.engine == Engine::mpi || what.route == Route::staged || what.test == Test::staging) return 10;
  if (networked || what.test == Test::host) return 25;
  if (what.test == Test::rack || what.scope == Scope::rack) return 400;
  return what.test == Test::local ? 1000 : 100;
}

RoundTime time_to_measure(const Round& round, const Request& request) {
  constexpr double kSetUp = 0.002;
  constexpr double kSample = 0.016;
  constexpr double kLoneSample = 0.005;
  constexpr double kShortestCheck = 0.0005;
  // Sampling ends early where the figures settle, and else with its budget, though never before the fewest samples.
  constexpr double kSamplingBudget = 0.25;
  constexpr double kFewestSamples = 3;
  constexpr double kUsualSamples = 6;
  constexpr double kWarmUps = 1;

  double sample = 0;
  double check = kShortestCheck;
  for (const Task& task : round.tasks) {
    const Case& what = task.what;
    const auto bytes = static_cast<double>(what.bytes);
    const double passes = what.op == Op::all_reduce ? 2 : 1;
    const bool is_lone = what.load == Load::alone && !what.duplex && what.test != Test::local &&
                         what.test != Test::staging && what.engine != Engine::cpu && !is_between_processes(what.engine);
    sample = std::max({sample,
                       is_latency(what) ? kSample / 8
                       : is_lone        ? kLoneSample
                                        : kSample,
                       passes * bytes / (nominal_gbps(what, request) * 1e9)});
    // Each sample's destination is read, and then poisoned again.
    const bool by_cpu = request.backend == Source::cpu || what.test == Test::staging;
    const bool in_host_memory = what.op == Op::d2h || what.duplex || what.memory == Memory::pinned;
    check = std::max(check, 2 * bytes / (by_cpu ? 10e9 : in_host_memory && what.op != Op::h2d ? 25e9 : 1000e9));
  }
  const double samples = std::clamp(kSamplingBudget / (sample + check), kFewestSamples, kUsualSamples);
  return {.connecting_s = kSetUp,
          .warming_s = kWarmUps * sample,
          .sampling_s = samples * sample,
          .verifying_s = (1 + kWarmUps + samples) * check};
}

/// To make a communicator and connect it in its first operation. One rank took 0.3 s, and two to eight on one GPU 0.8.
/// The growth is a guess, for real links to set up and for NCCL's bootstrap, which goes round a ring of all members.
double nccl_connect_s(std::size_t members) {
  const auto ranks = static_cast<double>(members);
  return 0.3 + 0.5 * std::log2(ranks) + 0.002 * ranks;
}

/// The communicators that the ranks keep.
class Kept {
 public:
  explicit Kept(const Inventory& inventory) : layout_(inventory) {}

  /// The longest that a rank needs to get the round's; 0 if all have them.
  double open(const Round& round) {
    constexpr double kAbort = 0.8;
    double longest_s = 0;
    for (const Task& task : round.tasks) {
      if (task.what.engine != Engine::nccl) continue;
      auto& of_rank = kept_.try_emplace(layout_.kind_of_communicator(task), layout_.ranks()).first->second;
      const auto members = std::make_shared<const std::vector<int>>(layout_.communicator_of(task));
      if (members->empty()) continue;
      const auto& first = of_rank[members->front()];
      const auto has_it = [&](int rank) { return of_rank[rank] == first; };
      if (first && *first == *members && std::ranges::all_of(*members, has_it)) continue;
      longest_s = std::max(longest_s, (first ? kAbort : 0) + nccl_connect_s(members->size()));
      for (const int rank : *members) of_rank[rank] = members;
    }
    return longest_s;
  }

 private:
  Layout layout_;
  std::map<CommunicatorKind, std::vector<std::shared_ptr<const std::vector<int>>>> kept_;
};

}  // namespace

std::vector<RoundTime> estimate(const Inventory& inventory, const Request& request, const std::vector<Round>& rounds) {
  constexpr double kQueuePairs = 0.05;  // With registering the memory.
  std::vector<RoundTime> times;
  Kept communicators(inventory);
  for (const Round& round : rounds) {
    RoundTime& time = times.emplace_back(time_to_measure(round, request));
    const double opening_s = communicators.open(round);
    time.connected = opening_s > 0;
    time.connecting_s += opening_s;
    if (round.tasks.front().what.engine == Engine::verbs) time.connecting_s += kQueuePairs;
  }
  return times;
}

double estimated_start_up_s(const Inventory& inventory, const Request& request, bool launched) {
  // The driver serves a node's processes in turn.
  const double per_node =
      std::ceil(static_cast<double>(inventory.ranks.size()) / static_cast<double>(inventory.nodes.size()));
  const double allocating_s = (request.backend == Source::cpu ? 0.05 : 0.1) * per_node;
  return allocating_s + (launched ? 0 : 5 + 1.0 * per_node);
}

}  // namespace fabricvet::plan

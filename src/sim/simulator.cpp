#include "sim/simulator.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <utility>

#include "model/statistics.hpp"
#include "sim/inventory.hpp"
#include "sim/random.hpp"
#include "sim/traffic.hpp"

namespace fabricvet::sim {
namespace {

constexpr std::size_t kFewestSamples = 5;
constexpr std::size_t kMostSamples = 12;
constexpr double kShortestSampleSeconds = 0.005;  // Short operations are repeated to fill it.
constexpr double kRoundOverheadSeconds = 0.05;    // Barriers, set-up, warm-up and verification.
constexpr double kTimeoutSeconds = 60;
constexpr double kTrickleGbps = 1e-6;  // A transfer that hangs leaves its links to the others.

/// What becomes of a task, before noise.
struct Fate {
  double time_us = 0;
  Effect effect = Effect::none;
  int receiver = -1;
  std::size_t stream = 0;  ///< Tasks with the same stream get the same noise.
};

/// NCCL transfers inside a node or a rack are one grouped call on each rank, so none ends before the slowest.
void tie_nccl_transfers(const Cluster& cluster, const Round& round, std::vector<Fate>& fates) {
  const auto is_tied = [&](std::size_t i) {
    const Case& what = round.tasks[i].what;
    return (what.test == Test::p2p || what.test == Test::rack) && what.engine == Engine::nccl;
  };
  const auto group_of = [&](std::size_t i) {
    const int node = cluster.node_of(round.tasks[i].src);
    return round.tasks[i].what.test == Test::rack ? cluster.rack_of(node) : node;
  };
  std::map<int, std::size_t> slowest;
  for (std::size_t i = 0; i < fates.size(); ++i) {
    if (!is_tied(i)) continue;
    std::size_t& known = slowest.try_emplace(group_of(i), i).first->second;
    if (fates[i].time_us > fates[known].time_us) known = i;
  }
  for (std::size_t i = 0; i < fates.size(); ++i) {
    if (!is_tied(i)) continue;
    fates[i].stream = slowest.at(group_of(i));
    fates[i].time_us = fates[fates[i].stream].time_us;
  }
}

/// Fills in what NCCL would have logged for each row, too.
std::vector<Fate> fates_of(const Fabric& fabric, const Layout& layout, std::vector<Measurement>& rows) {
  std::vector<Fate> fates;
  std::vector<Flow> flows;
  std::vector<double> bytes;
  for (Measurement& row : rows) {
    const bool collective = row.task.what.test == Test::collective;
    const std::vector<int> members = collective ? layout.members(row.task) : std::vector<int>{};
    Traffic traffic = collective ? collective_traffic(fabric, members, row) : transfer_traffic(fabric, row);
    // Wrong bytes spread to every member of a collective, and the first to report them is the one recorded.
    fates.push_back(
        {traffic.startup_us, fabric.effect_on(traffic.flow), collective ? members.at(0) : row.task.dst, fates.size()});
    bytes.push_back(traffic.bytes);
    if (fates.back().effect == Effect::hang) traffic.flow.limit = kTrickleGbps;
    flows.push_back(std::move(traffic.flow));
  }
  const std::vector<double> gbps = fair_rates(flows, fabric.capacities());
  for (std::size_t i = 0; i < fates.size(); ++i) fates[i].time_us += bytes[i] / gbps[i] / 1e3;
  return fates;
}

std::vector<float> noisy_samples(double time_us, double noise, Random& random) {
  std::vector<double> samples;
  samples.reserve(kMostSamples);
  while (samples.size() < kFewestSamples || (samples.size() < kMostSamples && !is_settled(samples))) {
    samples.push_back(static_cast<float>(time_us * std::exp(std::clamp(noise * random.heavy_tailed(), -3.0, 3.0))));
  }
  std::vector<float> narrow(samples.size());
  std::transform(samples.begin(), samples.end(), narrow.begin(), [](double each) { return static_cast<float>(each); });
  return narrow;
}

void record_outcome(const Fabric& fabric, const Fate& fate, Random random, Measurement& row) {
  const Case& what = row.task.what;
  if (fate.effect == Effect::hang) {
    row.status = Status::timeout;
    row.reason = "no progress for 60 s";
    return;
  }
  row.samples_us = noisy_samples(fate.time_us, fabric.cluster().noise, random);
  derive_figures(row);
  row.sm_mhz = fabric.design().sm_mhz;
  row.mem_mhz = fabric.design().mem_mhz;
  row.throttle = 0;
  if (what.engine != Engine::nccl && what.op == Op::pingpong) row.p99_us = 1.3 * row.time_us * random.around_one(0.05);
  if (what.engine < Engine::mpi) {
    row.enqueue_us = (what.engine == Engine::nccl   ? 7
                      : what.route == Route::staged ? 6.5
                                                    : 2) *
                     random.around_one(0.05);
  }
  if (what.op != Op::launch && what.op != Op::pin && what.op != Op::unpin) row.wrong_bytes = 0;
  if (fate.effect == Effect::corrupt) {
    row.status = Status::corrupt;
    row.wrong_bytes = std::min<std::int64_t>(what.bytes, 1 + random.below(64));
    row.fault_rank = fate.receiver;
    row.reason = std::to_string(row.wrong_bytes) + " wrong bytes arrived";
  }
}

double seconds_spent(const Measurement& row) {
  if (row.status == Status::timeout) return kTimeoutSeconds;
  return static_cast<double>(row.samples_us.size()) * std::max(kShortestSampleSeconds, row.time_us / 1e6);
}

}  // namespace

Simulator::Simulator(const Cluster& cluster)
    : fabric_(cluster), inventory_(inventory_of(cluster)), layout_(inventory_) {}

std::vector<Measurement> Simulator::execute(const Round& round) {
  std::vector<Measurement> rows(round.tasks.size());
  for (std::size_t i = 0; i < rows.size(); ++i) rows[i].task = round.tasks[i];
  fabric_.begin_round(rounds_);
  std::vector<Fate> fates = fates_of(fabric_, layout_, rows);
  tie_nccl_transfers(fabric_.cluster(), round, fates);

  double longest = 0;
  for (std::size_t i = 0; i < rows.size(); ++i) {
    record_outcome(fabric_, fates[i], Random(fabric_.cluster().seed, Stream::samples, rounds_, fates[i].stream),
                   rows[i]);
    rows[i].elapsed_s = seconds_;
    longest = std::max(longest, seconds_spent(rows[i]));
  }
  ++rounds_;
  seconds_ += kRoundOverheadSeconds + longest;
  return rows;
}

void Simulator::inspect(Inventory& inventory) {
  // No fault shows in a counter: the judge has to find it from the figures.
  for (Rank& rank : inventory.ranks) {
    for (const auto& [name, counter] : kGpuCounters) (rank.*counter).after = (rank.*counter).before;
  }
  for (Nic& nic : inventory.nics) {
    for (const auto& [name, counter] : kPortCounters) (nic.*counter).after = (nic.*counter).before;
  }
}

}  // namespace fabricvet::sim

#include "campaign/soak.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "model/error.hpp"
#include "plan/soak.hpp"

namespace fabricvet::campaign {
namespace {

constexpr double kMostSoakRows = 1e6;
constexpr double kFewestBuckets = 8;
constexpr double kMostBuckets = 120;
constexpr double kShortestBucketSeconds = 2;  // The counters are read after each, and meanwhile the links idle.
constexpr std::size_t kMostBucketSamples = 32;
constexpr double kNcclMatchingSeconds = 30;  // New communicators cost about a second.

/// What the rounds of one series have in common.
Task series_key(Task task) {
  task.round = 0;
  return task;
}

/// One stretch of time. It has a row for each series in the run, from that series' first round in it.
class Bucket {
 public:
  void add(Run& run, const Measurement& row) {
    const auto [place, is_new] = entries_.try_emplace(series_key(row.task), Entry{run.measurements.size()});
    if (is_new) {
      run.plan.push_back(row.task);
      run.measurements.emplace_back(row).samples_us.clear();
    }
    Measurement& sum = run.measurements[place->second.row];
    if (!is_new) fold(sum, row);
    if (row.status == Status::ok && row.time_us > 0) add_sample(place->second, sum, row.time_us);
  }

 private:
  struct Entry {
    std::size_t row = 0;
    std::size_t rounds = 0;
    std::size_t stride = 1;  ///< Every so many rounds give a sample.
  };

  static void fold(Measurement& sum, const Measurement& row) {
    if (row.status == Status::skipped) return;  // It takes nothing away from the rounds that ran.
    if (sum.status == Status::skipped || row.status > sum.status) {
      sum.status = row.status;
      sum.reason = row.reason;
      sum.fault_rank = row.fault_rank;
    }
    const auto lower = [](std::int32_t a, std::int32_t b) { return a < 0 || b < 0 ? std::max(a, b) : std::min(a, b); };
    sum.sm_mhz = lower(sum.sm_mhz, row.sm_mhz);
    sum.mem_mhz = lower(sum.mem_mhz, row.mem_mhz);
    sum.clocks_moved = sum.clocks_moved || row.clocks_moved;
    if (row.throttle >= 0) sum.throttle = std::max<std::int64_t>(sum.throttle, 0) | row.throttle;
    if (row.wrong_bytes >= 0) sum.wrong_bytes = std::max<std::int64_t>(sum.wrong_bytes, 0) + row.wrong_bytes;
  }

  /// A full list is thinned by half, so that the samples always span the bucket evenly.
  static void add_sample(Entry& entry, Measurement& sum, double time_us) {
    if (entry.rounds++ % entry.stride != 0) return;
    std::vector<float>& samples = sum.samples_us;
    if (samples.size() == kMostBucketSamples) {
      for (std::size_t i = 0; i < kMostBucketSamples / 2; ++i) samples[i] = samples[2 * i];
      samples.resize(kMostBucketSamples / 2);
      entry.stride *= 2;
    }
    samples.push_back(static_cast<float>(time_us));
    derive_figures(sum);
  }

  std::map<Task, Entry> entries_;
};

/// Every error counter of the inventory at its latest value, always in the same order.
std::vector<CounterReading> counter_readings(const Inventory& inventory, double at_s) {
  std::vector<CounterReading> readings;
  const auto add = [&](int node, int gpu, const std::string& nic, const char* name, const Counter& counter) {
    readings.push_back({node, gpu, nic, name, at_s, counter.after >= 0 ? counter.after : counter.before});
  };
  for (const Rank& rank : inventory.ranks) {
    for (const auto& [name, counter] : kGpuCounters) add(rank.node, rank.gpu, "", name, rank.*counter);
  }
  for (const Nic& nic : inventory.nics) {
    for (const auto& [name, counter] : kPortCounters) add(nic.node, nic.gpu, nic.name, name, nic.*counter);
  }
  return readings;
}

void record_counters(Run& run, Executor& executor, double at_s) {
  const std::vector<CounterReading> before = counter_readings(run.inventory, at_s);
  executor.inspect(run.inventory);
  const std::vector<CounterReading> after = counter_readings(run.inventory, at_s);
  for (std::size_t i = 0; i < std::min(before.size(), after.size()); ++i) {
    if (before[i].value >= 0 && after[i].value != before[i].value) run.counter_history.push_back(after[i]);
  }
}

double bucket_seconds(const plan::SoakPlan& work, double soak_s) {
  std::set<Task> series;
  for (const Round& round : work.cycle()) {
    for (const Task& task : round.tasks) series.insert(series_key(task));
  }
  const double room = std::min(kMostSoakRows / static_cast<double>(series.size()), soak_s / kShortestBucketSeconds);
  return soak_s / std::clamp(std::floor(room), kFewestBuckets, kMostBuckets);
}

/// Scouting may find another speed the second time, and a series must keep its size.
void keep_net_size(const Run& run, plan::SoakPlan& work) {
  std::map<Engine, std::int64_t> earlier;
  for (const Task& task : run.plan) {
    if (task.what.test == Test::net && task.round >= 0) earlier[task.what.engine] = task.what.bytes;
  }
  for (Round& round : work.matchings) {
    for (Task& task : round.tasks) {
      if (earlier.contains(task.what.engine)) task.what.bytes = std::min(task.what.bytes, earlier[task.what.engine]);
    }
  }
}

}  // namespace

void soak(Run& run, const plan::Request& request, Conductor& conductor, Executor& executor,
          const std::function<void(const Progress&)>& report) {
  if (run.source == Source::simulated) {
    throw UsageError("a soak cannot be simulated: the model does not change with time. Choose another suite.");
  }
  if (std::isnan(run.soak_s)) run.soak_s = request.soak_s;
  run.complete = false;
  plan::SoakPlan work = plan::plan_soak(run.inventory, request);
  keep_net_size(run, work);
  const double bucket_s = bucket_seconds(work, run.soak_s);
  const double matching_s = std::min(kNcclMatchingSeconds, run.soak_s / 2 / static_cast<double>(work.matchings.size()));
  std::int32_t number = 0;
  for (const Task& task : run.plan) number = std::max(number, task.round + 1);

  const double began_s = conductor.seconds();
  double now_s = began_s;
  std::size_t done = 0;
  // However long the set-up took, every link is loaded once.
  const std::size_t fewest = number == 0 ? std::max(work.shifts.size(), work.matchings.size()) : 0;
  const auto has_more = [&] { return now_s < run.soak_s || done < fewest; };
  std::size_t matching = 0;
  double matched_s = began_s;
  bool stopped = false;
  while (has_more() && !stopped) {
    Bucket bucket;
    const double end_s = now_s < run.soak_s ? (std::floor(now_s / bucket_s) + 1) * bucket_s : HUGE_VAL;
    do {
      stopped = conductor.stop_requested();
      if (stopped) break;
      Round round = work.round(done, matching);
      for (Task& task : round.tasks) task.round = number;
      const double left_s = std::max(run.soak_s - now_s, 0.0);
      const double round_s = done == 0 ? 1 : std::max((now_s - began_s) / static_cast<double>(done), 1e-3);
      report({done, done + 1 + static_cast<std::size_t>(left_s / round_s), left_s, round.tasks.back().what});
      for (const Measurement& row : conductor.run(round)) bucket.add(run, row);
      ++number;
      ++done;
      now_s = run.duration_s = conductor.seconds();
      if (request.backend == Source::cpu || done < fewest || now_s - matched_s >= matching_s) {
        ++matching;
        matched_s = now_s;
      }
    } while (has_more() && now_s < end_s);
    record_counters(run, executor, now_s);
  }
  run.complete = !stopped;
}

}  // namespace fabricvet::campaign

#include "history/speeds.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <set>
#include <span>
#include <tuple>

#include "judge/history/debts.hpp"
#include "model/statistics.hpp"
#include "model/units.hpp"

namespace fabricvet::history {
namespace {

bool is_telling(const Case& what) {
  if (is_latency(what) || judge::needs_same_job(what) || what.route == Route::loopback) return false;
  return what.test == Test::collective ? what.op == Op::all_reduce : what.test != Test::staging;
}

/// Less is more telling.
auto obscurity_of(const Case& what) {
  const bool by_library = what.engine == Engine::nccl || what.engine == Engine::mpi;
  return std::tuple(what.duplex, std::max(what.load, Load::alone), what.route == Route::staged, what.numa >= 0,
                    by_library, what.initiator == Initiator::dst, what.engine, what.memory != Memory::device,
                    -what.bytes, what);
}

PartKind part_tested_by(const Run& run, const Task& task) {
  switch (task.what.test) {
    case Test::collective: return PartKind::node;
    case Test::net: return PartKind::nic;
    default: break;
  }
  if (run.source == Source::cpu) return PartKind::host;
  if (task.src == task.dst) return task.what.test == Test::host ? PartKind::pcie : PartKind::gpu;
  return run.inventory.ranks[task.src].nvlinks == 0 ? PartKind::pcie : PartKind::nvlink;
}

/// A gauge by the run's own indices: the test, the op, whether it is the source, and the rank or node and the port.
using GaugeKey = std::tuple<Test, Op, bool, End>;

struct Figures {
  const Task* example = nullptr;
  int partners = 0;  ///< In the plan. A retest adds others only where it has a doubt.
  std::map<End, std::pair<int, std::vector<double>>> by_partner;  ///< Those of the latest attempt.
};

Speed speed_of(const Run& run, const GaugeKey& key, const Figures& figures) {
  const auto& [test, op, is_source, end] = key;
  const Task& task = *figures.example;
  const Inventory& inventory = run.inventory;
  Speed speed{{.part = part_tested_by(run, task), .test = test, .way = std::string(name_of(op))}, task.what};
  for (const auto& [partner, values] : figures.by_partner) speed.gbps = std::fmax(speed.gbps, median(values.second));
  if (test == Test::collective) {
    speed.gauge.node = inventory.nodes[end.rank].name;
    speed.identity = judge::identity_of(inventory.nodes[end.rank]);
    return speed;
  }
  const Rank& rank = inventory.ranks[end.rank];
  speed.gauge.node = inventory.nodes[rank.node].name;
  speed.gauge.gpu = rank.gpu;
  speed.identity = judge::identity_of(rank);
  if (task.src != task.dst)
    speed.gauge.way = std::string(test == Test::rack ? "rack " : "") + (is_source ? "out" : "in");
  if (test != Test::net) return speed;
  const std::span of_node(std::ranges::lower_bound(inventory.nics, rank.node, {}, &Nic::node),
                          std::ranges::upper_bound(inventory.nics, rank.node, {}, &Nic::node));
  const auto own = std::ranges::find(of_node, rank.nic, &Nic::name);
  const Nic* nic = end.port >= 0 ? &inventory.nics[end.port] : own != of_node.end() ? &*own : nullptr;
  speed.identity = nic != nullptr ? judge::identity_of(*nic) : judge::Identity();
  if (end.port >= 0) speed.gauge.nic = nic->name;
  return speed;
}

}  // namespace

std::string name_of_gauge(const Gauge& gauge) {
  const std::string where = !gauge.nic.empty() ? " " + gauge.nic
                            : gauge.gpu >= 0   ? fmt::format(" GPU {}", gauge.gpu)
                                               : "";
  return fmt::format("{}{}{} {}", gauge.node, where,
                     gauge.part == PartKind::node ? "" : fmt::format(" {}", name_of(gauge.part)), gauge.way);
}

std::string name_of_case(const Case& what, bool in_soak) {
  return fmt::format("{}, {}{}", describe(what), format_size(what.bytes), in_soak ? ", in a soak" : "");
}

std::vector<Case> telling_cases(const Run& run) {
  if (run.share_gpu) return {};
  std::set<Case> distinct;
  const Case* last = nullptr;
  for (const Measurement& row : run.measurements) {
    const Task& task = row.task;
    if (row.status != Status::ok || task.attempt > 0 || (last != nullptr && *last == task.what)) continue;
    last = &task.what;
    if (is_telling(task.what)) distinct.insert(task.what);
  }
  std::vector<Case> cases(distinct.begin(), distinct.end());
  std::ranges::sort(cases, {}, obscurity_of);
  return cases;
}

std::vector<Speed> speeds_in(const Run& run, const std::vector<Case>& cases) {
  std::map<Case, int> preferences;
  for (const Case& what : cases) preferences.emplace(what, std::ssize(preferences));
  std::vector<std::vector<const Measurement*>> rows(cases.size());
  auto known = preferences.end();
  for (const Measurement& row : run.measurements) {
    if (known == preferences.end() || known->first != row.task.what) known = preferences.find(row.task.what);
    if (known != preferences.end() && row.status == Status::ok && figure_of(row) > 0)
      rows[known->second].push_back(&row);
  }
  std::map<GaugeKey, Figures> gauges;
  for (const std::vector<const Measurement*>& of_case : rows) {
    std::map<GaugeKey, Figures> more;
    for (const Measurement* row : of_case) {
      const Task& task = row->task;
      for (const bool source : {true, false}) {
        if (!source && task.src == task.dst) continue;
        const GaugeKey key{task.what.test, task.what.op, source, task.src < 0 ? End{task.group} : task.end(source)};
        // A port with one partner would be as slow as that one.
        const auto had = gauges.find(key);
        if (had != gauges.end() && (task.what.test != Test::net || had->second.partners > 1)) continue;
        Figures& figures = more.try_emplace(key, Figures{&task}).first->second;
        const auto [entry, is_new] = figures.by_partner.try_emplace(task.end(!source));
        figures.partners += is_new && task.attempt == 0 ? 1 : 0;
        auto& [attempt, values] = entry->second;
        if (task.attempt > attempt) values.clear();
        if (task.attempt >= attempt) values.push_back(figure_of(*row));
        attempt = std::max(attempt, task.attempt);
      }
    }
    for (auto& [key, figures] : more) {
      if (figures.partners > 1 || !gauges.contains(key)) gauges.insert_or_assign(key, std::move(figures));
    }
  }
  std::vector<Speed> speeds;
  speeds.reserve(gauges.size());
  for (const auto& [key, figures] : gauges) speeds.push_back(speed_of(run, key, figures));
  std::ranges::stable_sort(speeds, {}, &Speed::gauge);
  return speeds;
}

}  // namespace fabricvet::history

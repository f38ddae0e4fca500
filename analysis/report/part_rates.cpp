#include "report/part_rates.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <tuple>

#include "topology/machine.hpp"

namespace fabricvet::report {
namespace {

using topology::PartId;
using topology::PartType;

constexpr PartId kWholeCluster = -2;

/// The less, the more a figure of the case depends on one link alone. A host link's two ways are one case.
auto plainness_of(Case what) {
  if (what.op == Op::d2h) what.op = Op::h2d;
  return std::tuple(what.route == Route::loopback, what.duplex, what.load > Load::alone, what.route == Route::staged,
                    what.numa >= 0, what.engine != Engine::ce && what.engine != Engine::verbs, what.test, what.op,
                    what.engine, what.initiator, -what.bytes, what);
}

/// The parts that the row is a figure of, at one of its ends.
std::vector<PartId> parts_at(const topology::Machine& machine, const Measurement& row, bool source) {
  const Task& task = row.task;
  if (task.what.scope == Scope::node)
    return {machine.part_at(machine.layout().on_node(task.group).front(), PartType::node)};
  if (task.what.scope == Scope::world && task.first_node < 0 && machine.inventory().members.empty())
    return {kWholeCluster};
  if (task.what.test == Test::collective || task.what.test == Test::staging) return {};
  const End end = task.end(source);
  if (end.port >= 0) return {machine.part_of(machine.inventory().nics[end.port])};
  if (task.what.test == Test::net)
    return topology::went_by_network(row) ? machine.port_use(row, source).parts : std::vector<PartId>();
  if (const PartId process = machine.part_at(end.rank, PartType::process); process != topology::kNoPart)
    return {process};
  if (task.src == task.dst)
    return {machine.part_at(end.rank, task.what.test == Test::host ? PartType::host_link : PartType::gpu)};
  return {machine.over_nvlink(task) ? machine.part_at(end.rank, PartType::nvlinks) : topology::kNoPart};
}

/// The rows of one part in one case.
struct PartRows {
  Case what;
  /// By direction, then by ends: the latest attempt, and its lowest figure.
  std::map<bool, std::map<decltype(Task().ends()), std::pair<int, double>>> figures;
  std::array<int, 2> planned{};  ///< The partners before any retest, by direction.

  void add(const Measurement& row, bool outwards) {
    what = row.task.what;
    auto& [attempt, figure] = figures[outwards].try_emplace(row.task.ends(), -1, 0).first->second;
    if (attempt < 0 && row.task.attempt == 0) ++planned.at(outwards ? 1 : 0);
    if (row.task.attempt == attempt) figure = std::min(figure, figure_of(row));
    if (row.task.attempt > attempt) std::tie(attempt, figure) = std::pair(row.task.attempt, figure_of(row));
  }

  /// A port with one partner is as slow as that one.
  [[nodiscard]] auto standing() const {
    return std::pair(what.test == Test::net && std::ranges::min(planned) < 2, plainness_of(what));
  }

  [[nodiscard]] double rate() const {
    double worse = kUnknown;
    for (const auto& [outwards, partners] : figures) {
      double best = 0;
      for (const auto& [ends, latest] : partners) best = std::max(best, latest.second);
      worse = std::fmin(worse, best);
    }
    return worse;
  }
};

PartRate place_of_part(const topology::Machine& machine, PartId id) {
  if (id == kWholeCluster) return {PartKind::cluster};
  const topology::Part& part = machine.part(id);
  PartRate rate{machine.kind_of(id), machine.inventory().nodes.at(part.node).name};
  if (part.type != PartType::node && !part.ranks.empty()) rate.gpu = machine.rank(part.ranks.front()).gpu;
  for (const int nic : part.nics) rate.nic += (rate.nic.empty() ? "" : "+") + machine.inventory().nics[nic].name;
  return rate;
}

}  // namespace

std::vector<PartRate> part_rates(const Run& run) {
  if (run.share_gpu) return {};
  const topology::Machine machine(run);
  std::map<PartId, std::map<decltype(plainness_of({})), PartRows>> of_part;
  for (const Measurement& row : run.measurements) {
    const Case& what = row.task.what;
    if (row.status != Status::ok || is_latency(what) || what.load >= Load::congested || !(figure_of(row) > 0)) continue;
    for (const bool source : {true, false}) {
      for (const PartId id : parts_at(machine, row, source)) {
        if (id == topology::kNoPart) continue;
        auto& of_case = of_part[id];
        const auto order = plainness_of(what);
        // Only the network's cases can win by their partners.
        if (what.test != Test::net && !of_case.empty() && of_case.begin()->first < order) continue;
        of_case[order].add(row, what.test == Test::host ? what.op == Op::d2h : source);
      }
    }
  }
  std::vector<PartRate> rates;
  rates.reserve(of_part.size());
  for (const auto& [id, of_case] : of_part) {
    const PartRows& rows =
        std::ranges::min_element(of_case, {}, [](const auto& each) { return each.second.standing(); })->second;
    PartRate& rate = rates.emplace_back(place_of_part(machine, id));
    rate.what = rows.what;
    rate.gbps = rows.rate();
  }
  return rates;
}

}  // namespace fabricvet::report

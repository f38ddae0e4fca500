// What a pass says nothing of.

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <set>

#include "judge/coverage.hpp"
#include "judge/stages.hpp"
#include "model/hostlist.hpp"
#include "model/statistics.hpp"

namespace fabricvet::judge {
namespace {

using Phrases = std::vector<std::string>;

void add_tests(const RunIndex& index, Phrases& phrases) {
  const Run& run = index.run();
  std::set<Test> tests;
  std::map<std::string_view, int> skipped;
  bool in_blocks = false;
  for (const Measurement& row : run.measurements) {
    if (row.status != Status::skipped && row.task.what.route != Route::loopback) tests.insert(row.task.what.test);
    if (row.status == Status::skipped && !row.reason.starts_with(kNotTested)) ++skipped[row.reason];
    in_blocks = in_blocks || row.task.first_node >= 0;
  }
  if (run.source == Source::cpu) phrases.emplace_back("GPUs");
  if (run.share_gpu) phrases.emplace_back("any speed");
  for (const auto& [test, phrase] :
       {std::pair(Test::host, "host links"), std::pair(Test::p2p, "links between a node's GPUs"),
        std::pair(Test::net, "pairs of nodes"), std::pair(Test::collective, "collectives")}) {
    if (!tests.contains(test) && (run.source != Source::cpu || test >= Test::net)) phrases.emplace_back(phrase);
  }
  if (in_blocks) phrases.emplace_back("an alltoall of the whole job, which --op alltoall runs");
  if (skipped.empty()) return;
  const std::string_view reason = commonest(skipped);
  phrases.push_back(fmt::format("what was skipped ({}{})", skipped.size() > 1 ? "mostly: " : "", reason));
}

/// "mlx5_1, mlx5_2 and 4 more".
std::string some_of(const std::set<std::string>& names) {
  constexpr std::size_t kMostNames = 4;
  std::vector<std::string> sorted(names.begin(), names.end());
  std::sort(sorted.begin(), sorted.end(), natural_less);
  sorted.resize(std::min(sorted.size(), kMostNames));
  return fmt::format("{}{}", fmt::join(sorted, ", "),
                     names.size() > sorted.size() ? fmt::format(" and {} more", names.size() - sorted.size()) : "");
}

void add_ports(const RunIndex& index, Phrases& phrases) {
  const topology::Machine& machine = index.machine();
  const std::vector<Nic>& nics = index.inventory().nics;
  const bool names_ports = std::any_of(nics.begin(), nics.end(), [&](const Nic& nic) { return machine.is_used(nic); });
  std::map<std::string_view, std::set<std::string>> ports;
  for (const Nic& nic : nics) {
    if (!nic.rdma || machine.role_of(nic) == PortRole::nvswitch) continue;
    if (!machine.is_fabric(nic)) {
      ports["ports outside the fabric"].insert(nic.name);
    } else if (nic.state != "up") {
      ports["fabric ports that are down"].insert(nic.name);
    } else if (machine.is_tested(nic)) {
      if (nic.software) ports["any NIC's speed at software ports"].insert(nic.name);
      if (!machine.has_met_partner(nic)) ports["the cables of ports that had no partner to test with"].insert(nic.name);
    } else if (names_ports && !machine.is_used(nic)) {
      ports["ports that NCCL did not use"].insert(nic.name);
    } else if (names_ports && machine.part(machine.part_of(nic)).nics.size() > 1) {
      ports["the individual ports that NCCL used together"].insert(nic.name);
    }
  }
  for (const auto& [phrase, names] : ports) phrases.push_back(fmt::format("{} ({})", phrase, some_of(names)));
  if (index.layout().nodes() > 1 && machine.leaves().empty())
    phrases.emplace_back("switch uplinks, since no topology is known");
}

}  // namespace

std::vector<std::string> not_covered_by(const RunIndex& index) {
  Phrases phrases;
  add_tests(index, phrases);
  add_ports(index, phrases);
  const auto is_in_rack = [&](const Rank& rank) {
    const GpuSpec* spec = index.machine().spec(static_cast<int>(&rank - index.inventory().ranks.data()));
    return spec != nullptr && spec->mount == Mount::tray;
  };
  const auto crosses_rack = [](const Measurement& row) {
    return row.task.what.test == Test::rack && row.status != Status::skipped;
  };
  if (index.has_plan() && std::ranges::none_of(index.run().measurements, crosses_rack) &&
      (index.layout().racks() > 0 || std::ranges::any_of(index.inventory().ranks, is_in_rack)))
    phrases.emplace_back("NVLink between nodes");
  const Run& run = index.run();
  if (index.has_plan() && index.layout().nodes() == 1 && index.layout().ranks() > 1 && run.source != Source::cpu &&
      !run.share_gpu && run.baseline.name.empty() && run.retest_of.empty())
    phrases.emplace_back("a mild loss that all of the node's GPUs share");
  if (!index.is_soak()) phrases.emplace_back(kWithoutSoak);
  if (phrases.empty()) phrases.emplace_back("what the soak suite does not load");
  return phrases;
}

}  // namespace fabricvet::judge

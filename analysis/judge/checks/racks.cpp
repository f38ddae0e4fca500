// Racks whose nodes NVLink joins: what NVML says of their fabric, and whether the run tested it.

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <set>

#include "judge/checks/checks.hpp"
#include "model/hostlist.hpp"
#include "model/units.hpp"

namespace fabricvet::judge {
namespace {

constexpr const char* kFabricAction =
    "See Fabric in nvidia-smi -q, and the log of Fabric Manager, which in a rack runs on a switch tray; reset the GPU, "
    "then reseat its tray or board.";

bool is_tray(const RunIndex& index, int rank) {
  const GpuSpec* spec = index.machine().spec(rank);
  return spec != nullptr && spec->mount == Mount::tray;
}

std::string words_for(const std::vector<FabricTrouble>& troubles) {
  std::vector<std::string_view> texts;
  for (const FabricTrouble& trouble : troubles) texts.emplace_back(trouble.text);
  return fmt::format("{}", fmt::join(texts, "; "));
}

Severity gravity_of(const std::vector<FabricTrouble>& troubles) {
  return std::ranges::all_of(troubles, &FabricTrouble::passing) ? Severity::warn : Severity::fail;
}

/// What nearly all of a rack's GPUs show is one finding. Returns their troubles, in words.
std::string check_whole_rack(const RunIndex& index, int rack, std::vector<Finding>& findings) {
  const std::vector<int>& ranks = index.layout().in_rack(rack);
  Usual<int> links;
  std::map<std::string, std::vector<int>> by_trouble;
  for (const int rank : ranks) {
    links.count(0, index.rank(rank).nvlinks);
    by_trouble[words_for(troubles_of(index.rank(rank).domain))].push_back(rank);
  }
  Finding finding = rack_finding(index, rack, {.action = kRackAction});
  std::string common;
  for (const auto& [text, some] : by_trouble) {
    if (text.empty() || !is_nearly_all(some.size(), ranks.size())) continue;
    common = text;
    finding.severity = gravity_of(troubles_of(index.rank(some.front()).domain));
    finding.code = "nvlink-fabric";
    finding.summary = fmt::format("Rack {}: the driver reports trouble with its NVLink fabric.", finding.leaf);
    finding.evidence.push_back(fmt::format("For each of {}: {}.", counted(std::ssize(some), "GPU"), text));
  }
  if (is_tray(index, ranks.front()) && links.of(0) < index.machine().spec(ranks.front())->nvlinks) {
    finding.severity = Severity::fail;
    finding.code = "nvlink-down";
    finding.measured = links.of(0);
    finding.expected = index.machine().spec(ranks.front())->nvlinks;
    finding.unit = "links";
    finding.summary =
        fmt::format("Rack {}: its GPUs are missing NVLinks, as happens when a switch fails.", finding.leaf);
    finding.evidence.push_back(fmt::format("They have {} of {} up.", finding.measured, finding.expected));
  }
  if (!finding.code.empty()) findings.push_back(std::move(finding));
  return common;
}

void check_health(const RunIndex& index, std::vector<Finding>& findings) {
  std::vector<std::string> common;
  for (int rack = 0; rack < index.layout().racks(); ++rack) common.push_back(check_whole_rack(index, rack, findings));
  Finding model{.severity = Severity::fail,
                .code = "nvlink-fabric",
                .part = PartKind::nvlink,
                .summary = "the driver reports trouble with its NVLink fabric.",
                .action = kFabricAction};
  Sightings lasting(index, model);
  model.severity = Severity::warn;
  Sightings passing(index, model);
  for (int each = 0; each < index.layout().ranks(); ++each) {
    const Rank& rank = index.rank(each);
    const std::vector<FabricTrouble> troubles = troubles_of(rank.domain);
    const int rack = index.layout().rack_of(each);
    if (troubles.empty() || (rack >= 0 && common[rack] == words_for(troubles))) continue;
    (gravity_of(troubles) == Severity::fail ? lasting : passing)
        .add(rank.node, rank.gpu, fmt::format("GPU {}: {}.", rank.gpu, words_for(troubles)));
  }
  lasting.report(findings);
  passing.report(findings);
}

/// A rack may be partitioned by design, so a whole node that is apart only warns. One GPU of a node never is.
void check_cliques(const RunIndex& index, std::vector<Finding>& findings) {
  Finding model{.severity = Severity::fail,
                .code = "nvlink-clique",
                .part = PartKind::nvlink,
                .basis = Basis::peers,
                .summary = "outside its rack's NVLink clique, so it does not reach the rest by NVLink.",
                .action =
                    "Compare ClusterUUID and CliqueId in nvidia-smi -q with the other nodes'. Check the rack's "
                    "NVLink partitions, then reset the GPU."};
  Sightings gpus(index, model);
  model.severity = Severity::warn;
  Sightings nodes(index, model);
  const Layout& layout = index.layout();
  const auto enclosure_of = [](const Rank& rank) -> std::string_view {
    return rank.domain.chassis.empty() ? rank.domain.uuid : rank.domain.chassis;
  };
  std::map<std::string_view, std::set<int>> enclosed;
  for (const Rank& rank : index.inventory().ranks) enclosed[enclosure_of(rank)].insert(rank.node);
  const auto size_of = [&](int rack) { return rack < 0 ? 0 : layout.in_rack(rack).size(); };
  std::map<std::string_view, int> main_clique;  // By enclosure, as a rack of the layout.
  for (int each = 0; each < layout.ranks(); ++each) {
    int& largest = main_clique.try_emplace(enclosure_of(index.rank(each)), -1).first->second;
    if (size_of(layout.rack_of(each)) > size_of(largest)) largest = layout.rack_of(each);
  }
  // Racks that NVML puts in no chassis may each have a clique of one domain.
  const auto is_in_place = [&](int each) {
    const Rank& rank = index.rank(each);
    return layout.rack_of(each) >= 0 &&
           (rank.domain.chassis.empty() || layout.rack_of(each) == main_clique[enclosure_of(rank)]);
  };
  for (int each = 0; each < layout.ranks(); ++each) {
    const Rank& rank = index.rank(each);
    const NvlinkDomain& domain = rank.domain;
    if (is_in_place(each) || domain.state != FabricState::completed || domain.status > 0) continue;
    const std::string evidence =
        domain.uuid.empty() ? fmt::format("GPU {} is in no domain.", rank.gpu)
                            : fmt::format("GPU {} is in clique {} of domain {}.", rank.gpu, domain.clique, domain.uuid);
    if (std::ranges::any_of(layout.on_node(rank.node), is_in_place)) {
      gpus.add(rank.node, rank.gpu, evidence);
    } else if (is_tray(index, each) && !enclosure_of(rank).empty() && enclosed[enclosure_of(rank)].size() > 1) {
      nodes.add(rank.node, rank.gpu, evidence);
    }
  }
  gpus.report(findings);
  nodes.report(findings);
}

void check_imex(const RunIndex& index, std::vector<Finding>& findings) {
  Sightings lacking(
      index, {.severity = Severity::warn,
              .code = "imex",
              .part = PartKind::node,
              .summary = "its GPUs cannot share memory with other nodes, so NVLink to those nodes was not tested.",
              .action = "Every node needs the same channel in /dev/nvidia-caps-imex-channels, which the job may "
                        "open (Slurm: SwitchType=switch/nvidia_imex), and a running nvidia-imex that lists the "
                        "rack's nodes in /etc/nvidia-imex/nodes_config.cfg. Check with nvidia-imex-ctl -N."});
  for (const Rank& rank : index.inventory().ranks) {
    if (rank.domain.no_imex.empty()) continue;
    const std::string& channels = index.inventory().nodes[rank.node].imex_channels;
    lacking.add(rank.node, -1,
                fmt::format("There, {}. Its channels: {}.", rank.domain.no_imex, channels.empty() ? "none" : channels));
  }
  lacking.report(findings);
}

void check_mnnvl(const RunIndex& index, Verdict& verdict) {
  std::map<int, const Measurement*> over_network;
  for (const std::size_t place : index.current()) {
    const Measurement& row = index.row(place);
    if (row.transport.find("NET") == std::string::npos) continue;
    if (row.task.what.scope == Scope::rack) over_network[row.task.group] = &row;
    if (row.task.what.test == Test::rack) over_network[index.machine().rack_under(row.task)] = &row;
  }
  for (const auto& [rack, row] : over_network) {
    Finding cause = rack_finding(
        index, rack,
        {.severity = Severity::warn,
         .code = "nccl-no-mnnvl",
         .evidence = {fmt::format("{} went by {}.", describe(row->task.what), row->transport)},
         .action = "Use NCCL 2.25 or later, and check NCCL_CUMEM_ENABLE, NCCL_P2P_DISABLE and NCCL_P2P_LEVEL."});
    cause.summary = fmt::format("Rack {}: NCCL goes between its nodes by the network, not by NVLink.", cause.leaf);
    std::erase_if(verdict.findings, [&](const Finding& slow) {
      return slow.code == "slow-rack" && slow.nodes == cause.nodes && index.task(slow.row).what.engine == Engine::nccl;
    });
    verdict.findings.push_back(std::move(cause));
  }
  if (!over_network.empty()) verdict.gaps.emplace_back("NCCL did not use the NVLink between a rack's nodes");
}

/// The nodes with a GPU that NVLink joins to other nodes of the job, or may, and that moved nothing to or from them.
std::vector<std::string> untested_in_racks(const RunIndex& index, const std::vector<Finding>& findings) {
  const Layout& layout = index.layout();
  std::vector<bool> tested(layout.ranks());
  for (const Measurement& row : index.run().measurements) {
    if (row.task.what.test == Test::rack && row.task.what.engine != Engine::nccl && row.status != Status::skipped)
      tested[row.task.src] = tested[row.task.dst] = true;
  }
  std::set<std::string> names;
  for (int rank = 0; rank < layout.ranks(); ++rank) {
    const Rank& own = index.rank(rank);
    const bool wired_directly = own.nvlinks > 0 && !own.nvswitch;  // As the same GPUs are in a GB200 NVL4.
    const bool unknown = is_tray(index, rank) && !wired_directly && own.domain.uuid.empty() && layout.nodes() > 1;
    if ((layout.rack_of(rank) >= 0 || unknown) && !tested[rank] && own.fault.empty())
      names.insert(index.node_of(rank).name);
  }
  for (const Finding& finding : findings) {
    if (finding.code != "nvlink-clique") continue;
    names.insert(finding.nodes.begin(), finding.nodes.end());
    for (const Node& node : finding.nodes.empty() ? std::span(index.inventory().nodes) : std::span<const Node>())
      names.insert(node.name);
  }
  return {names.begin(), names.end()};
}

}  // namespace

Finding rack_finding(const RunIndex& index, int rack, Finding finding) {
  const std::vector<int>& ranks = index.layout().in_rack(rack);
  finding.part = PartKind::rack;
  finding.leaf = name_of_rack(index.inventory(), ranks);
  for (const int rank : ranks) finding.nodes.push_back(index.node_of(rank).name);
  finding.nodes.erase(std::unique(finding.nodes.begin(), finding.nodes.end()), finding.nodes.end());
  return finding;
}

void check_nvlink_fabric(const RunIndex& index, std::vector<Finding>& findings) {
  if (index.run().share_gpu) return;
  check_health(index, findings);
  check_cliques(index, findings);
}

void check_racks(const RunIndex& index, Verdict& verdict) {
  if (!index.has_plan()) return;
  check_imex(index, verdict.findings);
  check_mnnvl(index, verdict);
  if (!index.is_whole_acceptance() || !index.run().complete) return;
  std::vector<std::string> untested = untested_in_racks(index, verdict.findings);
  if (untested.empty()) return;
  verdict.gaps.push_back(
      fmt::format("NVLink to other nodes was not tested on {}{}", compress_hostlist(std::move(untested)),
                  index.layout().racks() == 0 ? ", where NVML shows no clique of several nodes" : ""));
}

}  // namespace fabricvet::judge

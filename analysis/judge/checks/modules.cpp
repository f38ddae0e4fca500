// GPU modules whose NVLinks cannot be seen, as in a log or a virtual machine. Their model says that they have some.

#include <fmt/format.h>

#include <algorithm>

#include "judge/checks/checks.hpp"
#include "model/units.hpp"

namespace fabricvet::judge {
namespace {

constexpr const char* kModuleAction =
    "Check nvidia-smi topo -m, nvidia-smi nvlink -s and Fabric Manager. Modules on PCIe carriers have no NVLink.";

void check_peer_access(const RunIndex& index, std::vector<Finding>& findings) {
  Sightings apart(index, {.severity = Severity::warn,
                          .code = "no-peer-access",
                          .part = PartKind::nvlink,
                          .summary = "GPUs that NVLink should join have no peer access.",
                          .action = kModuleAction});
  std::map<int, int> partners_lost;
  for (const PeerLink& link : index.inventory().links) partners_lost[link.from] += link.peer_access ? 0 : 1;
  for (const PeerLink& link : index.inventory().links) {
    // The end that has lost more partners is the cause.
    if (link.peer_access || !index.machine().presumes_nvlink(link.from, link.to) ||
        partners_lost[link.from] < partners_lost[link.to]) {
      continue;
    }
    const Rank& from = index.rank(link.from);
    apart.add(from.node, from.gpu, fmt::format("GPU {} cannot reach GPU {}.", from.gpu, index.rank(link.to).gpu));
  }
  apart.report(findings);
}

/// A mesh leaves some pairs to PCIe, but it is made of two groups in which all are joined: any three GPUs hold a link.
void check_meshes(const RunIndex& index, std::vector<Finding>& findings) {
  struct Measured {
    double best_gbps = 0;
    int pairs = 0;
  };
  std::map<int, Measured> on_node;
  for (const std::size_t place : index.current()) {
    const Task& task = index.task(place);
    if (task.what.test != Test::p2p || task.attempt > 0 || index.steadiness(place) != Steadiness::plain) continue;
    Measured& measured = on_node[index.layout().node_of(task.src)];
    measured.best_gbps = std::max(measured.best_gbps, index.row(place).gbps);
    ++measured.pairs;
  }
  Sightings unlinked(index, {.severity = Severity::warn,
                             .code = "slow-nvlink",
                             .part = PartKind::nvlink,
                             .unit = "GB/s",
                             .summary = "no pair is as fast as one NVLink.",
                             .action = kModuleAction});
  for (const auto& [node, measured] : on_node) {
    const auto gpus = std::ssize(index.layout().on_node(node));
    const Rank& first = index.rank(index.layout().on_node(node).front());
    const GpuSpec* spec = spec_of(first.model);
    if (spec == nullptr || spec->mount != Mount::mesh || first.nvlinks >= 0) continue;
    const double least = thresholds::kFloorWarn * spec->gbps_per_nvlink;
    if (gpus < 3 || measured.pairs < gpus * (gpus - 1) || measured.best_gbps >= least) continue;
    unlinked.add(node, -1, fmt::format("The fastest has {} GB/s.", format_figure(measured.best_gbps)),
                 measured.best_gbps, least);
  }
  unlinked.report(findings);
}

}  // namespace

void check_modules(const RunIndex& index, std::vector<Finding>& findings) {
  check_peer_access(index, findings);
  check_meshes(index, findings);
}

}  // namespace fabricvet::judge

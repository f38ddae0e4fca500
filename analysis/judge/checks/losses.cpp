// Ranks that dropped out of the run, or could never join it.

#include <fmt/format.h>

#include <algorithm>

#include "judge/checks/checks.hpp"

namespace fabricvet::judge {

void check_losses(const RunIndex& index, std::vector<Finding>& findings) {
  constexpr std::size_t kLossesShown = 3;
  std::map<int, Finding> on_node;
  for (const Loss& loss : index.run().losses) {
    const Rank& rank = index.rank(loss.rank);
    const std::string& node = index.node_of(loss.rank).name;
    const std::string who =
        fmt::format("{} ({} {})", loss.rank, index.run().source == Source::cpu ? "local rank" : "GPU", rank.gpu);
    const std::string when = loss.round < 0 ? "during set-up" : fmt::format("in round {}", loss.round);
    const Finding model{.severity = Severity::fail,
                        .code = "rank-lost",
                        .part = PartKind::node,
                        .nodes = {node},
                        .summary = fmt::format("{} lost rank {} {}.", node, who, when),
                        .action =
                            "Read the node's kernel log for Xid and out-of-memory messages, and check that it "
                            "is up and can be reached. Then test it again."};
    Finding& finding = on_node.try_emplace(rank.node, model).first->second;
    const auto place = std::lower_bound(finding.gpus.begin(), finding.gpus.end(), rank.gpu);
    if (place == finding.gpus.end() || *place != rank.gpu) finding.gpus.insert(place, rank.gpu);
    if (finding.evidence.size() < kLossesShown)
      finding.evidence.push_back(fmt::format("Rank {}, {}: {}", who, when, loss.reason));
  }
  for (auto& [node, finding] : on_node) findings.push_back(std::move(finding));
}

void check_unusable_gpus(const RunIndex& index, std::vector<Finding>& findings) {
  Sightings unusable(index,
                     {.severity = Severity::fail,
                      .code = "gpu-unusable",
                      .part = PartKind::gpu,
                      .summary = "the GPU cannot be used.",
                      .action = "Read the kernel log for Xid messages, and check with nvidia-smi that nothing "
                                "else holds the GPU and that Fabric Manager runs. Reset it, or reboot the node."});
  for (const Rank& rank : index.inventory().ranks) {
    if (rank.fault.empty()) continue;
    const std::string evidence = fmt::format("GPU {}: {}", rank.gpu, rank.fault);
    const auto told = std::find_if(findings.begin(), findings.end(), [&](const Finding& other) {
      if (other.nodes != std::vector{index.inventory().nodes[rank.node].name}) return false;
      return other.code == "gpu-missing" ||
             (other.code == "error" && std::count(other.gpus.begin(), other.gpus.end(), rank.gpu) > 0);
    });
    if (told == findings.end()) {
      unusable.add(rank.node, rank.gpu, evidence);
    } else {
      told->evidence.push_back(evidence);
    }
  }
  unusable.report(findings);
}

}  // namespace fabricvet::judge

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "judge/checks/checks.hpp"

namespace fabricvet::judge {
namespace {

constexpr std::size_t kMostLines = 3;

}  // namespace

void Sightings::add(int node, int gpu, const std::string& evidence, double measured, double expected) {
  const auto [place, is_new] = on_node_.try_emplace(node, model_);
  Finding& finding = place->second;
  if (is_new) {
    finding.nodes = {index_->inventory().nodes[node].name};
    finding.measured = measured;
    finding.expected = expected;
  }
  const bool new_gpu = gpu >= 0 && std::count(finding.gpus.begin(), finding.gpus.end(), gpu) == 0;
  if (new_gpu) finding.gpus.insert(std::upper_bound(finding.gpus.begin(), finding.gpus.end(), gpu), gpu);
  if (finding.evidence.size() < kMostLines && (new_gpu || gpu < 0) &&
      std::count(finding.evidence.begin(), finding.evidence.end(), evidence) == 0) {
    finding.evidence.push_back(evidence);
  }
}

void Sightings::add(const Nic& nic, const std::string& evidence, double measured, double expected) {
  add(nic.node, index_->machine().gpu_of(nic), evidence, measured, expected);
  Finding& finding = on_node_.at(nic.node);
  if (std::count(finding.nics.begin(), finding.nics.end(), nic.name) > 0) return;
  finding.nics.push_back(nic.name);
  if (finding.evidence.size() < kMostLines && finding.evidence.back() != evidence) finding.evidence.push_back(evidence);
}

void Sightings::report(std::vector<Finding>& findings) const {
  const int nodes = index_->layout().nodes();
  if (nodes > 1 && is_nearly_all(on_node_.size(), nodes)) {
    Finding finding = on_node_.begin()->second;
    finding.evidence = {fmt::format("For example on {}: {}", finding.nodes.front(), finding.evidence.front())};
    finding.part = PartKind::cluster;
    finding.nodes.clear();
    finding.gpus.clear();
    finding.nics.clear();
    finding.summary = fmt::format("On {} of {} nodes: {}", on_node_.size(), nodes, model_.summary);
    findings.push_back(std::move(finding));
    return;
  }
  for (const auto& [node, seen] : on_node_) {
    Finding& finding = findings.emplace_back(seen);
    const std::string gpus = seen.gpus.empty() ? "" : fmt::format(" GPU {}", fmt::join(seen.gpus, ","));
    const std::string nics = seen.nics.empty() ? "" : fmt::format(" ({})", fmt::join(seen.nics, ", "));
    finding.summary = fmt::format("{}{}{}: {}", seen.nodes.front(), gpus, nics, model_.summary);
  }
}

}  // namespace fabricvet::judge

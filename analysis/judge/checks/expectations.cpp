#include <fmt/format.h>

#include <set>

#include "judge/checks/checks.hpp"
#include "model/units.hpp"

namespace fabricvet::judge {

void check_expectations(const RunIndex& index, Verdict& verdict) {
  std::vector<Finding>& findings = verdict.findings;
  const Criteria& criteria = index.criteria();
  const Layout& layout = index.layout();
  const auto unmet = [&](PartKind part, const std::string& summary, const char* unit) {
    return Finding{.severity = Severity::fail,
                   .code = "unmet-expectation",
                   .part = part,
                   .basis = Basis::criteria,
                   .unit = unit,
                   .summary = summary,
                   .action = "Find what is missing or different, or correct the criteria's `expect`."};
  };
  if (criteria.nodes && *criteria.nodes != layout.nodes()) {
    Finding& finding = findings.emplace_back(unmet(
        PartKind::cluster,
        fmt::format("The job has {}, and the criteria expect {}.", counted(layout.nodes(), "node"), *criteria.nodes),
        "nodes"));
    finding.measured = layout.nodes();
    finding.expected = *criteria.nodes;
  }
  // Where a node has RDMA ports, those of the fabric are its NICs. Without any, all that are up count.
  std::vector<bool> has_rdma(layout.nodes());
  for (const Nic& nic : index.inventory().nics)
    has_rdma[nic.node] = has_rdma[nic.node] || (nic.rdma && index.machine().role_of(nic) != PortRole::nvswitch);
  std::vector<int> up(layout.nodes());
  Sightings rates(index, unmet(PartKind::nic, "a port has a lower rate than the criteria expect.", "Gb/s"));
  for (const Nic& nic : index.inventory().nics) {
    const bool of_fabric = index.machine().role_of(nic) == PortRole::fabric;
    if (nic.state != "up" || nic.rdma != has_rdma[nic.node] || (nic.rdma && !of_fabric)) continue;
    ++up[nic.node];
    if (of_fabric && criteria.nic_gbit && nic.rate_gbit < *criteria.nic_gbit) {
      rates.add(nic,
                nic.rate_gbit > 0 ? fmt::format("{} runs at {} Gb/s.", nic.name, nic.rate_gbit)
                                  : nic.name + " shows no rate.",
                nic.rate_gbit > 0 ? nic.rate_gbit : kUnknown, *criteria.nic_gbit);
    }
  }
  Sightings gpus(index, unmet(PartKind::node, "the number of GPUs is not what the criteria expect.", "GPUs"));
  Sightings nics(index, unmet(PartKind::node, "fewer NICs are up than the criteria expect.", "NICs"));
  Sightings models(index, unmet(PartKind::gpu, fmt::format("the GPU is no {}.", criteria.gpu_model), ""));
  for (int node = 0; node < layout.nodes(); ++node) {
    std::set<std::string> uuids;
    for (const int rank : layout.on_node(node)) uuids.insert(index.rank(rank).uuid);
    const int count = static_cast<int>(index.run().share_gpu ? uuids.size() : layout.on_node(node).size());
    if (criteria.gpus_per_node && count != *criteria.gpus_per_node)
      gpus.add(node, -1, fmt::format("The job has {} there.", count), count, *criteria.gpus_per_node);
    const int ports = criteria.nics_per_node.value_or(criteria.nic_gbit ? 1 : 0);
    if (index.has_plan() && up[node] < ports)
      nics.add(node, -1, fmt::format("{} of the fabric are up.", up[node]), up[node], ports);
  }
  // What a log does not show is neither met nor unmet.
  if (!index.has_plan() && (criteria.nics_per_node > 0 || criteria.nic_gbit))
    verdict.gaps.emplace_back("the logs do not show the NICs that the criteria expect");
  bool unnamed = false;
  for (const Rank& rank : index.inventory().ranks) {
    if (lowercase(rank.model).find(lowercase(criteria.gpu_model)) != std::string::npos) continue;
    if (!index.has_plan() && rank.model.empty()) {
      unnamed = true;
      continue;
    }
    models.add(rank.node, rank.gpu, fmt::format("GPU {} is '{}'.", rank.gpu, rank.model));
  }
  if (unnamed) verdict.gaps.emplace_back("the logs do not name every GPU's model, which the criteria expect");
  for (const Sightings* each : {&gpus, &nics, &rates, &models}) each->report(findings);
}

}  // namespace fabricvet::judge

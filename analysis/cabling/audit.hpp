#pragma once

// The fabric as it is cabled, against itself and against a plan. Pure.

#include <map>
#include <string>
#include <vector>

#include "cabling/fault.hpp"
#include "fabric/description.hpp"
#include "model/inventory.hpp"

namespace fabricvet::cabling {

struct Counts {
  std::int64_t switches = 0;
  std::int64_t cables = 0;  ///< Without the links to aggregation nodes, which lie inside switches.
  std::int64_t leaves = 0;
  std::int64_t spines = 0;
  std::int64_t cores = 0;
  std::int64_t nodes = 0;  ///< Those with a name.
  std::int64_t host_ports = 0;
  std::int64_t unnamed_ports = 0;
  std::int64_t aggregation_nodes = 0;
  std::int64_t blocks = 0;

  static void fields(auto& self, auto&& visit) {
    visit("switches", self.switches);
    visit("cables", self.cables);
    visit("leaves", self.leaves);
    visit("spines", self.spines);
    visit("cores", self.cores);
    visit("nodes", self.nodes);
    visit("host_ports", self.host_ports);
    visit("unnamed_ports", self.unnamed_ports);
    visit("aggregation_nodes", self.aggregation_nodes);
    visit("blocks", self.blocks);
  }
};

struct Audit {
  Verdict verdict;  ///< Its decision, findings, gaps and what is not covered.
  Faults faults;    ///< In the order of the findings.
  Counts counts;
  std::map<std::string, std::int64_t> rates;  ///< How many cables run at each.
  fabric::Format format = fabric::Format::ibnetdiscover;
};

/// The plan may be null. Throws UsageError for one that has no switch in common with the dump.
Audit audit(const fabric::Description& dump, const fabric::Description* plan);

/// For a run: the audit of its description, and the nodes that this lacks. None of the findings excludes a node. They
/// only warn where the description was written by hand, or they lie outside the job.
void check_cabling(const Inventory& inventory, std::vector<Finding>& findings);

}  // namespace fabricvet::cabling

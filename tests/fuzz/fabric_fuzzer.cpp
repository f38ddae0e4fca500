// A libFuzzer target for fabric descriptions, from bytes to findings. What follows a form feed is the plan.

#include <algorithm>
#include <cstdlib>
#include <iostream>

#include "cabling/audit.hpp"
#include "fabric/join.hpp"
#include "input/file.hpp"
#include "model/error.hpp"

namespace fabricvet::fabric {
namespace {

void insist(bool holds, std::string_view claim) {
  if (holds) return;
  std::cerr << "Not true: " << claim << '\n';
  std::abort();
}

Description checked_description(std::string_view bytes) {
  Description description = parse_description(input::plain_text(bytes, "file"), "file");
  for (const Cable& cable : description.cables) {
    insist(cable.line > 0 && cable.source == description.source(), "a cable has its line and its source");
    insist(!cable.a.is_switch() || cable.b.is_switch(), "a cable begins at its host");
    for (const CableEnd* end : {&cable.a, &cable.b}) {
      insist(!end->is_switch() || !end->device.empty(), "a switch has a name");
      insist(end->device.find_first_of("\x1b\n\r") == std::string::npos, "a name has no control character");
    }
  }
  return description;
}

void check_audit(const cabling::Audit& audit) {
  for (const cabling::Fault& fault : audit.faults) insist(!fault.work.empty(), "a fault has work");
  for (const Finding& finding : audit.verdict.findings)
    insist(!finding.evidence.empty() && !lies_in_nodes(finding), "a finding has evidence, and excludes no node");
}

void audit_bytes(std::string_view bytes) {
  const std::size_t mark = std::min(bytes.find('\f'), bytes.size());
  try {
    const Description dump = checked_description(bytes.substr(0, mark));
    check_audit(cabling::audit(dump, nullptr));
    Inventory job{.nodes = {{.name = "node01"}, {.name = "node02"}},
                  .nics = {{.name = "mlx5_0", .guid = "0000:0000:0000:0a10"}, {.node = 1, .name = "mlx5_1"}}};
    join(dump, job);
    std::vector<Finding> findings;
    cabling::check_cabling(job, findings);
    const Description plan = mark == bytes.size() ? dump : checked_description(bytes.substr(mark + 1));
    check_audit(cabling::audit(dump, &plan));
  } catch (const UsageError& refusal) {
    insist(*refusal.what() != '\0', "a refusal has a reason");
  }
}

}  // namespace
}  // namespace fabricvet::fabric

extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
  fabricvet::fabric::audit_bytes(std::string_view(data, size));
  return 0;
}

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <map>

#include "cabling/rules.hpp"
#include "fabric/identity.hpp"

namespace fabricvet::cabling {

std::vector<bool> check_conflicts(Cables plan, Faults& faults) {
  constexpr std::size_t kMostNamed = 4;
  struct Use {
    std::size_t cable;
    const CableEnd* here;
    const CableEnd* there;
  };
  std::map<std::string, std::vector<Use>> uses;
  for (std::size_t i = 0; i < plan.size(); ++i) {
    const Cable& cable = plan[i];
    if (!cable.a.port.empty()) uses[fabric::end_key(cable.a)].push_back({i, &cable.a, &cable.b});
    if (!cable.b.port.empty()) uses[fabric::end_key(cable.b)].push_back({i, &cable.b, &cable.a});
  }
  std::vector<bool> in_conflict(plan.size());
  for (const auto& [port, cables] : uses) {
    if (cables.size() == 1) continue;
    Fault fault{
        .code = Code::plan_conflict, .basis = Basis::criteria, .subject = fabric::name_of_end(*cables.front().here)};
    std::vector<std::string> peers;
    for (const Use& use : cables) {
      in_conflict[use.cable] = true;
      fault.work.push_back({.at = *use.here, .wanted = *use.there});
      if (peers.size() < kMostNamed)
        peers.push_back(fmt::format("{} (line {})", fabric::name_of_end(*use.there), plan[use.cable].line));
    }
    if (cables.size() > kMostNamed) peers.push_back(fmt::format("{} more", cables.size() - kMostNamed));
    fault.text = fmt::format("goes to {}.", fmt::join(peers, " and to "));
    faults.push_back(std::move(fault));
  }
  return in_conflict;
}

}  // namespace fabricvet::cabling

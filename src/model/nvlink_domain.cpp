#include "model/nvlink_domain.hpp"

#include <fmt/format.h>

namespace fabricvet {
namespace {

/// Two bits of NVML's mask: 0 is unsupported, 1 true and 2 false.
struct HealthField {
  unsigned shift;
  unsigned bad;
  const char* text;
  bool passing;
};

constexpr std::array kHealthFields{HealthField{0, 1, "its bandwidth is degraded", false},
                                   HealthField{2, 1, "a route is being recovered", true},
                                   HealthField{4, 1, "a route is unhealthy", false},
                                   HealthField{6, 1, "it is recovering from an access timeout", true},
                                   HealthField{12, 2, "it has been given no partition", false}};

/// The values of bits 8 to 11, from 2 on.
constexpr auto kMisconfigurations =
    words("wrong system GUID", "wrong chassis serial number", "no partition", "too few NVLinks",
          "incompatible GPU firmware", "invalid location", "invalid GPU state");

}  // namespace

std::vector<FabricTrouble> troubles_of(const NvlinkDomain& domain) {
  if (domain.state == FabricState::unsupported) return {};
  if (domain.state == FabricState::not_started) return {{"it has not begun to register with the fabric"}};
  if (domain.state == FabricState::in_progress) return {{"it has not finished registering with the fabric"}};
  std::vector<FabricTrouble> troubles;
  if (domain.status > 0) troubles.push_back({fmt::format("its registration failed with NVML error {}", domain.status)});
  const std::uint64_t mask = domain.health_mask < 0 ? 0 : domain.health_mask;
  for (const HealthField& field : kHealthFields) {
    if ((mask >> field.shift & 3U) == field.bad) troubles.push_back({field.text, field.passing});
  }
  if (const std::uint64_t code = mask >> 8U & 15U; code > 1) {
    troubles.push_back({code - 2 < kMisconfigurations.size()
                            ? fmt::format("it is misconfigured ({})", kMisconfigurations.at(code - 2))
                            : fmt::format("it is misconfigured (code {})", code)});
  }
  // The summary may rest on fields that are newer than this list.
  if (troubles.empty() && domain.health_summary == 2) troubles.push_back({"the driver calls it unhealthy"});
  if (troubles.empty() && domain.health_summary == 3) troubles.push_back({"its capacity is limited"});
  return troubles;
}

}  // namespace fabricvet

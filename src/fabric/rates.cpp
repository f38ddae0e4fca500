#include "fabric/rates.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

namespace fabricvet::fabric {
namespace {

struct LaneSpeed {
  std::string_view name;
  std::string_view signalling;  ///< As iblinkinfo prints it.
  std::string_view nominal;     ///< As ibdiagnet does.
  double gbit;
  double for_data = 1;
};

constexpr std::array<LaneSpeed, 9> kLaneSpeeds{{{"SDR", "2.5", "2.5", 2.5, 0.8},
                                                {"DDR", "5.0", "5", 5, 0.8},
                                                {"QDR", "10.0", "10", 10, 0.8},
                                                {"FDR10", "10.3125", "FDR10", 10},
                                                {"FDR", "14.0625", "14", 14},
                                                {"EDR", "25.78125", "25", 25},
                                                {"HDR", "53.125", "50", 50},
                                                {"NDR", "106.25", "100", 100},
                                                {"XDR", "212.5", "200", 200}}};

const LaneSpeed* find_speed(std::string_view lane) {
  const auto* found = std::find_if(kLaneSpeeds.begin(), kLaneSpeeds.end(), [&](const LaneSpeed& speed) {
    return lane == speed.name || lane == speed.signalling || lane == speed.nominal;
  });
  return found == kLaneSpeeds.end() ? nullptr : found;
}

}  // namespace

bool set_rate(Cable& cable, int width, std::string_view lane) {
  constexpr int kMostLanes = 12;
  const LaneSpeed* speed = find_speed(lane);
  if (speed == nullptr || width < 1 || width > kMostLanes) return false;
  cable.width = width;
  cable.speed = speed->name;
  cable.rate_gbit = static_cast<int>(width * speed->gbit);
  return true;
}

double data_rate(const Cable& cable) {
  const LaneSpeed* speed = find_speed(cable.speed);
  return speed == nullptr ? cable.rate_gbit : cable.width * speed->gbit * speed->for_data;
}

std::string name_of_rate(const Cable& cable) {
  if (cable.speed.empty()) return fmt::format("{} Gb/s", cable.rate_gbit);
  return fmt::format("{}x{} ({} Gb/s)", cable.width, cable.speed, cable.rate_gbit);
}

}  // namespace fabricvet::fabric

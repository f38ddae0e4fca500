#include <fmt/chrono.h>
#include <fmt/format.h>

#include <cmath>
#include <cstdlib>
#include <ctime>
#include <iomanip>
#include <sstream>

#include "judge/checks/checks.hpp"
#include "model/units.hpp"

namespace fabricvet::judge {

std::string name_of_moment(const Run& run, double at_s) {
  std::string text = format_seconds(std::fmax(at_s, 0)) + " into the run";
  auto started = run.provenance.find("measuring_since");
  if (started == run.provenance.end()) started = run.provenance.find("started");
  if (const auto before = run.provenance.find("measured_before_s"); before != run.provenance.end()) {
    at_s -= std::strtod(before->second.c_str(), nullptr);
    if (at_s < 0) return text;
  }
  constexpr double kLatest = 1e9;
  if (started == run.provenance.end() || !(std::abs(at_s) < kLatest)) return text;
  std::tm parts{};
  std::istringstream in(started->second);
  if (!(in >> std::get_time(&parts, "%Y-%m-%dT%H:%M:%S"))) return text;
  const std::time_t then = timegm(&parts) + std::llround(at_s);
  gmtime_r(&then, &parts);
  return fmt::format("{} ({:%Y-%m-%d %H:%M:%S} UTC)", text, parts);
}

}  // namespace fabricvet::judge

#include "import/common/processes.hpp"

#include <algorithm>
#include <map>

#include "model/units.hpp"

namespace fabricvet::import {
namespace {

/// Less than any tolerance of one timing.
constexpr double kSameFigure = 0.05;

/// Whether it makes no difference which table was whose. Small sizes are too unsteady to say.
bool tables_agree(const Transcript& mixed) {
  const auto is_fault = [](const LogEvent& event) { return event.kind != EventKind::remark; };
  if (std::any_of(mixed.events.begin(), mixed.events.end(), is_fault)) return false;
  std::map<Case, double> first;
  for (const Figure& figure : mixed.figures) {
    const double ratio = figure.time_us / first.try_emplace(figure.what, figure.time_us).first->second;
    const double allowed = figure.what.bytes >= 16 * kMiB ? 1 + kSameFigure : 1 + 10 * kSameFigure;
    if (figure.wrong_bytes > 0 || std::max(ratio, 1 / ratio) > allowed) return false;
  }
  return true;
}

}  // namespace

std::vector<Transcript> part_processes(Transcript mixed) {
  const bool agree = tables_agree(mixed);
  std::map<std::string_view, std::vector<Device>> on_host;
  for (const Device& device : mixed.devices) on_host[device.host].push_back(device);
  std::vector<Device> one_of_each;
  for (const auto& [host, devices] : on_host) one_of_each.push_back(devices.front());
  std::vector<Transcript> runs;
  runs.reserve(mixed.processes.size());
  for (const std::string& host : mixed.processes) {
    runs.push_back({.tool = mixed.tool,
                    .version = mixed.version,
                    .line = mixed.line,
                    .host = mixed.host,
                    .settings = mixed.settings});
    runs.back().devices = agree ? on_host[host] : runs.size() == 1 ? mixed.devices : one_of_each;
    if (!agree) runs.back().unplaced = static_cast<std::int32_t>(runs.size());
  }
  std::map<Case, std::size_t> seen;
  for (; !mixed.figures.empty(); mixed.figures.pop_front())
    runs[seen[mixed.figures.front().what]++ % runs.size()].figures.push_back(mixed.figures.front());
  runs.front().events = std::move(mixed.events);
  runs.front().events.push_back({.line = mixed.line,
                                 .text = agree ? "The log does not say which host printed which table. They agree, so "
                                                 "they were assigned to the hosts in order."
                                               : "The log does not say which host printed which table. They differ, so "
                                                 "each was assigned to all the hosts."});
  return runs;
}

}  // namespace fabricvet::import

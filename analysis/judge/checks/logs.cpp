// What only the logs of other tools can show: runs that died, copies that all but stood still, and moving clocks.

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <set>
#include <tuple>

#include "judge/checks/checks.hpp"
#include "judge/reading.hpp"
#include "model/hostlist.hpp"
#include "model/statistics.hpp"
#include "model/units.hpp"

namespace fabricvet::judge {
namespace {

constexpr std::size_t kEventsInFinding = 8;

/// Whether a row of each log already tells of wrong data.
std::vector<bool> logs_with_wrong_rows(const Run& run) {
  std::vector<bool> wrong(run.logs.size());
  for (const Measurement& row : run.measurements) {
    if (row.wrong_bytes > 0) wrong[row.task.round] = true;
  }
  return wrong;
}

Finding finding_for_event(EventKind kind, const Log& log, const RunIndex& index) {
  Finding finding{.part = log.node < 0 ? PartKind::cluster : PartKind::node};
  finding.nodes = nodes_of_log(index.inventory(), log);
  const std::string subject = fmt::format("{} on {}", name_of(log.tool), compress_hostlist(finding.nodes));
  if (kind == EventKind::wrong_data) {
    finding.severity = Severity::fail;
    finding.code = "wrong-data";
    finding.summary = subject + " found wrong data.";
    finding.action =
        "Keep it out of service until the cause is found. Use 'fabricvet run' there to find the faulty part.";
  } else if (kind == EventKind::died) {
    finding.severity = Severity::warn;
    finding.code = "run-died";
    finding.summary = subject + " did not finish.";
    finding.action = "Fix the cause, or get the whole log, and import it again.";
  } else {
    finding.severity = Severity::warn;
    finding.code = "log-unread";
    finding.summary = fmt::format("A part of the log of {} could not be read.", subject);
    finding.action = "Import the log as the tool wrote it, or take those lines out.";
  }
  return finding;
}

void check_events(const RunIndex& index, Verdict& verdict) {
  const Run& run = index.run();
  const std::vector<bool> told = logs_with_wrong_rows(run);
  std::map<std::tuple<EventKind, Tool, int, int>, Finding> findings;
  std::map<EventKind, std::set<int>> logs;
  Finding remarks{.code = "log-remark", .summary = "Notes on how the logs were read. These are not faults."};
  std::set<std::string_view> remarked;
  for (const LogEvent& event : run.log_events) {
    const Log& log = run.logs[event.log];
    logs[event.kind].insert(event.log);
    if (event.kind == EventKind::wrong_data && told[event.log]) continue;
    if (event.kind == EventKind::remark && !remarked.insert(event.text).second) continue;
    Finding* finding = &remarks;
    if (event.kind != EventKind::remark) {
      const auto [place, is_new] = findings.try_emplace({event.kind, log.tool, log.node, log.group});
      if (is_new) place->second = finding_for_event(event.kind, log, index);
      finding = &place->second;
      finding->logs.insert(event.log);
    }
    if (finding->evidence.size() < kEventsInFinding)
      finding->evidence.push_back(fmt::format("{}, line {}: {}", log.file, event.line, event.text));
  }
  for (auto& [key, finding] : findings) verdict.findings.push_back(std::move(finding));
  if (!remarks.evidence.empty()) verdict.findings.push_back(std::move(remarks));
  if (const auto count = std::ssize(logs[EventKind::died]); count > 0)
    verdict.gaps.push_back(fmt::format("{} died", counted(count, "run")));
  if (const auto count = std::ssize(logs[EventKind::unread]); count > 0)
    verdict.gaps.push_back(fmt::format("a part of {} could not be read", counted(count, "run")));
}

/// A large copy printed as 0.00 has no figure that a ratio could be taken of. Broken peer access also shows as
/// milliseconds for a copy of a few bytes.
void check_standstills(const RunIndex& index, std::vector<Finding>& findings) {
  Sightings still(index, {.severity = Severity::fail,
                          .code = "standstill",
                          .part = PartKind::node,
                          .summary = "copies make almost no progress.",
                          .action = "Turn off ACS and IOMMU translation for the GPUs' bridges, and read the kernel log "
                                    "for DMAR, AMD-Vi and Xid messages."});
  // Between nodes, the pairs that work tell which end is dead.
  const bool some_pair_works = std::ranges::any_of(
      index.run().measurements, [](const Measurement& row) { return row.task.what.test == Test::net && row.gbps > 0; });
  for (const Measurement& row : index.run().measurements) {
    const Case& what = row.task.what;
    const bool no_rate =
        row.gbps == 0 && (what.test == Test::net ? !some_pair_works : what.bytes < 0 || what.bytes >= kMiB);
    const bool no_answer = is_latency(what) && what.route == Route::direct && row.time_us > thresholds::kStandstillUs;
    if (row.task.src < 0 || !(no_rate || no_answer)) continue;
    const Rank& from = index.rank(row.task.src);
    still.add(from.node, from.gpu,
              fmt::format("{}, {}: {}.", describe(what), index.machine().name_of_ends(row.task),
                          no_rate ? "0.00 GB/s" : format_figure(row.time_us) + " us"));
  }
  still.report(findings);
}

/// OSU prints no footer, so only the other runs show that a sweep has hung or was cut.
void check_short_sweeps(const RunIndex& index, Verdict& verdict) {
  std::map<Case, std::map<int, std::int64_t>> largest;  // By test and log.
  for (const Measurement& row : index.run().measurements) {
    if (row.task.what.tool != Tool::osu) continue;
    Case test = row.task.what;
    test.bytes = 0;
    std::int64_t& bytes = largest[test][row.task.round];
    bytes = std::max(bytes, row.task.what.bytes);
  }
  for (const auto& [test, logs] : largest) {
    std::map<std::int64_t, int> counts;
    for (const auto& [log, bytes] : logs) ++counts[bytes];
    const std::int64_t usual = commonest(counts);
    std::vector<int> cut;
    for (const auto& [log, bytes] : logs) {
      if (bytes < usual && 2 * counts[usual] > std::ssize(logs)) cut.push_back(log);
    }
    if (!cut.empty())
      verdict.gaps.push_back(fmt::format("{} ended at a smaller size than most, as in {}",
                                         counted(std::ssize(cut), "sweep"), index.run().logs.at(cut.front()).file));
  }
}

/// The lowest and highest rate of a copy inside one GPU, by log and rank, where they are too far apart for one clock.
std::map<std::pair<int, int>, std::pair<double, double>> moved_local_copies(const RunIndex& index) {
  std::map<std::pair<int, int>, std::pair<double, double>> ranges;
  for (const std::size_t place : index.current()) {
    const Measurement& row = index.row(place);
    const Case& what = row.task.what;
    if (index.is_sampled(place) || what.test != Test::local || what.duplex) continue;
    auto& [low, high] = ranges.try_emplace({row.task.round, row.task.src}, row.gbps, row.gbps).first->second;
    low = std::min(low, row.gbps);
    high = std::max(high, row.gbps);
  }
  std::erase_if(ranges,
                [](const auto& each) { return each.second.first >= (1 - thresholds::kAlike) * each.second.second; });
  return ranges;
}

}  // namespace

std::vector<std::string> nodes_of_log(const Inventory& inventory, const Log& log) {
  return log.node < 0 ? nodes_of_world(inventory, log.group) : std::vector{inventory.nodes[log.node].name};
}

void check_logs(const RunIndex& index, Verdict& verdict) {
  if (index.run().logs.empty()) return;
  check_events(index, verdict);
  check_standstills(index, verdict.findings);
  check_short_sweeps(index, verdict);
}

void put_down_to_clocks(const RunIndex& index, const std::vector<Readings*>& bases, std::vector<Finding>& findings) {
  const auto moved = moved_local_copies(index);
  if (moved.empty()) return;
  std::map<int, int> moved_in_log;
  for (const auto& [key, range] : moved) ++moved_in_log[key.first];
  std::set<int> scattered;
  for (Readings* readings : bases) {
    for (Reading& reading : *readings) {
      const Task& task = index.task(reading.row);
      if (!reading.falls_short() || reading.ratio < 1 - thresholds::kMostLostToClocks ||
          !moved_in_log.contains(task.round))
        continue;
      // Two GPUs show that the whole machine's clocks were free to move.
      if (moved_in_log[task.round] < 2 && !moved.contains({task.round, task.src}) &&
          !moved.contains({task.round, task.dst})) {
        continue;
      }
      reading.warn_below = reading.fail_below = 0;
      scattered.insert(task.round);
    }
  }
  Sightings unsteady(index, {.severity = Severity::warn,
                             .code = "clocks-unsteady",
                             .part = PartKind::gpu,
                             .basis = Basis::peers,
                             .unit = "GB/s",
                             .summary = "clocks changed during the test, which can make its figures uneven.",
                             .action = "Lock the clocks (nvidia-smi -lgc) and repeat it, or use 'fabricvet run', which "
                                       "warms up first. Suspect a link only if the unevenness stays."});
  for (const auto& [key, range] : moved) {
    if (!scattered.contains(key.first) && moved_in_log[key.first] < 2) continue;
    const Rank& rank = index.rank(key.second);
    unsteady.add(rank.node, rank.gpu,
                 fmt::format("The same copy inside GPU {} gave {} GB/s in one table and {} in another.", rank.gpu,
                             format_figure(range.first), format_figure(range.second)),
                 range.first, range.second);
  }
  unsteady.report(findings);
}

}  // namespace fabricvet::judge

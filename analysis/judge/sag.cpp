// A soak against its own beginning.

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numbers>
#include <optional>

#include "judge/accusation.hpp"
#include "judge/rules.hpp"
#include "model/statistics.hpp"
#include "model/units.hpp"

namespace fabricvet::judge {
namespace {

/// The last quarter of a series against its first. Of two middle values the kinder one counts, so that no single bucket
/// makes a sag.
std::optional<Reading> sag_of(const std::vector<std::size_t>& rows, const Docket& docket) {
  const std::ptrdiff_t quarter = std::ssize(rows) / 4;
  const Task& task = docket.task(rows.front());
  const bool crowded = docket.crowded(docket.layout().node_of(std::max(task.src, 0)));
  if (quarter < 2 || is_latency(task.what) || (crowded && task.what.test != Test::net)) return std::nullopt;
  const auto rate = [&](std::size_t row) { return figure_of(docket.row(row)); };
  const auto sorted = [&](auto first) {
    std::vector<std::size_t> part(first, first + quarter);
    std::sort(part.begin(), part.end(), [&](std::size_t a, std::size_t b) { return rate(a) < rate(b); });
    return part;
  };
  const std::size_t early = sorted(rows.begin())[(quarter - 1) / 2];
  const std::size_t late = sorted(rows.end() - quarter)[quarter / 2];

  // From neighbours' differences, which a trend or a step leaves as they are.
  std::vector<double> steps;
  for (std::size_t i = 1; i < rows.size(); ++i) steps.push_back(std::abs(std::log(rate(rows[i]) / rate(rows[i - 1]))));
  constexpr double kMedianToDeviation = 1.4826 / std::numbers::sqrt2;
  const double noise = kMedianToDeviation * median(std::move(steps));
  // What the CPU drives also drifts with whatever else the machine does.
  const double slack = crowded ? 4 : docket.run().source == Source::cpu ? 2 : 1;
  return Reading{.row = late,
                 .measured = rate(late),
                 .expected = rate(early),
                 .ratio = rate(late) / rate(early),
                 .warn_below = std::min(1 - slack * docket.criteria().warn, std::exp(-4 * noise)),
                 .fail_below = std::min(1 - slack * docket.criteria().fail, std::exp(-6 * noise))};
}

}  // namespace

void check_sag(const Docket& docket, std::vector<Finding>& findings) {
  std::vector<Reading> readings;
  for (const std::vector<std::size_t>& rows : docket.series()) {
    if (const std::optional<Reading> reading = sag_of(rows, docket)) readings.push_back(*reading);
  }
  Blame blame(docket);
  blame.add(readings, Basis::baseline);
  std::optional<std::size_t> of_cluster;
  for (const Accusation& accusation : blame.result()) {
    Finding finding = finding_for(accusation, docket);
    finding.code = "sag";
    finding.summary =
        fmt::format("{} sags: {} GB/s in the last quarter of the soak, after {} GB/s in the first.",
                    subject_of(accusation, docket), format_figure(finding.measured), format_figure(finding.expected));
    finding.action = "Check cooling and power under load first. " + finding.action;
    if (finding.part == PartKind::cluster && of_cluster) {
      Finding& first = findings[*of_cluster];
      first.severity = std::max(first.severity, finding.severity);
      first.evidence.push_back(finding.summary);
      continue;
    }
    if (finding.part == PartKind::cluster) of_cluster = findings.size();
    findings.push_back(std::move(finding));
  }
}

}  // namespace fabricvet::judge

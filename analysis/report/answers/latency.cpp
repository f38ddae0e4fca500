#include <array>
#include <cmath>

#include "report/answers/answers.hpp"
#include "report/answers/lookup.hpp"

namespace fabricvet::report {
namespace {

constexpr double kSameLatency = 0.05;

struct LatencyPath {
  std::string_view name;
  Op op;
  Route route;
  Memory memory;
};

constexpr std::array kLatencyPaths{LatencyPath{"local", Op::copy, Route::none, Memory::none},
                                   LatencyPath{"from the host", Op::h2d, Route::none, Memory::pinned},
                                   LatencyPath{"to the host", Op::d2h, Route::none, Memory::pinned},
                                   LatencyPath{"between peers", Op::copy, Route::direct, Memory::none}};

double median_enqueue(const Rows& rows) {
  std::vector<double> values;
  for (const Measurement* row : rows) {
    if (std::isfinite(row->enqueue_us)) values.push_back(row->enqueue_us);
  }
  return median(std::move(values));
}

std::string explain_latency(double ce, double sm, double launch, double trip) {
  std::string text = "the SM copy and the copy engine take the same time.";
  if (std::abs(sm - ce) > kSameLatency * ce) {
    text = fmt::format("the SM copy is {} us {} than the copy engine's.", format_figure(std::abs(sm - ce)),
                       sm > ce ? "slower" : "faster");
  }
  if (sm > launch) {
    text += fmt::format(" Of the SM copy's {} us, {} ({:.0f}%) is launch spacing and {} is moving the data.",
                        format_figure(sm), format_figure(launch), 100 * launch / sm, format_figure(sm - launch));
  } else {
    text += " It takes no longer than an empty launch: launch spacing is all of it.";
  }
  if (!std::isfinite(trip)) return text;
  text += fmt::format(" One round trip takes {} us", format_figure(trip));
  if (trip >= ce) return text + ", more than the copy engine's figure: queued copies need not wait for a reply.";
  return text + fmt::format(", so at least {} of the copy engine's {} us is its own spacing.", format_figure(ce - trip),
                            format_figure(ce));
}

}  // namespace

void answer_latency(const std::vector<Series>& all, const Run& run, std::ostream& out) {
  const auto any = [&](Op op) {
    return rows_where(all, [&](const Case& what) { return what.test == Test::latency && what.op == op; });
  };
  const double launch = median_figure(any(Op::launch));
  if (std::isnan(launch) || any(Op::chase).empty()) return;
  TextTable table;
  table.add_heading("us", {"ce", "sm", "empty launch", "chase", "enqueue ce", "enqueue sm"});
  std::vector<std::string> sentences;
  for (const LatencyPath& path : kLatencyPaths) {
    const auto find = [&](Op op, Engine engine) {
      return rows_where(all, [&](const Case& what) {
        return what.test == Test::latency && what.op == op && what.engine == engine && what.route == path.route &&
               what.memory == path.memory;
      });
    };
    const Rows ce = find(path.op, Engine::ce);
    const Rows sm = find(path.op, Engine::sm);
    if (ce.empty() || sm.empty()) continue;
    const double trip = median_figure(find(Op::chase, Engine::sm));
    TextTable::Line line{std::string(path.name)};
    for (const double us :
         {median_figure(ce), median_figure(sm), launch, trip, median_enqueue(ce), median_enqueue(sm)}) {
      line.cells.push_back({format_figure(us)});
    }
    table.add(std::move(line));
    sentences.push_back(fmt::format("{}: {}{}", path.name,
                                    explain_latency(median_figure(ce), median_figure(sm), launch, trip),
                                    worst_of(run, sm, "SM copy", "us")));
  }
  if (sentences.empty()) return;
  ask("Why does an SM copy's latency differ from the copy engine's?", out);
  table.write(out);
  for (const std::string& sentence : sentences) say(sentence, out);
  say("Enqueueing is the host's cost. The work waits behind a gate, so that cost is in no other column.", out);
}

}  // namespace fabricvet::report

#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "report/answers/answers.hpp"
#include "report/answers/lookup.hpp"
#include "report/tally.hpp"

namespace fabricvet::report {
namespace {

constexpr double kSamePass = 0.02;  ///< Two medians, each known to about 1%.
constexpr double kIdleClock = 0.9;
constexpr std::size_t kMostClockLines = 8;

constexpr std::array<std::pair<std::int64_t, std::string_view>, 5> kThrottleNames{{{0x4, "power cap"},
                                                                                   {0x8, "hardware slowdown"},
                                                                                   {0x20, "software thermal slowdown"},
                                                                                   {0x40, "hardware thermal slowdown"},
                                                                                   {0x80, "power brake"}}};

struct Passes {
  const Measurement* first;
  double later;

  [[nodiscard]] double change() const { return std::abs(first->gbps / later - 1); }
};

std::string figure_name(const Run& run, const Task& task) {
  return fmt::format("{}, {}, {}", describe(task.what), format_size(task.what.bytes), part_name(run, task));
}

void tell_warm_up(const Run& run, std::ostream& out) {
  std::vector<int> known;
  const std::vector<Rank>& ranks = run.inventory.ranks;
  for (int i = 0; i < std::ssize(ranks); ++i) {
    if (ranks[i].idle_sm_mhz > 0 && ranks[i].warm_sm_mhz > 0) known.push_back(i);
  }
  if (known.empty()) return say("No GPU clocks were recorded, so it is unknown whether the start was cold.", out);
  const auto is_cold = [&](int i) { return ranks[i].idle_sm_mhz < kIdleClock * ranks[i].warm_sm_mhz; };
  const int slowest = *std::max_element(known.begin(), known.end(),
                                        [&](int a, int b) { return ranks[a].warm_up_ms < ranks[b].warm_up_ms; });
  const Rank& rank = ranks[slowest];
  const auto cold = std::count_if(known.begin(), known.end(), is_cold);
  say(fmt::format("{}{} went from {} to {} MHz in {} ms of warm-up. {}", name_of_rank(run.inventory, slowest),
                  known.size() > 1 ? ", the slowest to settle," : "", rank.idle_sm_mhz, rank.warm_sm_mhz,
                  rank.warm_up_ms,
                  cold == 0 ? "No GPU was idle, so this was not a cold start."
                            : fmt::format("The first pass followed a cold start on {} of {}.", cold,
                                          counted(std::ssize(known), "GPU"))),
      out);
}

void tell_disturbances(const Run& run, std::ostream& out) {
  std::size_t count = 0;
  bool watched = false;
  for (const Measurement& row : run.measurements) {
    watched = watched || row.sm_mhz > 0;
    std::vector<std::string_view> causes;
    if (row.clocks_moved) causes.emplace_back("clocks moved");
    for (const auto& [bit, name] : kThrottleNames) {
      if (row.throttle > 0 && (row.throttle & bit) != 0) causes.push_back(name);
    }
    if (causes.empty() || ++count > kMostClockLines) continue;
    say(fmt::format("{}, round {}: {}.", figure_name(run, row.task), row.task.round, fmt::join(causes, ", ")), out);
  }
  if (count > kMostClockLines) say(fmt::format("and {} more like these", count - kMostClockLines), out);
  if (count == 0 && watched) say("No clock changed or was throttled during a measurement.", out);
}

}  // namespace

void answer_clocks(const Run& run, std::ostream& out) {
  std::map<std::pair<Case, std::int32_t>, Rows> repeats;
  for (const Measurement& row : run.measurements) {
    const Case& what = row.task.what;
    if ((what.test != Test::host && what.test != Test::local) || what.load == Load::pair) continue;
    if (row.task.attempt == 0 && status_of(row) == Status::ok && row.gbps > 0)
      repeats[{what, row.task.src}].push_back(&row);
  }
  std::vector<Passes> passes;
  for (auto& [key, rows] : repeats) {
    if (rows.size() < 2) continue;
    std::sort(rows.begin(), rows.end(), [](auto* a, auto* b) { return a->task.round < b->task.round; });
    passes.push_back({rows.front(), median_figure(Rows(rows.begin() + 1, rows.end()))});
  }
  if (passes.empty()) return;
  std::stable_sort(passes.begin(), passes.end(), [](const auto& a, const auto& b) { return a.change() > b.change(); });
  const auto differing =
      std::count_if(passes.begin(), passes.end(), [](auto& each) { return each.change() > kSamePass; });
  const Passes& worst = passes.front();

  ask("Do the figures change unless the clocks are locked?", out);
  tell_warm_up(run, out);
  say(fmt::format("{} The median difference is {:.1f}% and the largest {:.1f}%: {}, with {} GB/s first and {} later.",
                  differing == 0 ? "The first pass gives the same figures as the later ones."
                                 : fmt::format("The first pass differs from the later ones in {} of {}.", differing,
                                               counted(std::ssize(passes), "figure")),
                  50 * (passes[(passes.size() - 1) / 2].change() + passes[passes.size() / 2].change()),
                  100 * worst.change(), figure_name(run, worst.first->task), format_figure(worst.first->gbps),
                  format_figure(worst.later)),
      out);
  tell_disturbances(run, out);
  say("fabricvet never sets or locks a clock.", out);
}

}  // namespace fabricvet::report

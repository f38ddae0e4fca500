#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "report/answers/answers.hpp"
#include "report/answers/lookup.hpp"

namespace fabricvet::report {
namespace {

/// From this share of the pinned rate up, a faster host would gain little.
constexpr double kLinkBound = 0.85;

/// One way of moving the bytes.
struct Way {
  Case what;
  Rows rows;
  double gbps = kUnknown;

  [[nodiscard]] double ms() const { return static_cast<double>(what.bytes) / gbps / 1e6; }
  [[nodiscard]] std::string name() const {
    const std::string_view word = what.op == Op::h2d || what.op == Op::d2h ? name_of(what.memory) : name_of(what.op);
    return what.threads > 0 ? fmt::format("{} with {}", word, counted(what.threads, "thread")) : std::string(word);
  }
};

/// Null if none is wanted.
const Way* fastest_way(const std::vector<Way>& ways, Op op, std::initializer_list<Memory> kinds) {
  const Way* best = nullptr;
  for (const Way& way : ways) {
    if (way.what.op != op || std::find(kinds.begin(), kinds.end(), way.what.memory) == kinds.end()) continue;
    if (best == nullptr || way.gbps > best->gbps) best = &way;
  }
  return best;
}

std::string list_ways(const std::vector<Way>& ways, std::initializer_list<Op> ops) {
  std::vector<std::string> items;
  for (const Way& way : ways) {
    if (std::find(ops.begin(), ops.end(), way.what.op) == ops.end()) continue;
    items.push_back(fmt::format("{} {}", way.name(), format_figure(way.gbps)));
  }
  return fmt::format("{}", fmt::join(items, ", "));
}

std::string registering_pays(const std::vector<Way>& ways, const Way& pinned) {
  const Way* pin = fastest_way(ways, Op::pin, {Memory::pageable});
  const Way* unpin = fastest_way(ways, Op::unpin, {Memory::pageable});
  const Way* rival = fastest_way(ways, pinned.what.op, {Memory::pageable, Memory::staged});
  if (pin == nullptr || unpin == nullptr || rival == nullptr) return "";
  const std::string parts =
      fmt::format(" Registering takes {} ms, the copy {} ms and unregistering {} ms: ", format_figure(pin->ms()),
                  format_figure(pinned.ms()), format_figure(unpin->ms()));
  const double saved = rival->ms() - pinned.ms();
  if (saved <= 0.01 * pinned.ms()) return parts + fmt::format("it is never faster than {}.", rival->name());
  return parts + fmt::format("registering once beats {} from use {:.0f} of the same buffer.", rival->name(),
                             std::floor((pin->ms() + unpin->ms()) / saved) + 1);
}

void explain_direction(const Run& run, const std::vector<Way>& ways, Op op, std::ostream& out) {
  const Way* best = fastest_way(ways, op, {Memory::pageable, Memory::staged, Memory::registered});
  if (best == nullptr) return;
  std::string text = fmt::format("{} the GPU: {} GB/s. For ordinary memory used once, {} wins",
                                 op == Op::h2d ? "To" : "From", list_ways(ways, {op}), best->name());
  if (const Way* pinned = fastest_way(ways, op, {Memory::pinned})) {
    const double share = best->gbps / pinned->gbps;
    text += fmt::format(", at {:.0f}% of pinned: the {} is the limit.{}", 100 * share,
                        share >= kLinkBound ? "link" : "host", registering_pays(ways, *pinned));
  } else {
    text += ".";
  }
  say(text + worst_of(run, best->rows, best->name(), "GB/s"), out);
}

}  // namespace

void answer_staging(const std::vector<Series>& all, const Run& run, std::ostream& out) {
  std::int64_t bytes = 0;
  std::map<std::int32_t, std::vector<Way>> by_numa;
  for (const Series& series : all) {
    for (const Figures& figures : series) {
      if (figures.what.test != Test::staging || figures.what.bytes < bytes) continue;
      const Rows rows = figures.measured();
      if (rows.empty()) continue;
      if (figures.what.bytes > bytes) by_numa.clear();
      bytes = figures.what.bytes;
      by_numa[figures.what.numa].push_back({figures.what, rows, median_figure(rows)});
    }
  }
  if (by_numa.empty()) return;
  ask("Why is copying through a pinned buffer slow, and should I register instead?", out);
  for (const auto& [numa, ways] : by_numa) {
    const std::string place = numa < 0 ? "the near NUMA node" : fmt::format("NUMA node {}", numa);
    say(fmt::format("With {} on {}:", format_size(bytes), place), out);
    for (const Op op : {Op::h2d, Op::d2h}) explain_direction(run, ways, op, out);
    const std::string host = list_ways(ways, {Op::memcpy, Op::memmove, Op::first_touch});
    if (!host.empty()) say(fmt::format("The host alone: {} GB/s. Every staged byte is also copied there.", host), out);
  }
  if (run.source == Source::cpu) say("The cpu backend has no GPU link to compare these figures with.", out);
}

}  // namespace fabricvet::report

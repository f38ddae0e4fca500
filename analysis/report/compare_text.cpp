#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <map>
#include <ostream>
#include <set>

#include "model/hostlist.hpp"
#include "model/statistics.hpp"
#include "model/units.hpp"
#include "report/compare_output.hpp"
#include "report/figures.hpp"
#include "report/wording.hpp"

namespace fabricvet::report {
namespace {

using PairsByEngine = std::map<Engine, std::vector<const compare::Pair*>>;

template <class Item, class Figure>
double median_over(const std::vector<const Item*>& items, Figure figure) {
  std::vector<double> values;
  for (const Item* item : items) {
    if (const double value = std::invoke(figure, *item); !std::isnan(value)) values.push_back(value);
  }
  return median(std::move(values));
}

Cell ratio_cell(double ratio) { return {std::isnan(ratio) ? "-" : fmt::format("{:.2f}", ratio)}; }

void write_reasons(std::string_view title, const std::vector<compare::Reason>& reasons, std::ostream& out) {
  constexpr std::size_t kMostNamed = 12;
  if (!reasons.empty()) out << '\n' << title << '\n';
  for (const compare::Reason& reason : reasons) {
    std::string text = fmt::format("[{}] {}", name_of(reason.code), reason.text);
    const std::size_t count = reason.nodes.size();
    if (count > 1) {
      std::vector<std::string> named = reason.nodes;
      named.resize(std::min(count, kMostNamed));
      text += fmt::format(" On {}{}.", compress_hostlist(named),
                          count > kMostNamed ? fmt::format(" and {} more", count - kMostNamed) : "");
    }
    out << paragraph(text, 2);
  }
}

void write_pair_table(const Run& run, Engine library, const std::map<std::int64_t, PairsByEngine>& sizes,
                      std::ostream& out) {
  std::set<Engine> engines;
  for (const auto& [bytes, by_engine] : sizes) {
    for (const auto& [engine, pairs] : by_engine) engines.insert(engine);
  }
  std::vector<std::string> titles{"pairs"};
  for (const Engine engine : engines) titles.emplace_back(name_of(engine));
  titles.emplace_back(name_of(library));
  for (const Engine engine : engines) titles.push_back(fmt::format("{}/{}", name_of(library), name_of(engine)));
  TextTable table;
  table.add_heading("size", titles);
  const compare::Pair* worst = nullptr;
  for (auto [bytes, by_engine] : sizes) {
    const auto rivals = by_engine.contains(Engine::sm) ? by_engine.at(Engine::sm) : by_engine.begin()->second;
    worst = *std::min_element(rivals.begin(), rivals.end(),
                              [](const auto* a, const auto* b) { return a->ratio() < b->ratio(); });
    TextTable::Line line{format_size(bytes), {{fmt::to_string(rivals.size())}}};
    for (const Engine engine : engines)
      line.cells.push_back({format_figure(median_over(by_engine[engine], &compare::Pair::raw_gbps))});
    line.cells.push_back({format_figure(median_over(rivals, &compare::Pair::library_gbps))});
    for (const Engine engine : engines)
      line.cells.push_back(ratio_cell(median_over(by_engine[engine], &compare::Pair::ratio)));
    table.add(std::move(line));
  }
  if (worst == nullptr) return;
  out << fmt::format("\n{}, {}, {}: median GB/s in one direction\n",
                     worst->raw.test == Test::net ? "Between nodes" : "Pairs", worst->raw.duplex ? "duplex" : "one way",
                     name_of(worst->raw.load));
  table.write(out);
  out << paragraph(fmt::format("Lowest at {}: {}, {} {} against {} {} ({:.2f})", format_size(worst->raw.bytes),
                               part_name(run, run.measurements.at(worst->library_row).task), name_of(library),
                               format_figure(worst->library_gbps), name_of(worst->raw.engine),
                               format_figure(worst->raw_gbps), worst->ratio()),
                   2);
}

void write_pair_tables(const Run& run, const compare::Comparison& comparison, std::ostream& out) {
  std::map<std::tuple<Test, Load, bool>, std::map<std::int64_t, PairsByEngine>> tables;
  for (const compare::Pair& pair : comparison.pairs)
    tables[{pair.raw.test, pair.raw.load, pair.raw.duplex}][pair.raw.bytes][pair.raw.engine].push_back(&pair);
  for (const auto& [terms, sizes] : tables) write_pair_table(run, comparison.library, sizes, out);
}

/// An import's pairs are on no equal terms, so each line says how its two figures belong together.
void write_imported_pairs(const Run& run, std::vector<compare::Pair> pairs, std::ostream& out) {
  constexpr std::size_t kMostLines = 16;
  if (pairs.empty()) return;
  std::stable_sort(pairs.begin(), pairs.end(), [](const auto& a, const auto& b) { return a.ratio() < b.ratio(); });
  TextTable table;
  table.add_heading("", {"op", "size", "busbw", "raw", "ratio"}, "pairing, raw copy");
  for (std::size_t i = 0; i < std::min(pairs.size(), kMostLines); ++i) {
    const compare::Pair& pair = pairs[i];
    const Case& what = run.measurements.at(pair.library_row).task.what;
    table.add({part_name(run, {.what = pair.raw, .src = pair.src, .dst = pair.dst}),
               {{std::string(name_of(what.op))},
                {format_size(what.bytes)},
                {format_figure(pair.library_gbps)},
                {format_figure(pair.raw_gbps)},
                ratio_cell(pair.ratio())},
               fmt::format("{}, {} {}", name_of(pair.pairing), name_of(pair.raw.engine), name_of(pair.raw.route))});
  }
  out << "\nA collective's highest busbw against one raw copy alone, of another size: GB/s in one direction\n";
  table.write(out);
  if (pairs.size() > kMostLines) out << fmt::format("  and {} more with higher ratios\n", pairs.size() - kMostLines);
}

/// Whether the table of buffers has it beside the plain case, so that the other tables need not.
bool is_told_by_buffers(const compare::Comparison& comparison, const Case& what) {
  return what.buffers != Buffers::plain && std::ranges::any_of(comparison.collectives, [&](const auto& each) {
           const Case& other = each.task.what;
           return other.buffers == Buffers::plain && other.op == what.op && other.scope == what.scope;
         });
}

void write_bounds(const Run& run, const compare::Comparison& comparison, std::ostream& out) {
  using compare::Collective;
  std::map<std::pair<Case, std::int32_t>, std::map<std::int64_t, std::vector<const Collective*>>> cases;
  std::map<Scope, const compare::Bound*> tightest;
  for (const Collective& each : comparison.collectives) {
    Case what = each.task.what;
    what.bytes = 0;
    cases[{what, compare::job_size(run.measurements.at(each.row))}][each.task.what.bytes].push_back(&each);
    if (each.bound.src < 0) continue;
    const compare::Bound*& least = tightest[what.scope];
    if (least == nullptr || each.bound.rings_gbps < least->rings_gbps) least = &each.bound;
  }
  if (cases.empty()) return;
  TextTable table;
  table.add_heading("", {"size", "busbw", "bound", "ratio", "lowest busbw"});
  for (const auto& [key, sizes] : cases) {
    const auto& [what, ranks] = key;
    if (is_told_by_buffers(comparison, what)) continue;
    const std::vector<const Collective*>& groups = sizes.rbegin()->second;
    const Collective& worst = **std::min_element(
        groups.begin(), groups.end(), [](const auto* a, const auto* b) { return a->busbw_gbps < b->busbw_gbps; });
    table.add({case_name(what, ranks),
               {{format_size(sizes.rbegin()->first)},
                {format_figure(median_over(groups, &Collective::busbw_gbps))},
                {format_figure(median_over(groups, [](const Collective& each) { return each.bound.rings_gbps; }))},
                ratio_cell(median_over(groups, &Collective::ratio)),
                {format_figure(worst.busbw_gbps)}},
               part_name(run, worst.task) + (what.op >= Op::alltoall && what.op != Op::unknown ? " (no ring)" : "")});
  }
  out << "\nCollectives against the bound that the measured links allow for a ring: median GB/s\n";
  table.write(out);
  for (const auto& [scope, bound] : tightest) {
    out << paragraph(fmt::format("The lowest {} bound, {}, is set by {} at {} GB/s{}.", name_of(scope),
                                 format_figure(bound->rings_gbps),
                                 part_name(run, {.what = {.test = Test::p2p}, .src = bound->src, .dst = bound->dst}),
                                 format_figure(bound->gbps),
                                 bound->rings_gbps > bound->gbps ? ", with several rings side by side" : ""),
                     2);
  }
}

/// Each kind of buffers against plain ones, at the smallest size and the largest.
void write_buffers(const Run& run, const compare::Comparison& comparison, std::ostream& out) {
  std::map<Case, std::map<std::int64_t, std::vector<const Measurement*>>> cases;
  for (const compare::Collective& each : comparison.collectives) {
    Case what = each.task.what;
    what.bytes = 0;
    cases[what][each.task.what.bytes].push_back(&run.measurements.at(each.row));
  }
  TextTable table;
  table.add_heading("", {"small", "us", "plain us", "large", "busbw", "plain busbw"}, "ran by");
  bool any = false;
  for (auto& [what, sizes] : cases) {
    if (what.buffers == Buffers::plain) continue;
    Case plain = what;
    plain.buffers = Buffers::plain;
    TextTable::Line line{describe(what).substr(name_of(what.test).size() + 1)};
    const auto add = [&, &own = sizes](std::int64_t bytes, double Measurement::*figure) {
      line.cells.push_back({format_size(bytes)});
      line.cells.push_back({format_figure(median_over(own[bytes], figure))});
      line.cells.push_back(
          {format_figure(cases.contains(plain) ? median_over(cases[plain][bytes], figure) : kUnknown)});
    };
    add(sizes.begin()->first, &Measurement::time_us);
    add(sizes.rbegin()->first, &Measurement::busbw_gbps);
    const Measurement& largest = *sizes.rbegin()->second.front();
    table.add({line.label, line.cells, std::string(trim(largest.algorithm + " " + largest.protocol))});
    any = true;
  }
  if (!any) return;
  out << "\nRegistered and symmetric buffers against plain ones: medians\n";
  table.write(out);
}

void write_curves(const compare::Comparison& comparison, std::ostream& out) {
  if (comparison.curves.empty()) return;
  TextTable table;
  table.add_heading("", {"start-up us", "plateau GB/s", "half of it at"});
  for (const compare::Curve& curve : comparison.curves) {
    if (is_told_by_buffers(comparison, curve.what)) continue;
    // An interpolated size is good to two digits at best.
    const double unit =
        std::exp2(std::max(0.0, std::floor(std::log2(std::max<std::int64_t>(curve.half_bytes, 1))) - 2));
    const std::int64_t half = std::llround(std::round(static_cast<double>(curve.half_bytes) / unit) * unit);
    table.add(
        {curve.what.test == Test::collective ? case_name(curve.what, curve.ranks)
                                             : with_tool(describe(curve.what), curve.what),
         {{format_figure(curve.startup_us)}, {format_figure(curve.plateau_gbps)}, {half < 0 ? "-" : format_size(half)}},
         curve.levelled ? "" : "still rising"});
  }
  out << "\nSize sweeps\n";
  table.write(out);
  for (const compare::Crossover& crossover : comparison.crossovers) {
    out << paragraph(fmt::format("{} overtakes {} at {}.", describe(crossover.faster), name_of(crossover.slower.engine),
                                 format_size(crossover.bytes)),
                     2);
  }
}

}  // namespace

void write_comparison(const Run& run, const compare::Comparison& comparison, std::ostream& out) {
  const bool imported = run.source == Source::imported;
  if (imported) {
    out << paragraph(fmt::format("NCCL against raw copies: {}, {}", counted(std::ssize(run.inventory.nodes), "node"),
                                 origin_of(run)));
  } else {
    out << fmt::format("{}{}: {} on {}\n", run.source == Source::cpu ? "MPI against memcpy" : "NCCL against raw copies",
                       run.source == Source::simulated ? " (SIMULATED)" : "",
                       counted(std::ssize(run.inventory.ranks), device_word(run)),
                       counted(std::ssize(run.inventory.nodes), "node"));
  }
  write_reasons("Trouble", comparison.troubles, out);
  write_reasons("What explains the ratios", comparison.explanations, out);
  if (!comparison.lacking.empty()) out << "\nNot compared\n";
  for (const std::string& sentence : comparison.lacking) out << paragraph(sentence, 2);
  imported ? write_imported_pairs(run, comparison.pairs, out) : write_pair_tables(run, comparison, out);
  write_bounds(run, comparison, out);
  write_buffers(run, comparison, out);
  write_curves(comparison, out);
}

}  // namespace fabricvet::report

#include <fmt/format.h>

#include <algorithm>

#include "compare/compare.hpp"
#include "html/sections.hpp"
#include "model/hostlist.hpp"
#include "model/statistics.hpp"
#include "model/units.hpp"
#include "report/figures.hpp"

namespace fabricvet::html {
namespace {

/// The library's figure and what it is held against, for one pair or group.
struct Ratio {
  double library_gbps = kUnknown;
  double raw_gbps = kUnknown;
  Task where;
};

/// By what is compared, the raw engine, and the size.
using Ratios = std::map<std::tuple<std::string, std::string, std::int64_t>, std::vector<Ratio>>;

Json medians_of(const Run& run, const Ratios& all) {
  Json list = Json::array();
  for (const auto& [key, each] : all) {
    const auto& [terms, against, bytes] = key;
    std::vector<double> library;
    std::vector<double> raw;
    std::vector<double> ratios;
    for (const Ratio& ratio : each) {
      library.push_back(ratio.library_gbps);
      raw.push_back(ratio.raw_gbps);
      ratios.push_back(ratio.library_gbps / ratio.raw_gbps);
    }
    const auto lowest = std::ranges::min_element(ratios) - ratios.begin();
    list.push_back({{"terms", terms},
                    {"against", against},
                    {"bytes", bytes},
                    {"size", bytes < 0 ? "" : format_size(bytes)},
                    {"count", each.size()},
                    {"library", rounded(median(library))},
                    {"raw", rounded(median(raw))},
                    {"ratio", rounded(median(ratios))},
                    {"lowest", rounded(ratios[lowest])},
                    {"where", report::part_name(run, each[lowest].where)}});
  }
  return list;
}

Json pairs_of(const Run& run, const compare::Comparison& comparison) {
  Ratios all;
  for (const compare::Pair& pair : comparison.pairs) {
    const Case& library = run.measurements.at(pair.library_row).task.what;
    const std::string terms = library.test == Test::collective
                                  ? fmt::format("busbw of {}, pairing {}", name_of(library.op), name_of(pair.pairing))
                                  : fmt::format("{}, {}, {}", name_of(pair.raw.test),
                                                pair.raw.duplex ? "duplex" : "one way", name_of(pair.raw.load));
    if (std::isfinite(pair.ratio()))
      all[{terms, std::string(name_of(pair.raw.engine)), library.bytes}].push_back(
          {pair.library_gbps, pair.raw_gbps, {.what = pair.raw, .src = pair.src, .dst = pair.dst}});
  }
  return medians_of(run, all);
}

Json collectives_of(const Run& run, const compare::Comparison& comparison) {
  Ratios all;
  for (const compare::Collective& each : comparison.collectives) {
    const std::string name = report::case_name(each.task.what, compare::job_size(run.measurements.at(each.row)));
    if (std::isfinite(each.ratio()))
      all[{name, "ring bound", each.task.what.bytes}].push_back({each.busbw_gbps, each.bound.rings_gbps, each.task});
  }
  return medians_of(run, all);
}

Json reasons_of(const std::vector<compare::Reason>& reasons) {
  Json list = Json::array();
  for (const compare::Reason& reason : reasons)
    list.push_back({{"code", name_of(reason.code)}, {"text", reason.text}, {"nodes", compress_hostlist(reason.nodes)}});
  return list;
}

}  // namespace

Json comparison_of(const Run& run) {
  if (run.suite != Suite::compare && run.suite != Suite::full && run.source != Source::imported) return nullptr;
  const compare::Comparison comparison = compare::compare(run);
  if (run.suite != Suite::compare && comparison.pairs.empty()) return nullptr;
  Json curves = Json::array();
  for (const compare::Curve& curve : comparison.curves) {
    curves.push_back({{"name", report::with_tool(report::case_name(curve.what, curve.ranks), curve.what)},
                      {"startup", rounded(curve.startup_us)},
                      {"plateau", rounded(curve.plateau_gbps)},
                      {"levelled", curve.levelled}});
  }
  Json crossovers = Json::array();
  for (const compare::Crossover& each : comparison.crossovers) {
    crossovers.push_back(fmt::format("{} overtakes {} at {}.", describe(each.faster), name_of(each.slower.engine),
                                     format_size(each.bytes)));
  }
  return {{"library", comparison.library == Engine::mpi ? "MPI" : "NCCL"},
          {"troubles", reasons_of(comparison.troubles)},
          {"explanations", reasons_of(comparison.explanations)},
          {"lacking", comparison.lacking},
          {"pairs", pairs_of(run, comparison)},
          {"collectives", collectives_of(run, comparison)},
          {"curves", std::move(curves)},
          {"crossovers", std::move(crossovers)}};
}

}  // namespace fabricvet::html

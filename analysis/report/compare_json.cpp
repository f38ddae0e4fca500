#include <nlohmann/json.hpp>
#include <ostream>

#include "model/ends.hpp"
#include "report/compare_output.hpp"
#include "report/figures.hpp"

namespace fabricvet::report {
namespace {

using Entry = nlohmann::ordered_json;

Entry link_entry(const Run& run, int src, int dst) {
  const Ends ends = ends_of(run.inventory, {.what = {.test = Test::p2p}, .src = src, .dst = dst});
  return {
      {"src_node", ends.src_node}, {"src_gpu", ends.src_gpu}, {"dst_node", ends.dst_node}, {"dst_gpu", ends.dst_gpu}};
}

Entry entry_of(const Run& run, const compare::Pair& pair) {
  Entry entry = link_entry(run, pair.src, pair.dst);
  const Measurement& library = run.measurements.at(pair.library_row);
  entry["bytes"] = library.task.what.bytes;
  entry["raw_engine"] = name_of(pair.raw.engine);
  entry["raw_gbps"] = pair.raw_gbps;
  entry["library_gbps"] = pair.library_gbps;
  entry["ratio"] = pair.ratio();
  entry["duplex"] = pair.raw.duplex ? 1 : 0;
  entry["load"] = name_of(pair.raw.load);
  entry["route"] = name_of(pair.raw.route);
  entry["transport"] = library.transport;
  if (pair.pairing == compare::Pairing::same_terms) return entry;
  entry["pairing"] = name_of(pair.pairing);
  entry["raw_bytes"] = pair.raw.bytes < 0 ? Entry() : Entry(pair.raw.bytes);
  if (pair.pairing == compare::Pairing::same_ports) return entry;
  entry["op"] = name_of(library.task.what.op);
  entry["ranks"] = library.ranks;
  entry["raw_tool"] = name_of(pair.raw.tool);
  return entry;
}

Entry entry_of(const Run& run, const compare::Collective& each) {
  const Case& what = each.task.what;
  const compare::Bound& bound = each.bound;
  const Measurement& row = run.measurements.at(each.row);
  return {{"case", describe(what)},
          {"op", name_of(what.op)},
          {"scope", name_of(what.scope)},
          {"group", each.task.group},
          {"node", what.scope == Scope::node ? Entry(run.inventory.nodes.at(each.task.group).name) : Entry()},
          {"ranks", row.ranks < 0 ? Entry() : Entry(row.ranks)},
          {"bytes", what.bytes},
          {"busbw_gbps", each.busbw_gbps},
          {"bound_gbps", bound.rings_gbps},
          {"ratio", each.ratio()},
          {"link", bound.src < 0 ? Entry() : link_entry(run, bound.src, bound.dst)},
          {"link_gbps", bound.gbps},
          {"algorithm", row.algorithm},
          {"buffers", what.buffers == Buffers::plain ? "plain" : name_of(what.buffers)},
          {"nvls", row.transport.find("NVLS") != std::string::npos}};
}

Entry entry_of(const Run& /*run*/, const compare::Curve& curve) {
  Entry points = Entry::array();
  for (const compare::Point& point : curve.points)
    points.push_back({{"bytes", point.bytes}, {"gbps", point.gbps}, {"time_us", point.time_us}});
  return {{"case", with_tool(case_name(curve.what, curve.ranks), curve.what)},
          {"engine", name_of(curve.what.engine)},
          {"startup_us", curve.startup_us},
          {"plateau_gbps", curve.plateau_gbps},
          {"levelled", curve.levelled},
          {"half_bytes", curve.half_bytes < 0 ? Entry() : Entry(curve.half_bytes)},
          {"points", std::move(points)}};
}

Entry entry_of(const Run& /*run*/, const compare::Crossover& crossover) {
  return {{"faster", describe(crossover.faster)}, {"slower", describe(crossover.slower)}, {"bytes", crossover.bytes}};
}

Entry entry_of(const Run& /*run*/, const compare::Reason& reason) {
  return {
      {"code", name_of(reason.code)}, {"test", name_of(reason.test)}, {"text", reason.text}, {"nodes", reason.nodes}};
}

Entry entry_of(const Run& /*run*/, const std::string& text) { return text; }

}  // namespace

void write_comparison_json(const Run& run, const compare::Comparison& comparison, std::ostream& out) {
  // A large cluster has half a million pairs, so entries are written one at a time, each on a line.
  const auto list = [&](std::string_view key, const auto& items) {
    out << ",\n  \"" << key << "\": [";
    for (const auto& item : items) {
      out << (&item == items.data() ? "\n    " : ",\n    ")
          << entry_of(run, item).dump(-1, ' ', false, Entry::error_handler_t::replace);
    }
    out << (items.empty() ? "]" : "\n  ]");
  };
  out << "{\n  \"schema\": 1,\n  \"source\": " << Entry(name_of(run.source))
      << ",\n  \"library\": " << Entry(name_of(comparison.library));
  if (run.source == Source::simulated) out << ",\n  \"note\": " << Entry("SIMULATED: no hardware was measured.");
  list("troubles", comparison.troubles);
  list("explanations", comparison.explanations);
  list("lacking", comparison.lacking);
  list("curves", comparison.curves);
  list("crossovers", comparison.crossovers);
  list("collectives", comparison.collectives);
  list("pairs", comparison.pairs);
  out << "\n}\n";
}

}  // namespace fabricvet::report

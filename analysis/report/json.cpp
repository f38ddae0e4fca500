#include "report/json.hpp"

#include <cmath>
#include <nlohmann/json.hpp>
#include <ostream>

#include "model/columns.hpp"

namespace fabricvet::report {
namespace {

std::string json_string(std::string_view text) {
  return nlohmann::json(text).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

template <class T>
std::string json_value(const T& value) {
  if constexpr (std::is_same_v<T, bool>) {
    return value ? "true" : "false";
  } else {
    if constexpr (std::is_floating_point_v<T>) {
      if (std::isinf(value)) return "null";
    }
    const std::string cell = as_cell(value);
    if (cell.empty()) return "null";
    return std::is_arithmetic_v<T> ? cell : json_string(cell);
  }
}

/// The object of the fields that `list` hands to its visitor.
std::string json_object(auto&& list) {
  std::string text = "{";
  list([&](const char* name, const auto& value, const char*) {
    text.append(text.size() > 1 ? ",\"" : "\"").append(name).append("\":").append(json_value(value));
  });
  return text += '}';
}

template <class Row>
void put_json_rows(std::ostream& out, std::string_view name, const std::vector<Row>& rows, auto&& list) {
  out << ",\n\"" << name << "\":[";
  const char* separator = "\n";
  for (const Row& row : rows) {
    out << separator << json_object([&](auto&& visit) { list(row, visit); });
    separator = ",\n";
  }
  out << ']';
}

template <class Row>
void put_json_table(std::ostream& out, std::string_view name, const std::vector<Row>& rows) {
  put_json_rows(out, name, rows, [](const Row& row, auto&& visit) { Row::fields(row, visit); });
}

}  // namespace

void write_run_json(const Run& run, std::ostream& out) {
  out << "{\"schema\":1,\n\"run\":" << json_object([&](auto&& visit) {
    Run::fields(run, [&](const char* name, const auto& value, const char* unit) {
      const bool no_suite = run.source == Source::imported && std::is_same_v<std::decay_t<decltype(value)>, Suite>;
      no_suite ? visit(name, std::string(), unit) : visit(name, value, unit);
    });
  });
  out << ",\n\"provenance\":"
      << nlohmann::json(run.provenance).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
  const Inventory& inventory = run.inventory;
  put_json_table(out, "nodes", inventory.nodes);
  put_json_rows(out, "ranks", inventory.ranks, [&](const Rank& rank, auto&& visit) {
    visit("node", inventory.nodes.at(rank.node).name, "");
    Rank::fields(rank, visit);
  });
  put_json_table(out, "links", inventory.links);
  put_json_table(out, "nics", inventory.nics);
  put_json_table(out, "members", inventory.members);
  put_json_table(out, "logs", run.logs);
  put_json_table(out, "log_events", run.log_events);
  put_json_table(out, "losses", run.losses);
  put_json_table(out, "stalls", run.stalls);
  put_json_table(out, "counter_history", run.counter_history);
  put_json_table(out, "time_spent", run.time_spent);
  put_json_rows(out, "measurements", run.measurements, [&](const Measurement& row, auto&& visit) {
    visit_columns(run, row, ends_of(inventory, row.task), visit);
  });
  out << "}\n";
}

}  // namespace fabricvet::report

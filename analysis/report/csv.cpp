#include "report/csv.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>
#include <ostream>

#include "model/columns.hpp"

namespace fabricvet::report {
namespace {

constexpr auto kLeadingColumns =
    words("test", "op", "engine", "src_node", "src_gpu", "dst_node", "dst_gpu", "scope", "group", "initiator", "route",
          "memory", "threads", "load", "duplex", "bytes", "gbps", "busbw_gbps", "time_us", "wrong_bytes", "round",
          "attempt", "settled", "status");

/// Those that the first release lacked, so that its columns keep their places.
constexpr auto kTrailingColumns =
    words("queue_pairs", "first_node", "node_count", "src_nic_index", "dst_nic_index", "flow_label", "src_transport",
          "dst_transport", "p99_us", "slowdown", "p99_slowdown", "buffers");

/// East Asian spreadsheets take the full-width signs too.
constexpr auto kFormulaSigns = words("=", "+", "-", "@", "\uff1d", "\uff0b", "\uff0d", "\uff20");

bool begins_formula(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of(" \"\t\r\n\v\f"), text.size()));
  return std::any_of(kFormulaSigns.begin(), kFormulaSigns.end(), [&](auto sign) { return text.starts_with(sign); });
}

template <class T>
std::string csv_cell(const T& value) {
  if constexpr (std::is_convertible_v<T, std::string_view>) {
    return csv_text(value);
  } else {
    return as_cell(value);
  }
}

}  // namespace

std::string csv_text(std::string_view text) {
  std::string cell = begins_formula(text) || text.starts_with('\t') || text.starts_with('\r') ? "'" : "";
  if (text.find_first_of(",;\"\t\r\n") == std::string_view::npos) return cell.append(text);
  // Where the list separator is ';' or a tab, a spreadsheet ignores these quotes and begins cells inside the text.
  bool at_cell_start = false;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const char c = text[i];
    const bool separates = c == ';' || c == '\t' || c == '\r' || c == '\n';
    if (at_cell_start && !separates && begins_formula(text.substr(i))) cell += '\'';
    cell.append(c == '"' ? 2 : 1, c);
    at_cell_start = separates;
  }
  return fmt::format("\"{}\"", cell);
}

void write_csv(const Run& run, std::ostream& out) {
  std::vector<std::string> cells;
  visit_columns(run, {}, {}, [&](const char* name, const auto&, const char*) { cells.emplace_back(name); });
  std::vector<std::size_t> order(cells.size());
  std::iota(order.begin(), order.end(), 0);
  const auto place = [&](std::size_t i) {
    const auto* trailing = std::find(kTrailingColumns.begin(), kTrailingColumns.end(), cells[i]);
    return std::pair(trailing == kTrailingColumns.end() ? -1 : trailing - kTrailingColumns.begin(),
                     std::find(kLeadingColumns.begin(), kLeadingColumns.end(), cells[i]));
  };
  std::stable_sort(order.begin(), order.end(), [&](std::size_t a, std::size_t b) { return place(a) < place(b); });

  std::string line;
  const auto put_line = [&] {
    line.clear();
    for (const std::size_t i : order) line.append(cells[i]).push_back(',');
    line.pop_back();
    out << line << "\r\n";
  };
  put_line();
  for (const Measurement& row : run.measurements) {
    cells.clear();
    visit_columns(run, row, ends_of(run.inventory, row.task),
                  [&](const char*, const auto& value, const char*) { cells.push_back(csv_cell(value)); });
    put_line();
  }
}

}  // namespace fabricvet::report

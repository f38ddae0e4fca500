// A cabling plan as CSV: one cable in each row, under headings that name a device and a port for each end.

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <map>
#include <set>

#include "fabric/formats/formats.hpp"
#include "fabric/formats/headings.hpp"
#include "fabric/identity.hpp"
#include "fabric/rates.hpp"
#include "input/encoding.hpp"

namespace fabricvet::fabric {
namespace {

constexpr std::size_t kLongestBrokenRow = 4096;

using Row = std::vector<std::string>;

bool mentions(std::string_view text, std::initializer_list<std::string_view> parts) {
  const std::string lower = lowercase(text);
  return std::any_of(parts.begin(), parts.end(), [&](std::string_view part) { return contains(lower, part); });
}

CableEnd row_end(const Row& row, const EndColumns& columns) {
  CableEnd end{.device = row[columns.device], .port = row[columns.port] == "*" ? "" : row[columns.port]};
  // "Server 1 IB Port 3", with the port "IB Port 3".
  if (!end.port.empty() && !whole_number(end.port) && end.device.ends_with(' ' + end.port))
    end.device = std::string(trim(end.device.substr(0, end.device.size() - end.port.size())));
  if (end.port.ends_with(".0")) end.port.resize(end.port.size() - 2);  // A column of numbers with a gap in it.
  std::set<std::string_view> told{""};
  for (const std::size_t column : columns.places) {
    if (told.insert(row[column]).second) end.place += (end.place.empty() ? "" : ", ") + row[column];
  }
  return end;
}

/// "HDR" of four lanes, "2xNDR", "200G", "200", or "200,000" Mb/s. Anything else is a remark.
void read_speed(std::string cell, Cable& cable) {
  constexpr double kLeastMegabits = 10'000;
  constexpr double kMostMegabits = 1e7;
  for (const char* thousands : {",000", ".000", " 000"}) cell = input::with_each_replaced(cell, thousands, "000");
  double number = 4;
  const char* end = std::from_chars(cell.data(), cell.data() + cell.size(), number).ptr;
  const std::string_view unit = trim(std::string_view(cell).substr(end - cell.data()));
  if (!(number >= 1 && number <= kMostMegabits)) return;
  if (end == cell.data() || unit.starts_with('x')) {
    set_rate(cable, static_cast<int>(number), unit.substr(unit.starts_with('x') ? 1 : 0));
  } else if (unit.find_first_of("gGmM") == 0 || unit.empty()) {
    cable.rate_gbit = static_cast<int>(number >= kLeastMegabits ? number / 1000 : number);
  }
}

/// What speaks for a device being a switch (positive) or a host (negative). The larger, the surer.
int switch_likeness(const Row& row, const EndColumns& columns, const CableEnd& end, bool is_second) {
  if (columns.type && mentions(row[*columns.type], {"switch", "leaf", "spine"})) return 6;
  if (columns.type && mentions(row[*columns.type], {"host", "hca", "server", "node"})) return -6;
  if (columns.kind == DeviceKind::fabric_switch) return 5;
  if (mentions(end.port, {"mlx", "hca"})) return -4;
  if (mentions(end.device, {"leaf", "spine", "switch"}) || mentions(end.port, {"swp", "ethernet"})) return 3;
  if (columns.kind || mentions(end.device, {"node", "host", "server", "gpu", "dgx"})) return -2;
  return is_second || mentions(end.device, {"sw", "core"}) ? 1 : 0;
}

/// Where every rack has a "Server 1", the first column of places that tells them apart becomes part of their names.
void name_by_rack(const std::vector<Row>& rows, const std::vector<CableEnd*>& ends) {
  for (std::size_t column = 0; column < rows.front().size(); ++column) {
    std::set<std::string> ports;
    std::set<std::string> placed_ports;
    std::set<std::string_view> places;
    std::size_t hosts = 0;
    for (std::size_t i = 0; i < ends.size(); ++i) {
      if (ends[i]->is_switch()) continue;
      ++hosts;
      ports.insert(end_key(*ends[i]));
      placed_ports.insert(rows[i][column] + '\n' + end_key(*ends[i]));
      places.insert(rows[i][column]);
    }
    // A few repeats are mistakes, and a column that numbers the rows is no place.
    if (2 * placed_ports.size() < 3 * ports.size() || 2 * places.size() > hosts) continue;
    for (std::size_t i = 0; i < ends.size(); ++i) {
      if (!ends[i]->is_switch() && !rows[i][column].empty()) ends[i]->device.insert(0, rows[i][column] + ' ');
    }
    return;
  }
}

/// Whether the row is a cable, and not a title, a total or a spare port.
bool is_cable_row(const Text& text, const Line& line, const Headings& headings, Row& row) {
  const auto named =
      std::find_if(headings.cells.rbegin(), headings.cells.rend(), [](const auto& cell) { return !cell.empty(); });
  const bool is_short = std::ssize(row) < headings.cells.rend() - named;
  if (is_short && row.size() > 1 && text.ends_in(line)) text.refuse_as_not(line, "a cell for each heading");
  row.resize(headings.cells.size());
  const auto filled = [&](const EndColumns& end) {
    return int{!row[end.device].empty()} + int{!row[end.port].empty()};
  };

  if (row == headings.cells || filled(headings.ends[0]) == 0 || filled(headings.ends[1]) == 0) return false;
  for (const EndColumns& end : headings.ends) {
    if (!row[end.device].empty()) continue;
    text.refuse(line.number, fmt::format("the cell under '{}' is empty. Name both devices in every row.",
                                         headings.cells[end.device]));
  }
  return true;
}

}  // namespace

bool begins_spreadsheet(std::string_view line) { return headings_in(line).has_value(); }

void read_spreadsheet(const Text& text, Description& description) {
  std::optional<Headings> headings;
  std::array<std::vector<Row>, 2> places;  // For each end of each cable.
  int first_line = 0;
  std::string record;  // A quoted cell may hold line breaks.
  std::map<std::string, int> likeness;
  for (const Line& line : text.lines()) {
    if (record.size() > kLongestBrokenRow) text.refuse(first_line, "a quote is left open.");
    if (record.empty()) first_line = line.number;
    if (!headings) {
      headings = headings_in(line.text.substr(0, kBytesSearched));
      continue;
    }
    bool open_quote = false;
    Row row = csv_cells(record += line.text, headings->separator, open_quote);
    record = open_quote ? record + ' ' : "";
    if (open_quote || line.text.starts_with("# ") || !is_cable_row(text, line, *headings, row)) continue;
    Cable cable{.a = row_end(row, headings->ends[0]), .b = row_end(row, headings->ends[1]), .line = line.number};
    if (headings->speed) read_speed(row[*headings->speed], cable);
    for (std::size_t side = 0; side < 2; ++side) {
      const CableEnd& end = side == 0 ? cable.a : cable.b;
      const int now = switch_likeness(row, headings->ends.at(side), end, side == 1);
      int& known = likeness[lowercase(end.device)];
      if (std::abs(now) > std::abs(known)) known = now;
      Row& place = places.at(side).emplace_back();
      for (const std::size_t column : headings->ends.at(side).places) place.push_back(row[column]);
    }
    add_cable(text, std::move(cable), description);
  }
  if (!record.empty()) text.refuse(first_line, "a quote is left open. Is the file cut short?");
  std::map<std::string, std::string> spellings;
  for (std::size_t side = 0; side < 2; ++side) {
    std::vector<CableEnd*> ends;
    for (Cable& cable : description.cables) {
      CableEnd& end = *ends.emplace_back(side == 0 ? &cable.a : &cable.b);
      end.device = spellings.try_emplace(lowercase(end.device), end.device).first->second;
      if (likeness.at(lowercase(end.device)) > 0) end.kind = DeviceKind::fabric_switch;
    }
    if (!ends.empty()) name_by_rack(places.at(side), ends);
  }
}

}  // namespace fabricvet::fabric

// node01 mlx5_0 leaf01 swp1   # the NIC may be `*` or left out, and the switch's port may be left out
// leaf01 swp49 spine01 swp1   # a name that stands as the switch of any line is one

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

#include "fabric/formats/formats.hpp"

namespace fabricvet::fabric {
namespace {

/// Spreadsheets quote cells, and a quoted switch name may hold spaces. Empty cells are left out.
std::vector<std::string> map_cells(std::string_view line, bool& open_quote) {
  std::vector<std::string> cells(1);
  open_quote = false;
  for (const char letter : line) {
    if (letter == '"') {
      open_quote = !open_quote;
    } else if (!open_quote && letter == '#') {
      break;
    } else if (!open_quote && std::string_view(" \t,;").find(letter) != std::string_view::npos) {
      if (!cells.back().empty()) cells.emplace_back();
    } else {
      cells.back() += letter;
    }
  }
  std::erase(cells, "");
  return cells;
}

bool is_map_header(const std::vector<std::string>& cells) {
  const std::string first = lowercase(cells.front());
  return first == "node" || first == "host" || first == "hostname" || first == "nodename";
}

/// `node,nic,` would otherwise read as a switch that is named like the NIC, and `node,,switch,port` likewise.
bool lacks_a_cell(std::string_view line) {
  const auto columns = split(line.substr(0, line.find('#')), contains(line, ";") ? ';' : ',');
  const auto filled = [&](std::size_t i) {
    return i < columns.size() && columns[i].find_first_not_of(" \t\"") != std::string::npos;
  };
  return columns.size() >= 3 && (filled(1) ? !(filled(0) && filled(2)) : filled(3) && filled(0));
}

}  // namespace

void read_switch_map(const Text& text, Description& description) {
  for (const Line& line : text.lines()) {
    bool open_quote = false;
    std::vector<std::string> cells = map_cells(line.text, open_quote);
    if (cells.empty() || (description.cables.empty() && is_map_header(cells))) continue;
    if (open_quote || cells.size() < 2 || cells.size() > 4 || lacks_a_cell(line.text)) {
      text.refuse_as_not(line, description.cables.empty()
                                   ? "a fabric's dump or plan, a Slurm topology, or a switch map's `node nic switch`"
                                   : "`node nic switch port`, `node nic switch` or `node switch`");
    }
    if (cells.size() == 2) cells.insert(cells.begin() + 1, "*");
    cells.resize(4);
    add_cable(text,
              {.a = {.device = cells[0], .port = cells[1] == "*" ? "" : cells[1]},
               .b = {.kind = DeviceKind::fabric_switch, .device = cells[2], .port = cells[3]},
               .line = line.number},
              description);
  }
  std::set<std::string_view> switches;
  for (const Cable& cable : description.cables) switches.insert(cable.b.device);
  std::map<std::pair<std::string_view, std::string_view>, std::string_view> leaves;
  for (Cable& cable : description.cables) {
    if (switches.contains(cable.a.device)) {
      cable.a.kind = DeviceKind::fabric_switch;
      continue;
    }
    const std::string_view leaf = leaves.try_emplace({cable.a.device, cable.a.port}, cable.b.device).first->second;
    if (leaf == cable.b.device) continue;
    text.refuse(cable.line,
                fmt::format("an earlier line puts {} {} on {}, not on {}. Keep one of them.", cable.a.device,
                            cable.a.port.empty() ? "*" : cable.a.port, leaf, cable.b.device));
  }
}

}  // namespace fabricvet::fabric

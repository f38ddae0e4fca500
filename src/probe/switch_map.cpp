#include "probe/switch_map.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <map>
#include <set>
#include <string_view>
#include <vector>

#include "model/error.hpp"
#include "probe/text.hpp"

namespace fabricvet::probe {
namespace {

constexpr const char* kEveryNic = "*";

using SwitchOfNic = std::map<std::string, std::string>;

/// Spreadsheets quote cells, and a quoted switch name may hold spaces. Empty cells are left out.
std::vector<std::string> cells_of(std::string_view line, bool& open_quote) {
  std::vector<std::string> cells(1);
  open_quote = false;
  for (const char letter : line) {
    if (letter == '"') {
      open_quote = !open_quote;
    } else if (!open_quote && letter == '#') {
      break;
    } else if (!open_quote && std::string_view(" \t,;").find(letter) != std::string_view::npos) {
      cells.emplace_back();
    } else {
      cells.back() += letter;
    }
  }
  std::erase(cells, "");
  return cells;
}

/// A header of two or three words needs no care: it names a node that is not in the job. This finds longer ones.
bool is_header(std::string first_cell) {
  for (char& letter : first_cell) letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  return first_cell == "node" || first_cell == "host" || first_cell == "hostname" || first_cell == "nodename";
}

/// `node,nic,` would otherwise read as a switch that is named like the NIC.
bool lacks_third_cell(std::string_view line) {
  const std::vector<std::string> columns =
      split(line.substr(0, line.find('#')), line.find(';') < line.size() ? ';' : ',');
  const auto filled = [](const std::string& cell) { return cell.find_first_not_of(" \t\"") != std::string::npos; };
  return columns.size() >= 3 && filled(columns[1]) && !(filled(columns[0]) && filled(columns[2]));
}

std::map<std::string, SwitchOfNic> parse_switch_map(std::string text, const std::string& file_name) {
  if (text.find('\0') != std::string::npos) {
    throw UsageError(fmt::format("{} is not plain text. Save it as UTF-8.", file_name));
  }
  if (text.starts_with("\xEF\xBB\xBF")) text.erase(0, 3);
  std::replace(text.begin(), text.end(), '\r', text.find('\n') == std::string::npos ? '\n' : ' ');
  std::map<std::string, SwitchOfNic> nodes;
  int number = 0;
  for (const std::string& line : split(text, '\n')) {
    ++number;
    bool open_quote = false;
    const std::vector<std::string> cells = cells_of(line, open_quote);
    if (cells.empty() || (nodes.empty() && cells.size() > 3 && is_header(cells.front()))) continue;
    if (open_quote || cells.size() < 2 || cells.size() > 3 || lacks_third_cell(line)) {
      throw UsageError(fmt::format("{}, line {}: expected `node nic switch` or `node switch`, not `{}`.", file_name,
                                   number, line.substr(0, std::min<std::size_t>(line.find_last_not_of(' ') + 1, 200))));
    }
    const std::string nic = cells.size() == 3 ? cells[1] : kEveryNic;
    const std::string& leaf = nodes[cells.front()].try_emplace(nic, cells.back()).first->second;
    if (leaf != cells.back()) {
      throw UsageError(fmt::format("{}, line {}: an earlier line puts {} {} on {}, not on {}. Keep one of them.",
                                   file_name, number, cells.front(), nic, leaf, cells.back()));
    }
  }
  return nodes;
}

/// Empty if it has none. InfiniBand's tools name a first port "mlx5_0:1".
std::string switch_of(const SwitchOfNic& switches, const std::string& nic) {
  for (const std::string& key : {nic, nic + ":1", std::string(kEveryNic)}) {
    if (const auto found = switches.find(key); found != switches.end()) return found->second;
  }
  return "";
}

}  // namespace

void apply_switch_map(const std::string& text, const std::string& file_name, Inventory& inventory) {
  const std::map<std::string, SwitchOfNic> nodes = parse_switch_map(text, file_name);
  std::vector<std::vector<Nic*>> nics(inventory.nodes.size());
  for (Nic& nic : inventory.nics) nics.at(nic.node).push_back(&nic);
  for (std::size_t index = 0; index < inventory.nodes.size(); ++index) {
    Node& node = inventory.nodes[index];
    auto entry = nodes.find(node.name);
    if (entry == nodes.end()) entry = nodes.find(node.name.substr(0, node.name.find('.')));
    if (entry == nodes.end()) continue;
    std::set<std::string> leaves;
    if (nics[index].empty()) leaves.insert(switch_of(entry->second, kEveryNic));
    for (Nic* nic : nics[index]) {
      nic->leaf = switch_of(entry->second, nic->name);
      leaves.insert(nic->leaf);
    }
    leaves.erase("");
    if (leaves.size() == 1) node.leaf = *leaves.begin();
  }
}

}  // namespace fabricvet::probe

// MQM8700 leaf01
//    P2 -4x-50G-> HCA_2 node01 mlx5_0/P1

#include <fmt/format.h>

#include "fabric/formats/formats.hpp"
#include "fabric/identity.hpp"
#include "fabric/rates.hpp"

namespace fabricvet::fabric {
namespace {

bool is_arrow(std::string_view word) { return word.starts_with('-') && word.ends_with("->"); }

/// Adapters' types read "HCA_2" or "MT4123", and switches' "MQM8700", "MTS3600" or "SW_64".
CableEnd topo_end(std::string_view type, std::string_view name, std::string_view port) {
  const std::string kind = lowercase(type);
  const bool is_host = kind.starts_with("hca") || kind.starts_with("connectx") || port.starts_with("mlx") ||
                       (kind.starts_with("mt") && whole_number(kind.substr(2)));
  if (!is_host) {
    return {.kind = DeviceKind::fabric_switch,
            .device = std::string(name),
            .port = port.find('/') == std::string_view::npos || port.starts_with("U1/")
                        ? port_key(port, DeviceKind::fabric_switch)
                        : std::string(port)};
  }
  // A bare "P2" is the second port of the only adapter.
  const bool is_bare = port.starts_with('P') && whole_number(port.substr(1));
  const std::string key = port_key(is_bare ? fmt::format("U1/{}", port) : std::string(port), DeviceKind::host);
  return {.device = std::string(name), .port = key};
}

/// From "-4x-50G->". The arrow may be bare.
void read_arrow(std::string_view arrow, Cable& cable) {
  const std::vector<std::string_view> pieces = split(arrow, '-');
  if (pieces.size() != 4) return;
  const std::string_view lane = pieces[2].substr(0, pieces[2].size() - (pieces[2].ends_with('G') ? 1 : 0));
  set_rate(cable, Cursor(pieces[1]).number().value_or(0), lane);
}

}  // namespace

bool begins_topo(std::string_view line) {
  const std::vector<std::string_view> cells = words_in(line);
  return cells.size() == 5 && is_arrow(cells[1]) && !cells[0].starts_with('#');
}

void read_topo(const Text& text, Description& description) {
  std::vector<std::string_view> system;
  int bare_heading = 0;
  for (const Line& line : text.lines()) {
    const std::vector<std::string_view> cells = words_in(line.text.substr(0, line.text.find('#')));
    if (cells.empty()) continue;
    const bool is_port = cells.size() > 1 && cells[1].starts_with('-');
    if (!is_port && (cells.size() == 2 || (cells.size() > 2 && cells[2].starts_with("CFG")))) {
      system = cells;
      bare_heading = line.number;
      continue;
    }
    if (system.empty() || cells.size() != 5 || !is_arrow(cells[1]))
      text.refuse_as_not(line, system.empty() ? "`TYPE name`" : "`port -> TYPE name port`");
    Cable cable{.a = topo_end(system[0], system[1], cells[0]),
                .b = topo_end(cells[2], cells[3], cells[4]),
                .line = line.number};
    read_arrow(cells[1], cable);
    add_cable(text, std::move(cable), description);
    bare_heading = 0;
  }
  if (bare_heading > 0) text.refuse(bare_heading, "the file is cut short in the system that begins here.");
}

}  // namespace fabricvet::fabric

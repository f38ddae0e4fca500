#include "fabric/formats/links.hpp"

#include <fmt/format.h>

#include <unordered_map>

#include "fabric/identity.hpp"
#include "fabric/rates.hpp"
#include "model/utf8.hpp"

namespace fabricvet::fabric {
namespace {

bool is_factory_text(std::string_view description) {
  return description.empty() || contains(description, "Mellanox Technologies") || description.starts_with("QLogic ");
}

bool is_aggregation_node(const SeenPort& port) {
  return !port.on_switch && contains(port.description, "Aggregation Node");
}

/// "MF0;leaf01:MQM9701/U1" is leaf01. A director's "MF0;core1:MCS8500/L03/U1" is core1/L03.
std::string switch_name(std::string_view description) {
  if (is_factory_text(description)) return "";
  const std::size_t colon = description.rfind(':');
  if (!description.starts_with("MF0;") || colon == std::string_view::npos) return std::string(description);
  std::string_view board = description.substr(std::min(description.find('/', colon), description.size()));
  if (board.ends_with("/U1")) board.remove_suffix(3);
  return fmt::format("{}{}", description.substr(4, colon - 4), board);
}

CableEnd end_of(const SeenPort& port) {
  CableEnd end{.guid = port.guid, .model = std::string(port.model)};
  const std::string_view description = trim(port.description);
  if (port.on_switch) {
    end.kind = DeviceKind::fabric_switch;
    end.device = switch_name(description);
    if (end.device.empty()) end.device = port.guid.empty() ? fmt::format("LID {}", port.lid) : "S-" + port.guid;
    end.port = std::to_string(port.number);
    return end;
  }
  if (is_factory_text(description)) return end;
  const std::size_t space = description.rfind(' ');
  const bool has_adapter =
      space != std::string_view::npos && description.find_first_of(kDigits, space) < description.size();
  end.device = has_adapter ? trim(description.substr(0, space)) : description;
  if (has_adapter) end.port = description.substr(space + 1);
  if (has_adapter && port.number > 1) end.port += fmt::format(":{}", port.number);
  // What a node calls itself until it is given a name.
  const std::string host = device_key(end.device, DeviceKind::host);
  if (host == "localhost" || host == "ubuntu" || host == "(none)") end.device.clear();
  return end;
}

/// Switches that share a name get their GUIDs added. Adapters that share one lose it, since it is no one host's.
void tell_namesakes_apart(Description& description) {
  std::vector<CableEnd*> ends;
  for (Cable& cable : description.cables) ends.insert(ends.end(), {&cable.a, &cable.b});
  for (CableEnd& end : description.aggregation_ports) ends.push_back(&end);
  struct Bearers {
    std::string_view guid;
    bool several = false;
  };
  std::unordered_map<std::string, Bearers> bearers;
  const auto name = [](const CableEnd& end) { return end.is_switch() ? lowercase(end.device) : end_key(end); };
  std::erase_if(ends, [](const CableEnd* end) { return end->guid.empty() || end->port.empty(); });
  for (const CableEnd* end : ends) {
    Bearers& known = bearers.try_emplace(name(*end), Bearers{end->guid}).first->second;
    known.several = known.several || known.guid != end->guid;
  }
  for (CableEnd* end : ends) {
    if (bearers.at(name(*end)).several) end->device = end->is_switch() ? end->device + " S-" + end->guid : "";
  }
}

std::string key_of(const SeenPort& port) {
  return port.guid.empty() ? fmt::format("{} {} {}", port.lid, port.description, port.number)
                           : fmt::format("{} {}", port.guid, port.number);
}

/// Each link once, with the worse state of its two lines.
struct PairedLink {
  const SeenLink* first;
  const SeenLink* worse;
  bool from_both_ends = false;
};

std::vector<PairedLink> pair_up(const Text& text, const std::vector<SeenLink>& links) {
  std::vector<PairedLink> paired;
  std::unordered_map<std::string, std::size_t> of_port;
  for (const SeenLink& link : links) {
    const std::string here = key_of(link.here);
    const std::size_t at_here = of_port.try_emplace(here, paired.size()).first->second;
    const std::size_t at_there = of_port.try_emplace(key_of(link.there), paired.size()).first->second;
    if (at_here != at_there) {
      text.refuse(link.cable.line,
                  fmt::format("line {} gives {} another peer. Does the file hold two dumps?",
                              paired[std::min(at_here, at_there)].first->cable.line,
                              cut_to(name_of_end(end_of(at_here < at_there ? link.here : link.there)), kLongestName)));
    }
    if (at_here == paired.size()) paired.push_back({&link, &link});
    PairedLink& pair = paired[at_here];
    pair.from_both_ends = pair.from_both_ends || key_of(pair.first->there) == here;
    if (data_rate(link.cable) > 0 && data_rate(link.cable) < data_rate(pair.worse->cable)) pair.worse = &link;
  }
  return paired;
}

}  // namespace

bool describes_switch(std::string_view description) {
  return description.starts_with("MF0;") || description.starts_with("Quantum") || description.starts_with("Switch") ||
         description.starts_with("Infiniscale");
}

std::vector<const SeenLink*> add_links(const Text& text, const std::vector<SeenLink>& links, Description& description) {
  std::vector<const SeenLink*> one_sided;
  for (const PairedLink& pair : pair_up(text, links)) {
    const SeenLink& link = *pair.first;
    if (!pair.from_both_ends) one_sided.push_back(&link);
    if (is_aggregation_node(link.here) || is_aggregation_node(link.there)) {
      description.aggregation_ports.push_back(end_of(link.here.on_switch ? link.here : link.there));
      continue;
    }
    Cable cable = pair.worse->cable;
    cable.a = end_of(link.here);
    cable.b = end_of(link.there);
    cable.source = CableSource::dump;
    add_cable(text, std::move(cable), description);
  }
  tell_namesakes_apart(description);
  return one_sided;
}

void mark_as_excerpt(Description& description) {
  for (Cable& cable : description.cables) cable.source = CableSource::excerpt;
}

void refuse_as_cut(const Text& text, const SeenLink& link) {
  text.refuse(text.lines().back().number,
              fmt::format("the dump is cut short: line {} has a cable to \"{}\", whose own lines are missing. Save the "
                          "whole output again.",
                          link.cable.line, cut_to(link.there.description, kLongestName)));
}

}  // namespace fabricvet::fabric

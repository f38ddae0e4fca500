// Switch: 0xguid description:
//    3 1[  ] ==( 4X 53.125 Gbps Active/ LinkUp)==> 20 1[  ] "node07 HCA-1" ( Could be 106.25 Gbps)
// CA: description:
//    0xguid 20 1[  ] ==( 4X 53.125 Gbps Active/ LinkUp)==> 3 1[  ] "description" ( )
// With --line there are no headings: each line begins with `0xguid "description"`, and has the peer's GUID too.

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>
#include <tuple>

#include "fabric/formats/links.hpp"
#include "fabric/identity.hpp"
#include "fabric/rates.hpp"

namespace fabricvet::fabric {
namespace {

constexpr std::string_view kOpen = "==(";
constexpr std::string_view kClose = ")==>";
constexpr int kMostAdapterPorts = 2;

std::optional<SeenPort> heading_of(std::string_view line) {
  Cursor cursor(trim(line));
  SeenPort node{.on_switch = cursor.take("Switch:")};
  if (node.on_switch) node.guid = guid_from(cursor.word());
  if (node.on_switch ? node.guid.empty() : !cursor.take("CA:") && !cursor.take("Router:")) return std::nullopt;
  node.description = cursor.rest();
  if (node.description.ends_with(':')) node.description.remove_suffix(1);
  return node;
}

/// Takes `0xguid "description" LID PORT[  ]` or `0xguid LID PORT[  ] "description"`, or what there is of them.
bool read_end(std::string_view text, SeenPort& port) {
  Cursor cursor(text);
  if (cursor.take("0x")) port.guid = guid_from(cursor.word());
  if (const auto description = outer_quote(text)) port.description = trim(*description);
  if (cursor.rest().starts_with('"')) cursor = Cursor(text.substr(text.rfind('"') + 1));
  port.lid = cursor.number().value_or(-1);
  port.number = cursor.number().value_or(-1);
  return port.number >= 0 && cursor.between('[', ']');
}

/// Takes "4X 53.125 Gbps Active/ LinkUp", and the notes "Could be 4X Could be 106.25 Gbps".
void read_state(std::string_view state, std::string_view notes, Cable& cable) {
  cable.inactive = !contains(state, "Active/");
  Cursor cursor(state);
  const int width = Cursor(cursor.word()).number().value_or(0);
  if (!set_rate(cable, width, contains(state, "FDR10") ? "FDR10" : cursor.word())) return;
  Cable best = cable;
  for (const std::string_view word : words_in(notes)) {
    set_rate(best, best.width, word);
    // Ports may offer 8 or 12 lanes, but cables have four.
    if (word.ends_with('X')) set_rate(best, std::max(width, word == "2X" ? 2 : 4), std::string(best.speed));
  }
  if (best.rate_gbit > cable.rate_gbit) cable.best_rate_gbit = best.rate_gbit;
}

struct LinkInfo {
  std::vector<SeenLink> links;
  std::set<std::string> switch_guids;
  int switch_headings = 0;
  int adapter_headings = 0;
};

void read_link(const Text& text, const Line& line, const std::optional<SeenPort>& node, LinkInfo& info) {
  constexpr std::string_view kExpected = "a port with its state and peer";
  const std::size_t open = line.text.find(kOpen);
  const std::size_t close = line.text.find(kClose, open);
  SeenLink link{.here = node.value_or(SeenPort{}), .cable = {.line = line.number}};
  if (close == std::string_view::npos || !read_end(line.text.substr(0, open), link.here))
    text.refuse_as_not(line, kExpected);
  if (link.here.guid.empty()) text.refuse(line.number, "a port comes before its node's heading. Is the start missing?");
  if (!node && link.here.number > kMostAdapterPorts) info.switch_guids.insert(link.here.guid);
  const std::string_view state = line.text.substr(open + kOpen.size(), close - open - kOpen.size());
  const std::string_view peer = trim(line.text.substr(close + kClose.size()));
  if (peer == "\"Port not available\"") return;
  const std::string_view notes = peer.substr(peer.rfind('"') + 1);
  if (!outer_quote(peer) || !notes.ends_with(')')) text.refuse_as_not(line, kExpected);
  if (contains(state, "Down/")) return;
  if (!read_end(peer, link.there)) text.refuse_as_not(line, kExpected);
  read_state(state, notes.substr(0, notes.size() - 1), link.cable);
  info.links.push_back(std::move(link));
}

/// A line tells of its peer only LID, port and description. The peer's own line, which points back, has the rest.
void find_peers(const Text& text, std::vector<SeenLink>& links) {
  const auto key = [](const SeenPort& from, const SeenPort& to) {
    // Until a subnet manager has run, every LID is 0.
    const auto name = [](const SeenPort& port) { return port.lid > 0 ? "" : port.description; };
    return std::tuple(from.lid, from.number, to.lid, to.number, name(from), name(to));
  };
  std::map<decltype(key({}, {})), const SeenLink*> lines;
  for (const SeenLink& link : links) {
    const SeenLink& first = *lines.emplace(key(link.here, link.there), &link).first->second;
    if (first.here.guid == link.here.guid || !link.there.guid.empty()) continue;
    text.refuse(link.cable.line, fmt::format("this link cannot be distinguished from that of line {}, since their LIDs "
                                             "and names are the same. Use `iblinkinfo --line` or `ibnetdiscover`.",
                                             first.cable.line));
  }
  for (SeenLink& link : links) {
    const auto back = lines.find(key(link.there, link.here));
    if (link.there.guid.empty() && back != lines.end()) link.there = back->second->here;
  }
}

/// For the ports that stand under no heading.
void infer_kinds(LinkInfo& info) {
  const auto looks_like_switch = [](const SeenPort& port) {
    return port.number > kMostAdapterPorts || describes_switch(port.description);
  };
  for (const SeenLink& link : info.links) {
    if (info.switch_headings == 0 && looks_like_switch(link.there)) info.switch_guids.insert(link.there.guid);
  }
  for (SeenLink& link : info.links) {
    for (SeenPort* port : {&link.here, &link.there}) {
      if (port->guid.empty() ? looks_like_switch(*port) : info.switch_guids.contains(port->guid))
        port->on_switch = true;
    }
  }
}

}  // namespace

bool begins_iblinkinfo(std::string_view line) {
  return (contains(line, kOpen) && contains(line, kClose)) || (heading_of(line) && trim(line).ends_with(':'));
}

void read_iblinkinfo(const Text& text, Description& description) {
  LinkInfo info;
  std::optional<SeenPort> node;
  int bare_heading = 0;
  for (const Line& line : text.lines()) {
    if (const auto heading = heading_of(line.text)) {
      node = heading;
      ++(node->on_switch ? info.switch_headings : info.adapter_headings);
      bare_heading = line.number;
    } else if (contains(line.text, kOpen) || (text.ends_in(line) && Cursor(line.text).number())) {
      read_link(text, line, node, info);
      bare_heading = 0;
    }
  }
  if (bare_heading > 0) text.refuse(bare_heading, "the dump is cut short in the node that begins here.");
  find_peers(text, info.links);
  infer_kinds(info);
  const std::vector<const SeenLink*> one_sided = add_links(text, info.links, description);
  // Options leave out all adapters, or all but one switch. Lines of --line may have been picked with grep.
  for (const SeenLink* link : one_sided) {
    if (info.adapter_headings > 0 || (info.switch_headings > 1 && link->there.on_switch)) refuse_as_cut(text, *link);
  }
  if (!one_sided.empty()) mark_as_excerpt(description);
}

}  // namespace fabricvet::fabric

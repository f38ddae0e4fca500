// Switch 65 "S-guid"  # "description" enhanced port 0 lid 73 lmc 0
// [1] "H-guid"[1](portguid)  # "peer's description" lid 647 4xNDR
// Ca 1 "H-guid"  # "description"
// [1](portguid) "S-guid"[1]  # lid 647 lmc 0 "peer's description" lid 73 4xNDR

#include <unordered_map>
#include <utility>

#include "fabric/formats/links.hpp"
#include "fabric/identity.hpp"
#include "fabric/rates.hpp"

namespace fabricvet::fabric {
namespace {

/// From "S-guid" or "H-guid".
std::optional<SeenPort> take_node(Cursor& cursor) {
  const auto id = cursor.between('"', '"');
  if (!id || id->size() < 3 || (*id)[1] != '-') return std::nullopt;
  SeenPort node{.on_switch = id->front() == 'S', .guid = guid_from(id->substr(2))};
  return node.guid.empty() ? std::nullopt : std::optional(node);
}

bool take_heading_start(Cursor& cursor) {
  const std::string_view kind = cursor.word();
  return (kind == "Switch" || kind == "Ca" || kind == "Rt") && cursor.number();
}

bool take_port(Cursor& cursor, SeenPort& port) {
  const auto number = whole_number(cursor.between('[', ']').value_or(""));
  if (!number) return false;
  port.number = *number;
  cursor.between('[', ']');  // The label on a chassis: "[ext 7]".
  const auto guid = cursor.between('(', ')');
  if (guid && !port.on_switch && !guid_from(*guid).empty()) port.guid = guid_from(*guid);
  return true;
}

/// Takes "lid 73 4xNDR". A tool that is older than the fabric prints "???" or "undefined" for the rate.
bool take_rate(std::string_view after_peer, Cable& cable) {
  Cursor cursor(after_peer);
  if (!cursor.take("lid") || !cursor.number()) return false;
  if (contains(cursor.rest(), "??") || contains(cursor.rest(), "undefined")) return true;
  const auto width = cursor.number();
  return width && cursor.take("x") && set_rate(cable, *width, cursor.word());
}

class NodeRecords {
 public:
  explicit NodeRecords(const Text& text) : text_(&text) {}

  void read(const Line& line) {
    Cursor cursor(line.text);
    if (cursor.take("vendid=")) {
      begin_record(line);
    } else if (cursor.take("devid=")) {
      model_ = cursor.word();
    } else if (Cursor port = cursor; port.take("[") && port.number() && (port.take("]") || port.rest().empty())) {
      read_port(line);
    } else if (take_heading_start(cursor)) {
      begin_record(line);
      node_ = take_node(cursor);
      const auto description = outer_quote(cursor.rest());
      if (!node_ || !description) text_->refuse_as_not(line, "a node's GUID and description");
      node_->description = *description;
      node_->model = std::exchange(model_, "");
      nodes_.emplace(node_->guid, *node_);
    }
  }

  void finish(Description& description) {
    for (std::size_t i = 0; i < links_.size(); ++i) {
      const auto peer = nodes_.find(peers_[i]);
      if (peer == nodes_.end()) refuse_as_cut(*text_, links_[i]);
      links_[i].there.model = peer->second.model;
      links_[i].there.description = peer->second.description;
    }
    // Either line tells all of a cable, so one that is lost matters only at the end, where more may be.
    for (const SeenLink* link : add_links(*text_, links_, description)) {
      if (!node_ || peers_[link - links_.data()] == node_->guid) refuse_as_cut(*text_, *link);
    }
    if (!node_ && record_line_ > 0) text_->refuse(record_line_, "the dump is cut short in the node that begins here.");
  }

 private:
  void begin_record(const Line& line) {
    node_.reset();
    record_line_ = line.number;
  }

  void read_port(const Line& line) {
    if (!node_) text_->refuse(line.number, "a port comes before its node's heading. Is the start of the dump missing?");
    SeenLink link{.here = *node_, .cable = {.line = line.number}};
    Cursor cursor(line.text);
    const std::optional<SeenPort> peer = take_port(cursor, link.here) ? take_node(cursor) : std::nullopt;
    if (peer) link.there = *peer;
    const bool has_ends = peer && take_port(cursor, link.there) && cursor.take("#");
    const std::string_view comment = cursor.rest();
    const auto description = outer_quote(comment);
    if (!has_ends || !description || !take_rate(comment.substr(comment.rfind('"') + 1), link.cable))
      text_->refuse_as_not(line, "a port with its peer and rate");
    link.there.description = *description;
    links_.push_back(std::move(link));
    peers_.push_back(peer->guid);
  }

  const Text* text_;
  std::optional<SeenPort> node_;  ///< Whose ports come next.
  int record_line_ = 0;
  std::string_view model_;
  std::unordered_map<std::string, SeenPort> nodes_;  ///< By node GUID.
  std::vector<SeenLink> links_;
  std::vector<std::string> peers_;  ///< For each link, the node GUID at its far end.
};

}  // namespace

bool begins_ibnetdiscover(std::string_view line) {
  Cursor cursor(line);
  return cursor.take("# Topology file: generated") || cursor.take("vendid=0x") ||
         (take_heading_start(cursor) && take_node(cursor));
}

void read_ibnetdiscover(const Text& text, Description& description) {
  NodeRecords records(text);
  for (const Line& line : text.lines()) records.read(line);
  records.finish(description);
}

}  // namespace fabricvet::fabric

// CA 134 1 0xguid 4x EDR - SW 1719 10 0xguid ( 'node01 HCA-1' - 'switch01' )
// SW 2052 37 0xguid 4x ???   'switch03'

#include "fabric/formats/links.hpp"
#include "fabric/identity.hpp"
#include "fabric/rates.hpp"

namespace fabricvet::fabric {
namespace {

bool take_kind(Cursor& cursor, SeenPort& port) {
  const std::string_view kind = cursor.word();
  port.on_switch = kind == "SW";
  return port.on_switch || kind == "CA" || kind == "RT";
}

bool take_listed_port(Cursor& cursor, SeenPort& port) {
  if (!take_kind(cursor, port) || !cursor.number()) return false;
  port.number = cursor.number().value_or(-1);
  if (port.number < 0 || !cursor.take("0x")) return false;
  port.guid = guid_from(cursor.word());
  return !port.guid.empty();
}

/// Nothing for a port without a peer.
std::optional<SeenLink> listed_link(const Text& text, const Line& line) {
  constexpr std::string_view kExpected = "a port of `ibnetdiscover --ports`";
  constexpr std::string_view kBetween = "' - '";
  SeenLink link{.cable = {.line = line.number}};
  Cursor cursor(line.text);
  if (!take_listed_port(cursor, link.here)) text.refuse_as_not(line, kExpected);
  const std::optional<int> width = Cursor(cursor.word()).number();
  const std::string_view speed = cursor.word();
  const auto names = outer_quote(cursor.rest(), '\'');
  if (!names) text.refuse_as_not(line, kExpected);
  cursor.between('(', ')');  // The code of an undefined speed.
  if (!cursor.take("-")) return std::nullopt;
  const std::size_t middle = names->find(kBetween);
  const bool has_rate = !width || contains(speed, "?") || speed == "undefined" || set_rate(link.cable, *width, speed);
  if (!has_rate || !take_listed_port(cursor, link.there) || middle == std::string_view::npos ||
      !trim(line.text).ends_with(')')) {
    text.refuse_as_not(line, kExpected);
  }
  link.here.description = names->substr(0, middle);
  link.there.description = names->substr(middle + kBetween.size());
  return link;
}

}  // namespace

bool begins_ports(std::string_view line) {
  Cursor cursor(line);
  SeenPort port;
  return take_listed_port(cursor, port);
}

void read_ports(const Text& text, Description& description) {
  std::vector<SeenLink> links;
  for (const Line& line : text.lines()) {
    Cursor cursor(line.text);
    if (SeenPort port; !take_kind(cursor, port)) continue;
    if (auto link = listed_link(text, line)) links.push_back(std::move(*link));
  }
  // People pick lines of this format with grep, and nothing tells that from a file that ends early.
  if (!add_links(text, links, description).empty()) mark_as_excerpt(description);
}

}  // namespace fabricvet::fabric

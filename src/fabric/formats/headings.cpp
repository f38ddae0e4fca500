#include "fabric/formats/headings.hpp"

#include <algorithm>
#include <cctype>
#include <span>

namespace fabricvet::fabric {
namespace {

constexpr std::size_t kMostColumns = 128;
constexpr std::size_t kMostPlaces = 4;

using Vocabulary = std::span<const std::string_view>;

constexpr auto kFirstEnd = words("start", "source", "src", "from", "local", "near", "a", "1");
constexpr auto kSecondEnd = words("end", "destination", "dest", "dst", "to", "remote", "peer", "far", "target",
                                  "neighbor", "neighbour", "z", "b", "2");
constexpr auto kHostWords = words("host", "hostname", "server", "node", "nodename");
constexpr auto kSwitchWords = words("switch", "switchname", "leaf", "spine", "core", "tor");
constexpr auto kDeviceWords = words("device", "devicename", "name", "system", "equipment");
constexpr auto kAdapterWords = words("nic", "hca", "adapter");
constexpr auto kPortWords = words("port", "portname", "interface", "intf");
constexpr auto kPlaceWords = words("rack", "u", "ru", "height", "location", "row", "cabinet");
constexpr auto kSpeedWords = words("speed", "rate");
constexpr auto kFillers = words("fields", "side", "number", "num", "no", "id", "ib", "link", "gbps", "gb", "mbps", "s");

bool is_among(std::string_view word, Vocabulary known) {
  return std::find(known.begin(), known.end(), word) != known.end();
}

/// "#Fields:StartDevice" and "start_device" both have the words "start" and "device".
std::vector<std::string> heading_words(std::string_view heading) {
  std::vector<std::string> found(1);
  int before = ' ';
  for (const unsigned char c : heading) {
    const bool breaks = std::isalnum(c) == 0 || (std::isupper(c) != 0 && std::islower(before) != 0) ||
                        (std::isdigit(c) != 0) != (std::isdigit(before) != 0);
    if (breaks && !found.back().empty()) found.emplace_back();
    if (std::isalnum(c) != 0) found.back() += static_cast<char>(std::tolower(c));
    before = c;
  }
  std::erase_if(found, [](const std::string& word) { return word.empty() || is_among(word, kFillers); });
  // In one letter case: "STARTDEVICE", "srcport", "switchport".
  for (const Vocabulary heads :
       {Vocabulary(kFirstEnd), Vocabulary(kSecondEnd), Vocabulary(kHostWords), Vocabulary(kSwitchWords)}) {
    for (const std::string_view head : heads) {
      if (found.size() != 1 || !found[0].starts_with(head)) continue;
      const std::string tail = found[0].substr(head.size());
      if (is_among(tail, kPortWords) || is_among(tail, kDeviceWords)) found = {std::string(head), tail};
    }
  }
  return found;
}

enum class Role : std::uint8_t { other, device, port, type, place, speed };

struct Heading {
  std::size_t column = 0;
  Role role = Role::other;
  int end = -1;      ///< 0 or 1, if it says "from", "to" or the like.
  std::string noun;  ///< "host", or its word for a switch.
};

Heading classify(std::string_view text, std::size_t column) {
  std::vector<std::string> found = heading_words(text);
  const auto take = [&](Vocabulary known) {
    const auto first =
        std::find_if(found.begin(), found.end(), [&](const auto& word) { return is_among(word, known); });
    std::string word = first == found.end() ? "" : *first;
    std::erase_if(found, [&](const std::string& each) { return is_among(each, known); });
    return word;
  };
  const auto has = [&](Vocabulary known) { return !take(known).empty(); };
  Heading heading{.column = column};
  // In "A end" and "Start", the first word decides.
  if (has(kSecondEnd)) heading.end = 1;
  if (has(kFirstEnd)) heading.end = 0;
  const bool adapter = has(kAdapterWords);
  const bool host = has(kHostWords);
  heading.noun = take(kSwitchWords);
  if (adapter || (host && heading.end < 0 && heading.noun.empty())) heading.noun = "host";
  if (has(kDeviceWords) || host || !heading.noun.empty() || heading.end >= 0) heading.role = Role::device;
  if (has(kPortWords) || adapter) heading.role = Role::port;
  if (has(kPlaceWords)) heading.role = Role::place;
  if (has(words("type"))) heading.role = heading.end >= 0 ? Role::type : Role::other;
  if (has(kSpeedWords)) heading.role = Role::speed;
  if (!found.empty()) heading.role = Role::other;
  return heading;
}

bool belong_together(const Heading& a, const Heading& b) {
  return a.end >= 0 && b.end >= 0 ? a.end == b.end : !a.noun.empty() && a.noun == b.noun;
}

/// The end of the device that a heading names, else of that which stands nearest before the other.
std::size_t end_for(const Heading& heading, const std::vector<Heading>& devices, bool places_lead) {
  if (belong_together(heading, devices[0]) != belong_together(heading, devices[1]))
    return belong_together(heading, devices[0]) ? 0 : 1;
  return heading.column < devices[places_lead ? 0 : 1].column ? 0 : 1;
}

std::optional<Headings> headings_with(std::string_view line, char separator) {
  bool open_quote = false;
  Headings found{.separator = separator, .cells = csv_cells(line, separator, open_quote)};
  std::vector<Heading> all;
  for (const std::string& cell : found.cells) all.push_back(classify(cell, all.size()));
  const auto with_role = [&](Role role) {
    std::vector<Heading> some = all;
    std::erase_if(some, [&](const Heading& heading) { return heading.role != role; });
    // Those that name an end come first.
    std::stable_partition(some.begin(), some.end(), [](const Heading& heading) { return heading.end >= 0; });
    return some;
  };
  const std::vector<Heading> devices = with_role(Role::device);
  std::vector<Heading> ports = with_role(Role::port);
  if (devices.size() < 2 || ports.size() < 2) return std::nullopt;
  const auto fit = [&](int a, int b) {
    return int{belong_together(ports[a], devices[0])} + int{belong_together(ports[b], devices[1])};
  };
  if (fit(1, 0) > fit(0, 1)) std::swap(ports[0], ports[1]);
  for (std::size_t i = 0; i < 2; ++i) {
    found.ends.at(i) = {.device = devices[i].column, .port = ports[i].column};
    if (!devices[i].noun.empty())
      found.ends.at(i).kind = devices[i].noun == "host" ? DeviceKind::host : DeviceKind::fabric_switch;
  }
  const std::vector<Heading> places = with_role(Role::place);
  // Either each end's places stand before its device, or the second end's follow theirs.
  const bool places_lead = std::none_of(places.begin(), places.end(),
                                        [&](const Heading& place) { return place.column > devices[1].column; });
  for (const Heading& heading : all) {
    EndColumns& end = found.ends.at(end_for(heading, devices, places_lead));
    const bool leads_unnamed = found.cells[heading.column].empty() && heading.column < devices[0].column;
    if ((heading.role == Role::place || leads_unnamed) && end.places.size() < kMostPlaces)
      end.places.push_back(heading.column);
    if (heading.role == Role::type) end.type = heading.column;
    if (heading.role == Role::speed && !found.speed) found.speed = heading.column;
  }
  return found;
}

}  // namespace

std::vector<std::string> csv_cells(std::string_view line, char separator, bool& open_quote) {
  std::vector<std::string> cells(1);
  open_quote = false;
  bool blank = true;
  for (std::size_t i = 0; i < line.size(); ++i) {
    const char c = line[i];
    if (c == '"' && open_quote && line.substr(i + 1).starts_with('"')) {
      cells.back() += line[++i];
    } else if (c == '"' && (open_quote || blank)) {
      open_quote = !open_quote;
    } else if (c == separator && !open_quote) {
      if (cells.size() > kMostColumns) cells.pop_back();
      cells.emplace_back();
    } else {
      cells.back() += c == '\t' ? ' ' : c;
    }
    blank = c == ' ' ? blank : cells.back().empty() && c == separator;
  }
  cells.resize(std::min(cells.size(), kMostColumns));
  for (std::string& cell : cells) cell = std::string(trim(cell));
  return cells;
}

std::optional<Headings> headings_in(std::string_view line) {
  for (const char separator : {',', ';', '\t', '|'}) {
    if (std::count(line.begin(), line.end(), separator) < 3) continue;
    if (auto found = headings_with(line, separator)) return found;
  }
  return std::nullopt;
}

}  // namespace fabricvet::fabric

#include "judge/criteria.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cctype>

#include "judge/contract/codes.hpp"
#include "judge/contract/read.hpp"
#include "model/hostlist.hpp"

namespace fabricvet::judge {
namespace {

constexpr std::size_t kMostGroups = 100;
constexpr std::size_t kMostWaivers = 1000;
constexpr std::size_t kMostNamedNodes = 200'000;
constexpr int kHighestGpuIndex = 1023;
/// Below 1, so that a bare "1", meant as 1%, is refused.
constexpr double kWidestTolerance = 0.9;

void read_tolerance(const input::Value& section, Criteria& criteria) {
  const input::Map map = section.map(words("warn", "fail"));
  if (const auto fail = map.find("fail")) criteria.fail = fail->share(kWidestTolerance);
  const auto warn = map.find("warn");
  criteria.states_tolerance = !map.entries().empty();
  criteria.warn = warn ? warn->share(kWidestTolerance) : std::min(criteria.warn, criteria.fail);
  if (criteria.warn > criteria.fail) {
    section.refuse(fmt::format("warn ({:g}%) is above fail ({:g}%). Lower warn, or raise fail.", 100 * criteria.warn,
                               100 * criteria.fail));
  }
}

std::vector<input::Value> entries_of(const input::Value& section, std::string_view what, std::size_t most) {
  std::vector<input::Value> entries = section.list();
  if (entries.size() > most)
    section.refuse(fmt::format("there are {} {}, and at most {} are allowed.", entries.size(), what, most));
  return entries;
}

/// Expands the file's host lists, which together may name only so many nodes.
class HostLists {
 public:
  std::set<std::string> read(const input::Value& value) {
    std::set<std::string> nodes;
    for (std::string list : texts_of(value)) {
      // As in "node01 node02". Slurm takes that too.
      for (std::size_t i = 0, depth = 0; i < list.size(); ++i) {
        depth = list[i] == '[' ? 1 : list[i] == ']' ? 0 : depth;
        if (depth == 0 && std::isspace(static_cast<unsigned char>(list[i])) != 0) list[i] = ',';
      }
      try {
        const std::vector<std::string> names = expand_hostlist(list, left_);
        left_ -= names.size();
        nodes.insert(names.begin(), names.end());
      } catch (const UsageError& error) {
        value.refuse(error.what());
      }
    }
    if (nodes.empty()) value.refuse("this host list names no node.");
    return nodes;
  }

 private:
  std::size_t left_ = kMostNamedNodes;
};

void read_group(const input::Value& entry, HostLists& lists, Criteria& criteria) {
  const input::Map map = entry.map(words("name", "nodes", "expect", "limits"));
  Group group{.nodes = lists.read(map.at("nodes"))};
  const auto name = map.find("name");
  group.name = name ? name->text() : compress_hostlist({group.nodes.begin(), group.nodes.end()});
  if (std::ranges::count(criteria.groups, group.name, &Group::name) > 0)
    entry.refuse("an earlier group has the same name, or has none and the same nodes. Join the two, or name each.");
  const int index = static_cast<int>(criteria.groups.size());
  criteria.groups.push_back(std::move(group));
  const std::size_t terms = criteria.expectations.size() + criteria.limits.size();
  if (const auto section = map.find("expect")) read_expectations(*section, index, criteria);
  if (const auto section = map.find("limits")) read_limits(*section, index, criteria);
  if (terms == criteria.expectations.size() + criteria.limits.size())
    entry.refuse("this group has no requirements. Give it 'expect' or 'limits', indented as its 'nodes' is.");
}

std::string code_in(const input::Value& value) { return std::string(finding_codes()[value.word(finding_codes())]); }

void read_failing_warnings(const input::Value& section, Criteria& criteria) {
  constexpr auto kYes = words("true", "yes", "on", "1", "all");
  constexpr auto kNo = words("false", "no", "off", "0", "none");
  const std::vector<std::string> texts = texts_of(section);
  const std::string first = lowercase(texts.front());
  criteria.all_warnings_fail = texts.size() == 1 && std::ranges::count(kYes, first) > 0;
  if (criteria.all_warnings_fail || (texts.size() == 1 && std::ranges::count(kNo, first) > 0)) return;
  for (const input::Value& code : section.list()) criteria.failing_warnings.insert(code_in(code));
}

Waiver read_waiver(const input::Value& entry, HostLists& lists) {
  const input::Map map = entry.map(words("code", "reason", "node", "nodes", "gpu", "nic", "switch", "expect"));
  Waiver waiver{{entry.line()}, code_in(map.at("code"))};
  waiver.reason = map.at("reason").text();
  std::vector<std::string> places;
  for (const auto& [key, value] : map.entries()) {
    if (key == "code" || key == "reason") continue;
    const std::vector<std::string> texts = texts_of(value);
    places.push_back(fmt::format("{}{}", key == "gpu" ? "GPU " : "", fmt::join(texts, ",")));
    if (key == "nic") waiver.nics = {texts.begin(), texts.end()};
    if (key == "switch") waiver.leaf = value.text();
    if (key.starts_with("node")) waiver.nodes.merge(lists.read(value));
    for (const input::Value& gpu : key == "gpu" ? value.list() : std::vector<input::Value>())
      waiver.gpus.insert(static_cast<int>(gpu.count(0, kHighestGpuIndex)));
    if (key != "expect") continue;
    if (waiver.code != "unmet-expectation") value.refuse("'expect' goes only with the code unmet-expectation.");
    waiver.key = name_of(read_expect_key(value));
  }
  waiver.text = places.empty() ? waiver.code : fmt::format("{} at {}", waiver.code, fmt::join(places, " "));
  return waiver;
}

}  // namespace

std::vector<std::string> texts_of(const input::Value& value) {
  std::vector<std::string> texts;
  for (const input::Value& item : value.list()) texts.push_back(item.text());
  if (texts.empty()) value.refuse("a value is missing here. Give one, or remove the key.");
  return texts;
}

std::string as_written(const input::Value& value) {
  std::vector<std::string> texts = texts_of(value);
  for (std::string& text : texts) {
    const bool plain = text.find_first_of(",[]{}#'\"") == std::string::npos && text.find(": ") == std::string::npos &&
                       std::isalnum(static_cast<unsigned char>(text.front())) != 0;
    if (plain) continue;
    std::string quoted = "'";
    for (const char c : text) quoted.append(c == '\'' ? 2 : 1, c);
    text = quoted + "'";
  }
  return texts.size() == 1 ? texts.front() : fmt::format("[{}]", fmt::join(texts, ", "));
}

Criteria parse_criteria(const std::string& text, const std::string& name) {
  const input::Map sections =
      input::load(text, name).map(words("expect", "tolerance", "limits", "groups", "fail_on_warnings", "waivers"));
  Criteria criteria;
  HostLists lists;
  if (const auto section = sections.find("expect")) read_expectations(*section, -1, criteria);
  if (const auto section = sections.find("tolerance")) read_tolerance(*section, criteria);
  if (const auto section = sections.find("limits")) read_limits(*section, -1, criteria);
  if (const auto section = sections.find("groups")) {
    for (const input::Value& entry : entries_of(*section, "groups", kMostGroups)) read_group(entry, lists, criteria);
  }
  if (const auto section = sections.find("fail_on_warnings")) read_failing_warnings(*section, criteria);
  if (const auto section = sections.find("waivers")) {
    for (const input::Value& entry : entries_of(*section, "waivers", kMostWaivers))
      criteria.waivers.push_back(read_waiver(entry, lists));
  }
  return criteria;
}

}  // namespace fabricvet::judge

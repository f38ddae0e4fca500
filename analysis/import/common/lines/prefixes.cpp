#include "import/common/lines/prefixes.hpp"

#include <algorithm>

#include "import/common/lines/shapes.hpp"
#include "import/common/words.hpp"
#include "model/names.hpp"

namespace fabricvet::import {
namespace {

bool take_any_shape(std::string_view& text, std::initializer_list<std::string_view> shapes) {
  return std::any_of(shapes.begin(), shapes.end(), [&](std::string_view shape) { return take_shape(text, shape); });
}

/// The host and program after syslog's time: " node01 bash[4711]:".
void take_syslog_source(std::string_view& text) {
  const std::string_view head = text.substr(0, 200);
  const auto colon = head.find(':');
  if (colon == std::string_view::npos || !head.starts_with(' ')) return;
  const std::string_view source = head.substr(1, colon - 1);
  // Two words of a tool's own, such as "nvbandwidth Version:" or "Device 0:", have a capital or end in a bare number.
  const auto names = words_of(source);
  if (names.size() != 2 || !is_any_letter(names[0][0])) return;
  if (source.ends_with(']') || (is_small_letter(names[0][0]) && is_small_letter(names[1][0])))
    text.remove_prefix(colon + 1);
}

bool take_timestamp(std::string_view& text) {
  std::string_view rest = text;
  const bool bracket = take_shape(rest, "[");
  if (bracket) take_shape(rest, "_");
  if (bracket && take_shape(rest, "9.9]")) {  // Seconds since the start, as dmesg has them.
    text = rest;
    return true;
  }
  const bool weekday = take_shape(rest, "@@@_@@@_9_");
  const bool syslog = !weekday && take_shape(rest, "@@@_9_");
  if (!weekday && !syslog) take_any_shape(rest, {"9-9-9T", "9-9-9_", "9/9/9_"});
  if (!take_shape(rest, "9:9:9")) return false;
  take_any_shape(rest, {".9", ",9"});
  take_any_shape(rest, {"Z", "+9:9", "-9:9", "+9", "-9", " UTC", " +9", " AM", " PM"});
  if (weekday) take_any_shape(rest, {"_9", "_@@@_9"});
  if (bracket && !take_shape(rest, "]")) return false;
  if (syslog && !bracket) take_syslog_source(rest);
  take_any_shape(rest, {":$", " stdout F$", " stderr F$", " - "});
  text = rest;
  return true;
}

/// Sets `rank` from the tag's last number.
bool take_tag(std::string_view& text, std::optional<std::int64_t>& rank) {
  const std::string_view before = text;
  if (take_any_shape(text, {"<stdout>:", "<stderr>:"})) return true;
  if (!take_any_shape(text, {"[9,9]<std@@@>:", "[9]<std@@@>:", "[rank9]:", "[default9]:", "[9,9]$", "[9]$", "9:$"})) {
    // Open MPI 5 may put a job's name in place of its number.
    const auto end = text.starts_with('[') ? text.substr(0, 128).find("]<std") : std::string_view::npos;
    std::string_view rest = end == std::string_view::npos ? std::string_view() : text.substr(end);
    if (!take_shape(rest, "]<std@@@>:")) return false;
    text = rest;
  }
  std::string_view tag = before.substr(0, before.size() - text.size());
  tag = tag.substr(0, tag.find_last_of("0123456789") + 1);
  rank = integer_in(tag.substr(tag.find_last_not_of("0123456789") + 1));
  return true;
}

}  // namespace

std::optional<std::int64_t> take_prefixes(std::string_view& text) {
  std::optional<std::int64_t> rank;
  text = trim(text);
  while (take_shape(text, ">") || take_timestamp(text) || take_tag(text, rank)) take_shape(text, "_");
  return rank;
}

std::optional<Label> label_of(std::string_view text) {
  const bool pod = take_shape(text, "[pod/");
  const auto length = static_cast<std::size_t>(
      std::find_if_not(text.begin(), text.end(), [&](char c) { return is_host_character(c) || (pod && c == '/'); }) -
      text.begin());
  if (length == 0 || length > 253 || !is_alphanumeric(text.front())) return std::nullopt;
  Label label{text.substr(0, length), text.substr(length)};
  if (pod) return take_shape(label.rest, "]$") ? std::optional(label) : std::nullopt;
  label.is_host = take_shape(label.rest, ":$");
  if (!label.is_host && !(is_any_letter(text.front()) && take_shape(label.rest, "_|$"))) return std::nullopt;
  // "Output: " and "Before: " are prose.
  const bool numbered = label.name.find_first_of("0123456789-") != std::string_view::npos;
  if (label.is_host && (is_tool_word(label.name) || !(numbered || is_small_letter(text.front())))) return std::nullopt;
  return label;
}

std::string without_inner_tags(std::string_view row, bool whole) {
  if (row.find_first_of(":[") == std::string_view::npos) return std::string(row);
  std::string plain;
  std::optional<std::int64_t> rank;
  while (!row.empty()) {
    std::string_view rest = row;
    const char c = row.front();
    const bool boundary =
        plain.empty() || plain.back() == ' ' || c == '[' || c == '<' || (is_any_letter(c) && is_decimal(plain.back()));
    if (c != ' ' && boundary && (take_timestamp(rest) || take_tag(rest, rank))) {
      if (std::string_view own = row; whole && take_shape(own, "9-9-9_9:9:9") && own.empty()) return plain.append(row);
      plain += ' ';
      row = rest;
    } else {
      plain += c;
      row.remove_prefix(1);
    }
  }
  return std::string(trim(plain));
}

}  // namespace fabricvet::import

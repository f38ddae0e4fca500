#include "import/common/json_objects.hpp"

#include <fmt/format.h>

#include "import/common/lines/lines.hpp"
#include "import/formats.hpp"
#include "model/error.hpp"
#include "model/units.hpp"

namespace fabricvet::import {
namespace {

/// A brace with a key or nothing after it.
std::size_t object_start(std::string_view text) {
  for (auto at = text.find('{'); at != std::string_view::npos; at = text.find('{', at + 1)) {
    const auto next = text.find_first_not_of(' ', at + 1);
    if (next == std::string_view::npos || text[next] == '"') return at;
  }
  return std::string_view::npos;
}

}  // namespace

// A stray brace in prose, or an object that was cut short, must not swallow the rest of the log.
bool JsonObjects::goes_on_with(std::string_view text) const {
  if (text.starts_with('{')) return std::string_view(":[,").find(object_.back()) != std::string_view::npos;
  if (is_tool_banner(text)) return false;
  return std::string_view("\"}[],:").find(text.front()) != std::string_view::npos ||
         text.find_first_not_of("0123456789+-.eE,]} ") == std::string_view::npos || text.starts_with("null");
}

std::string_view JsonObjects::collect(std::string_view text) {
  bool quoted = false;
  std::size_t at = 0;
  for (bool closed = false; at < text.size() && !closed; ++at) {
    if (text[at] == '"') {
      quoted = !quoted;
    } else if (quoted) {
      if (text[at] == '\\' && at + 1 < text.size()) ++at;
    } else if (text[at] == '{') {
      ++depth_;
    } else if (text[at] == '}') {
      closed = --depth_ == 0;
    }
  }
  if (object_.size() + at > kLargestJson) {
    throw UsageError(fmt::format("the JSON object at line {} is larger than the limit of {}.", first_line_,
                                 format_size(kLargestJson)));
  }
  if (!object_.empty()) object_ += '\n';
  object_ += text.substr(0, at);
  if (depth_ == 0 || quoted) flush();
  return text.substr(at);
}

void JsonObjects::take(const Line& line) {
  if (depth_ > 0 && line.text.empty()) return;
  if (depth_ > 0 && !goes_on_with(line.text)) flush();
  std::string_view rest = line.text;
  do {
    if (depth_ == 0) {
      const std::size_t start = object_start(rest);
      Line text = line;
      text.text = trim(rest.substr(0, std::min(start, kLongestLine)));
      text.cut = start == std::string_view::npos && (line.cut || rest.size() > kLongestLine);
      if (start != 0) on_text_(text);
      if (start == std::string_view::npos) return;
      rest.remove_prefix(start);
      first_line_ = line.number;
    }
    rest = collect(rest);
  } while (!rest.empty());
}

void JsonObjects::flush() {
  if (object_.size() > 1) on_object_(object_, first_line_);
  object_ = std::string();
  depth_ = 0;
}

}  // namespace fabricvet::import

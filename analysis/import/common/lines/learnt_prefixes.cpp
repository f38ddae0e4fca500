#include "import/common/lines/learnt_prefixes.hpp"

#include <algorithm>
#include <utility>
#include <vector>

#include "import/common/lines/prefixes.hpp"
#include "import/common/lines/shapes.hpp"
#include "import/common/words.hpp"
#include "import/formats.hpp"

namespace fabricvet::import {
namespace {

constexpr std::size_t kLongestPrefix = 200;
constexpr std::size_t kMostShapes = 16384;
constexpr std::size_t kMostBeginnings = 1U << 18U;
constexpr std::size_t kBannerStart = 8;

/// The text with one '9' for each number and one space for each gap, and where each of those characters ends in it.
struct Outline {
  std::string text;
  std::vector<std::size_t> ends;

  explicit Outline(std::string_view line) {
    for (std::size_t at = 0; at < line.size(); ++at) {
      const char c = is_decimal(line[at]) ? '9' : line[at];
      if (text.empty() || text.back() != c || (c != '9' && c != ' ')) {
        text += c;
        ends.emplace_back();
      }
      ends.back() = at + 1;
    }
  }
};

bool is_boundary(std::string_view text, std::size_t at) {
  return text[at] != ' ' && !(is_alphanumeric(text[at - 1]) && is_alphanumeric(text[at]));
}

/// How much stands before a tool's first line and any launcher's tags; 0 if the line has none, or begins with it.
std::size_t length_before_banner(std::string_view text) {
  if ((text.starts_with('#') && is_tool_banner(text)) || contains(text, "CCL INFO")) return 0;
  for (std::size_t at = 1; at < std::min(text.size(), kLongestPrefix); ++at) {
    if (!(is_any_letter(text[at]) || text[at] == '#' || text[at] == '[') || !is_boundary(text, at) ||
        !is_tool_banner(text.substr(at)))
      continue;
    if (text.find_first_not_of("#*`|\\ ") >= at || is_tool_banner(text)) return 0;
    for (std::size_t tag = text.find('[', 1); tag < at; tag = text.find('[', tag + 1)) {
      std::string_view rest = text.substr(tag);
      take_prefixes(rest);
      if (rest.size() == text.size() - at) return tag;
    }
    return at;
  }
  return 0;
}

}  // namespace

std::optional<int> LearntPrefixes::writer_of(std::string_view prefix) const {
  for (std::size_t length = prefix.size(); length > 0; --length) {
    const auto found = writers_.find(prefix.substr(0, length));
    if (found != writers_.end()) return found->second;
  }
  return std::nullopt;
}

int LearntPrefixes::learn(std::string_view prefix, std::string_view banner) {
  const std::string shape = Outline(prefix).text;
  // A title may be indented.
  prefix = prefix.substr(0, prefix.find_last_not_of(' ') + 2);
  if (const auto known = writers_.find(prefix); known != writers_.end()) return known->second;
  const auto [taught, is_new] = shapes_.try_emplace(shape, banner.substr(0, kBannerStart));
  // A tool's second line may be a banner too, but then another.
  if (!is_new && !banner.starts_with(taught->second)) return writer_of(prefix).value_or(writers_[shape]);
  const int writer = confirmed_ ? static_cast<int>(names_.size()) : 0;
  std::string& name = names_[writer];
  for (std::size_t at = 0, end = 0; name.empty() && at < prefix.size(); at = end + 1) {
    for (end = at; end < prefix.size() && is_host_character(prefix[end]);) ++end;
    if (looks_like_host(prefix.substr(at, end - at))) name = prefix.substr(at, end - at);
  }
  for (std::size_t length = 1; length <= prefix.size() && writers_.size() < kMostBeginnings; ++length) {
    if (length == prefix.size() || (length > 1 && is_decimal(prefix[length - 2]) && !is_decimal(prefix[length - 1])))
      writers_[std::string(prefix.substr(0, length))] = writer;
  }
  return writers_[shape] = writer;
}

int LearntPrefixes::take(std::string_view& text) {
  std::size_t length = shapes_.size() < kMostShapes ? length_before_banner(text) : 0;
  const bool teaches = length > 0;
  std::string line;  // With the space that trimming took from a prefix that stands alone.
  std::string_view shape;
  if (!teaches && !shapes_.empty()) {
    line = std::string(text.substr(0, kLongestPrefix)) + ' ';
    const Outline outline(line);
    const auto after = shapes_.upper_bound(outline.text);
    if (after != shapes_.begin() && outline.text.starts_with(std::prev(after)->first)) {
      shape = std::prev(after)->first;
      length = outline.ends[shape.size() - 1];
    }
  }
  confirmed_ = confirmed_ || (had_prefix_ && length > 0);
  // The tool goes on without it, so that was prose, or the end of a line that was cut.
  if (length == 0 && !confirmed_ && !shapes_.empty() && may_open_run(text)) *this = {};
  had_prefix_ = length > 0;
  if (length == 0) return 0;
  const std::string_view prefix = teaches ? text.substr(0, length) : std::string_view(line).substr(0, length);
  text.remove_prefix(std::min(length, text.size()));
  if (!teaches) return writer_of(prefix).value_or(writers_[std::string(shape)]);
  std::string_view banner = text;
  take_prefixes(banner);
  return learn(prefix, banner);
}

LearntPrefixes LearntPrefixes::shapes_alone() const {
  LearntPrefixes fresh;
  if (confirmed_) fresh.shapes_ = shapes_;
  return fresh;
}

std::string_view LearntPrefixes::name_of(int writer) const {
  const auto found = names_.find(writer);
  return found == names_.end() ? std::string_view() : found->second;
}

}  // namespace fabricvet::import

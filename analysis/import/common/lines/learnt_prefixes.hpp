#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>

namespace fabricvet::import {

/// Prefixes of launchers that are not known by name. Whatever stands before a tool's first line is taken for one, and
/// so is the same text with other numbers before later lines.
class LearntPrefixes {
 public:
  /// Takes such a prefix off the text. Returns the number of the writer whose line it is: 0 for the first that had a
  /// prefix, as for lines without one.
  int take(std::string_view& text);
  /// What knows the shapes that this has seen on several lines, and none of their writers: to read those lines anew.
  [[nodiscard]] LearntPrefixes shapes_alone() const;
  /// The first word of the writer's prefix that could be a host's name, or nothing.
  [[nodiscard]] std::string_view name_of(int writer) const;

 private:
  int learn(std::string_view prefix, std::string_view banner);
  [[nodiscard]] std::optional<int> writer_of(std::string_view prefix) const;

  std::map<std::string, std::string, std::less<>> shapes_;  ///< Each with the start of the banner that taught it.
  /// The latest writer by each prefix, and by each of its beginnings that ends a number: times and counters vary.
  std::map<std::string, int, std::less<>> writers_;
  std::map<int, std::string> names_;
  bool confirmed_ = false;  ///< Two lines in a row had a prefix, as they do not in prose that cites a tool.
  bool had_prefix_ = false;
};

}  // namespace fabricvet::import

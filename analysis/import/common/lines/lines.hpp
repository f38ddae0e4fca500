#pragma once

#include <cstdint>
#include <functional>
#include <istream>
#include <string>

namespace fabricvet::import {

/// Only a line that holds JSON may be longer; the rest of any other is dropped.
inline constexpr std::size_t kLongestLine = std::size_t{1} << 16U;
inline constexpr std::size_t kLargestJson = std::size_t{1} << 27U;

struct RawLine {
  std::int64_t number = 0;
  std::string text;  ///< UTF-8, with no line break or NUL.
  bool cut = false;
};

/// Reads in chunks. `each` may change the text. Throws UsageError for what is empty, not text, or over `limit` bytes.
void for_each_line(std::istream& in, std::int64_t limit, const std::function<void(RawLine&)>& each);

/// Why a log past the limit is refused.
std::string too_large(std::int64_t limit);

}  // namespace fabricvet::import

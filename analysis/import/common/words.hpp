#pragma once

#include <algorithm>
#include <charconv>
#include <cmath>
#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

namespace fabricvet::import {

/// The pieces between runs of spaces.
inline std::vector<std::string_view> words_of(std::string_view text) {
  std::vector<std::string_view> found;
  for (auto first = text.find_first_not_of(' '); first != std::string_view::npos;) {
    const auto end = text.find(' ', first);
    found.push_back(text.substr(first, end - first));
    first = text.find_first_not_of(' ', end);
  }
  return found;
}

inline bool contains(std::string_view text, std::string_view part) { return text.find(part) != std::string_view::npos; }

inline bool starts_with_any(std::string_view text, std::initializer_list<std::string_view> starts) {
  return std::any_of(starts.begin(), starts.end(), [&](std::string_view start) { return text.starts_with(start); });
}

/// Whether a figure that is printed with two decimals or more has them still.
inline bool has_two_decimals(std::string_view word) { return contains(word, ".") && word.size() - word.find('.') > 2; }

/// Nothing unless the whole word is an integer.
inline std::optional<std::int64_t> integer_in(std::string_view word, int base = 10) {
  std::int64_t value = 0;
  const auto [end, error] = std::from_chars(word.data(), word.data() + word.size(), value, base);
  if (error != std::errc{} || end != word.data() + word.size()) return std::nullopt;
  return value;
}

/// Nothing unless the whole word is a finite number that is not negative.
inline std::optional<double> number_in(std::string_view word) {
  double value = 0;
  const auto [end, error] = std::from_chars(word.data(), word.data() + word.size(), value);
  if (error != std::errc{} || end != word.data() + word.size() || !std::isfinite(value) || value < 0)
    return std::nullopt;
  return value;
}

}  // namespace fabricvet::import

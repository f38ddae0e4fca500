#include "model/names.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cctype>
#include <numeric>

#include "model/error.hpp"

namespace fabricvet {
namespace {

std::string folded(std::string_view word) {
  std::string text = lowercase(trim(word));
  std::erase_if(text, [](char c) { return c == '-' || c == '_'; });
  return text;
}

std::size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<std::size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : a) {
    std::size_t diagonal = row[0]++;
    for (std::size_t j = 1; j <= b.size(); ++j) {
      const std::size_t replaced = diagonal + (letter == b[j - 1] ? 0 : 1);
      diagonal = row[j];
      row[j] = std::min({row[j] + 1, row[j - 1] + 1, replaced});
    }
  }
  return row.back();
}

}  // namespace

std::string_view trim(std::string_view text) {
  constexpr std::string_view kSpace = " \t\r\n\f\v";
  const auto first = text.find_first_not_of(kSpace);
  if (first == std::string_view::npos) return {};
  return text.substr(first, text.find_last_not_of(kSpace) - first + 1);
}

std::string lowercase(std::string_view text) {
  std::string lower(text);
  for (char& c : lower) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  return lower;
}

std::vector<std::string_view> split(std::string_view text, char separator) {
  std::vector<std::string_view> pieces;
  for (auto end = text.find(separator); end != std::string_view::npos; end = text.find(separator)) {
    pieces.push_back(trim(text.substr(0, end)));
    text.remove_prefix(end + 1);
  }
  pieces.push_back(trim(text));
  return pieces;
}

std::string shell_quoted(std::string_view word) {
  const auto plain = [](unsigned char c) {
    return std::isalnum(c) != 0 || std::string_view("+,-./:=@_").find(static_cast<char>(c)) != std::string_view::npos;
  };
  if (!word.empty() && std::all_of(word.begin(), word.end(), plain)) return std::string(word);
  std::string quoted = "'";
  for (const char c : word) quoted += c == '\'' ? std::string("'\\''") : std::string(1, c);
  return quoted + "'";
}

std::string_view nearest_word(std::string_view word, std::span<const std::string_view> known) {
  const std::string typed = folded(word.substr(0, 64));
  std::string_view best;
  std::size_t best_distance = std::max<std::size_t>(2, typed.size() / 2) + 1;
  for (const std::string_view candidate : known) {
    const std::size_t distance = edit_distance(typed, folded(candidate));
    if (distance < std::min(best_distance, candidate.size())) {
      best = candidate;
      best_distance = distance;
    }
  }
  return best;
}

std::size_t find_word(std::string_view word, std::span<const std::string_view> known, std::string_view what) {
  const std::string typed = folded(word);
  std::vector<std::string_view> choices;
  for (std::size_t i = 0; i < known.size(); ++i) {
    if (known[i].empty()) continue;
    if (folded(known[i]) == typed) return i;
    choices.push_back(known[i]);
  }
  const std::string_view nearest = nearest_word(word, choices);
  throw UsageError(fmt::format("unknown {} '{}'{} Choose from: {}.", what, word.substr(0, 64),
                               nearest.empty() ? "." : fmt::format(": did you mean '{}'?", nearest),
                               fmt::join(choices, ", ")));
}

}  // namespace fabricvet

#include "html/columns.hpp"

#include <algorithm>

namespace fabricvet::html {
namespace {

/// The letters from '#' to '~', but for the two that JSON in a script element would have to escape.
constexpr std::uint32_t kLetters = 90;

char letter_for(std::uint32_t digit) {
  std::uint32_t letter = '#' + digit;
  if (letter >= '<') ++letter;
  if (letter >= '\\') ++letter;
  return static_cast<char>(letter);
}

}  // namespace

std::size_t Columns::add(const std::vector<std::int32_t>& integers) {
  std::vector<std::uint32_t> codes;
  codes.reserve(integers.size());
  for (const std::int32_t integer : integers) codes.push_back(std::max(integer, -1) + 1);
  return keep(nullptr, codes);
}

std::size_t Columns::add(const std::vector<double>& figures) {
  Json values = Json::array();
  std::unordered_map<double, std::uint32_t> known;
  std::vector<std::uint32_t> codes;
  for (const double figure : figures) {
    const auto [entry, is_new] = known.try_emplace(std::isfinite(figure) ? significant(figure) : -1, known.size());
    if (is_new) values.push_back(rounded(figure));
    codes.push_back(entry->second);
  }
  return keep(std::move(values), codes);
}

std::size_t Columns::add(const std::vector<std::string>& texts) {
  Json values = Json::array();
  std::unordered_map<std::string_view, std::uint32_t> known;
  std::vector<std::uint32_t> codes;
  for (const std::string& text : texts) {
    const auto [entry, is_new] = known.try_emplace(text, known.size());
    if (is_new) values.push_back(text);
    codes.push_back(entry->second);
  }
  return keep(std::move(values), codes);
}

std::size_t Columns::keep(Json values, const std::vector<std::uint32_t>& codes) {
  int width = 0;
  for (std::uint32_t rest = codes.empty() ? 0 : std::ranges::max(codes); rest > 0; rest /= kLetters) ++width;
  std::string letters;
  for (std::uint32_t code : codes) {
    for (int place = 0; place < width; ++place, code /= kLetters) letters += letter_for(code % kLetters);
  }
  Json column{{"values", std::move(values)}, {"width", width}, {"codes", std::move(letters)}};
  const auto [entry, is_new] = indices_.try_emplace(text_of(column), list_.size());
  if (is_new) {
    bytes_ += entry->first.size();
    list_.push_back(std::move(column));
  }
  return entry->second;
}

void Columns::truncate(std::size_t count) {
  while (list_.size() > count) {
    const std::string text = text_of(list_.back());
    bytes_ -= text.size();
    indices_.erase(text);
    list_.erase(list_.size() - 1);
  }
}

}  // namespace fabricvet::html

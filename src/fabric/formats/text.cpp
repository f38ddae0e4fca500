#include "fabric/formats/text.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "fabric/identity.hpp"
#include "input/terminal.hpp"
#include "model/error.hpp"
#include "model/utf8.hpp"

namespace fabricvet::fabric {

void refuse_line(std::string_view file, int line, std::string_view cause) {
  throw UsageError(fmt::format("{}, line {}: {}", file, line, cause));
}

Text::Text(std::string_view text, std::string name) : name_(std::move(name)) {
  constexpr int kMostLines = 2'000'000;
  constexpr std::size_t kLongestLine = std::size_t{1} << 20U;
  if (std::count(text.begin(), text.end(), '\n') > kMostLines)
    refuse(kMostLines + 1, fmt::format("there are more lines than the limit of {}.", kMostLines));
  whole_.reserve(text.size() + 1);  // Never more, so the lines' views stay good.
  for (int number = 1; !text.empty(); ++number) {
    const std::size_t end = std::min(text.find('\n'), text.size());
    if (end > kLongestLine) refuse(number, "the line is longer than the limit of 1 MiB.");
    if (end == text.size()) unended_line_ = number;
    const std::string line = input::without_terminal_codes(text.substr(0, end));
    text.remove_prefix(std::min(end + 1, text.size()));
    if (!trim(line).empty() && !input::is_prompt(trim(line))) {
      whole_ += line;
      lines_.push_back({std::string_view(whole_).substr(whole_.size() - line.size()), number});
    }
    whole_ += '\n';
  }
}

void Text::refuse_as_not(const Line& line, std::string_view what) const {
  constexpr std::size_t kShown = 200;
  refuse(line.number, fmt::format("expected {}, not `{}`.{}", what, cut_to(trim(line.text), kShown),
                                  ends_in(line) ? " Is the file cut short?" : ""));
}

std::string_view Cursor::rest() {
  rest_.remove_prefix(std::min(rest_.find_first_not_of(" \t"), rest_.size()));
  return rest_;
}

bool Cursor::take(std::string_view literal) {
  if (!rest().starts_with(literal)) return false;
  rest_.remove_prefix(literal.size());
  return true;
}

std::optional<int> Cursor::number() {
  const std::string_view text = rest();
  const std::string_view digits = text.substr(0, text.find_first_not_of(kDigits));
  const std::optional<int> value = whole_number(digits);
  if (value) rest_.remove_prefix(digits.size());
  return value;
}

std::optional<std::string_view> Cursor::between(char open, char close) {
  if (!rest().starts_with(open)) return std::nullopt;
  const std::size_t end = rest_.find(close, 1);
  if (end == std::string_view::npos) return std::nullopt;
  const std::string_view inside = rest_.substr(1, end - 1);
  rest_.remove_prefix(end + 1);
  return inside;
}

std::string_view Cursor::word() {
  const std::string_view text = rest();
  const std::string_view found = text.substr(0, text.find_first_of(" \t"));
  rest_.remove_prefix(found.size());
  return found;
}

bool contains(std::string_view text, std::string_view part) { return text.find(part) != std::string_view::npos; }

std::vector<std::string_view> words_in(std::string_view text) {
  std::vector<std::string_view> found;
  for (Cursor cursor(text); !cursor.rest().empty();) found.push_back(cursor.word());
  return found;
}

std::optional<std::string_view> outer_quote(std::string_view text, char mark) {
  const std::size_t first = text.find(mark);
  const std::size_t last = text.rfind(mark);
  if (first == last) return std::nullopt;
  return text.substr(first + 1, last - first - 1);
}

}  // namespace fabricvet::fabric

#pragma once

// A description's lines, and the means to take one apart.

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace fabricvet::fabric {

struct Line {
  std::string_view text;  ///< With its indentation.
  int number = 0;
};

/// Throws UsageError: "FILE, line N: cause".
[[noreturn]] void refuse_line(std::string_view file, int line, std::string_view cause);

/// A file without the prompts and codes of a terminal.
class Text {
 public:
  Text(std::string_view text, std::string name);
  Text(const Text&) = delete;
  Text& operator=(const Text&) = delete;

  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] const std::string& whole() const { return whole_; }
  /// Those that are not blank.
  [[nodiscard]] std::span<const Line> lines() const { return lines_; }
  /// Whether the file ends in this line, with no line break.
  [[nodiscard]] bool ends_in(const Line& line) const { return line.number == unended_line_; }

  [[noreturn]] void refuse(int line, std::string_view cause) const { refuse_line(name_, line, cause); }
  /// "expected `what`, not `the line`."
  [[noreturn]] void refuse_as_not(const Line& line, std::string_view what) const;

 private:
  std::string name_;
  std::string whole_;
  std::vector<Line> lines_;
  int unended_line_ = 0;
};

/// Reads a line from the left, and passes over the blanks before each piece.
class Cursor {
 public:
  explicit Cursor(std::string_view text) : rest_(text) {}

  [[nodiscard]] std::string_view rest();
  /// These leave the cursor where it is if they find nothing.
  bool take(std::string_view literal);
  std::optional<int> number();
  /// What stands between the two marks, if the first comes next.
  std::optional<std::string_view> between(char open, char close);
  /// Up to a blank; empty at the end.
  std::string_view word();

 private:
  std::string_view rest_;
};

bool contains(std::string_view text, std::string_view part);
std::vector<std::string_view> words_in(std::string_view text);
/// Between the first and the last quotation mark, since a node's description may hold some itself.
std::optional<std::string_view> outer_quote(std::string_view text, char mark = '"');

}  // namespace fabricvet::fabric

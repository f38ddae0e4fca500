#pragma once

#include <cstddef>
#include <iosfwd>
#include <string>
#include <string_view>
#include <vector>

namespace fabricvet::report {

inline constexpr std::size_t kLineWidth = 100;

/// Control characters become spaces, so that a name or a reason cannot steer the terminal.
std::string printable(std::string_view text);

/// The printable text as lines that fit, each ended by a newline, the later ones indented further.
std::string paragraph(std::string_view text, std::size_t indent = 0);

struct Cell {
  std::string text;
  std::string marks;  ///< Hang to the right of the column, so that the digits stay in line.
};

/// Labels down the left and cells aligned to the right. Columns that do not fit continue in a block below.
class TextTable {
 public:
  struct Line {
    std::string label;
    std::vector<Cell> cells;
    std::string note;  ///< Follows the cells, or takes the next line if it is too long.
  };

  void add(Line line) { lines_.push_back(std::move(line)); }
  void add_heading(std::string label, const std::vector<std::string>& titles, std::string note = "");
  void write(std::ostream& out) const;

 private:
  std::vector<Line> lines_;
};

}  // namespace fabricvet::report

#include "report/text.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <ostream>
#include <utility>

#include "model/names.hpp"
#include "model/utf8.hpp"

namespace fabricvet::report {
namespace {

constexpr std::size_t kGap = 2;
constexpr std::size_t kLongestLabel = 80;

struct ColumnWidth {
  std::size_t text = 0;
  std::size_t marks = 0;

  [[nodiscard]] std::size_t total() const { return kGap + text + marks; }
};

}  // namespace

std::string printable(std::string_view text) {
  std::string clean(text);
  std::replace_if(
      clean.begin(), clean.end(), [](unsigned char c) { return c < ' ' || c == 0x7f; }, ' ');
  return clean;
}

std::string paragraph(std::string_view text, std::size_t indent) {
  const std::string clean = printable(text);
  std::string lines;
  std::size_t margin = indent;
  for (std::string_view rest = trim(clean); !rest.empty(); margin = indent + kGap) {
    std::size_t end = std::min(rest.size(), kLineWidth - margin);
    if (end < rest.size()) end = std::max<std::size_t>(1, cut_to(rest, std::min(end, rest.rfind(' ', end))).size());
    lines.append(margin, ' ').append(trim(rest.substr(0, end))).push_back('\n');
    rest = trim(rest.substr(end));
  }
  return lines;
}

void TextTable::add_heading(std::string label, const std::vector<std::string>& titles, std::string note) {
  Line line{std::move(label), {}, std::move(note)};
  for (const std::string& title : titles) line.cells.push_back({title});
  add(std::move(line));
}

void TextTable::write(std::ostream& out) const {
  std::size_t labels = 0;
  std::vector<ColumnWidth> widths;
  for (const Line& line : lines_) {
    labels = std::max(labels, std::min(line.label.size(), kLongestLabel));
    widths.resize(std::max(widths.size(), line.cells.size()));
    for (std::size_t i = 0; i < line.cells.size(); ++i) {
      widths[i].text = std::max(widths[i].text, line.cells[i].text.size());
      widths[i].marks = std::max(widths[i].marks, line.cells[i].marks.size());
    }
  }
  for (std::size_t first = 0, end = 0; first < widths.size(); first = end) {
    std::size_t used = kGap + labels + widths[end++].total();
    while (end < widths.size() && used + widths[end].total() <= kLineWidth) used += widths[end++].total();
    if (first > 0) out << '\n';
    for (const Line& line : lines_) {
      std::string text = fmt::format("  {:{}}", cut_to(printable(line.label), kLongestLabel), labels);
      for (std::size_t i = first; i < end; ++i) {
        const Cell cell = i < line.cells.size() ? line.cells[i] : Cell{};
        text += fmt::format("{:>{}}{}", cell.text, kGap + widths[i].text, cell.marks);
        text.append(widths[i].marks - cell.marks.size(), ' ');
      }
      std::string note = end == widths.size() ? printable(line.note) : "";
      if (used + kGap + note.size() <= kLineWidth) text.append(kGap, ' ').append(std::exchange(note, ""));
      text.erase(text.find_last_not_of(' ') + 1);
      if (!text.empty()) out << text << '\n';
      out << paragraph(note, 3 * kGap);
    }
  }
}

}  // namespace fabricvet::report

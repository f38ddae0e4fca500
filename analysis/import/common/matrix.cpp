#include "import/common/matrix.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "import/common/words.hpp"
#include "model/error.hpp"

namespace fabricvet::import {
namespace {

constexpr std::string_view kCellDigits = "0123456789";

bool is_elision(std::string_view word) {
  if (word.starts_with('[') || word.starts_with('(') || word.starts_with('<')) word.remove_prefix(1);
  return word.starts_with("..") || word.starts_with("…") || word.starts_with("⋮") || word.starts_with("snip");
}

/// What posters write in place of a diagonal.
bool is_struck_out(std::string_view word) {
  return word == "-" || word == "--" || word == "---" || word == "–" || word == "—" || word == "x" || word == "X";
}

/// The length of the "12.34" or "N/A" that the text begins with, or 0.
std::size_t printed_cell_length(std::string_view text) {
  if (text.starts_with("N/A")) return 3;
  const std::size_t point = text.find_first_not_of(kCellDigits);
  if (point == 0 || point == std::string_view::npos || text[point] != '.' || text.size() < point + 3) return 0;
  return text.substr(point + 1, 2).find_first_not_of(kCellDigits) == std::string_view::npos ? point + 3 : 0;
}

struct RowCell {
  double value = kUnknown;
  bool printed = false;  ///< With both decimals, or N/A.
};

/// Appends the cells of one word, which are several where they ran together. A mark may follow the last.
bool append_cells(std::string_view word, std::vector<RowCell>& cells) {
  if (const auto value = number_in(word)) {
    cells.push_back({*value, printed_cell_length(word) == word.size()});
    return true;
  }
  const std::size_t before = cells.size();
  for (std::size_t length = printed_cell_length(word); length != 0; length = printed_cell_length(word)) {
    const auto value = number_in(word.substr(0, length));
    if (!value && !word.starts_with("N/A")) break;
    cells.push_back({value.value_or(kUnknown), true});
    word.remove_prefix(length);
  }
  if (word.find_first_of(kCellDigits) != std::string_view::npos) cells.resize(before);
  return cells.size() > before;
}

struct RowText {
  std::optional<std::int64_t> label;
  std::optional<std::int64_t> peer;
  std::vector<RowCell> cells;
  std::optional<std::size_t> elided_at;
  bool comment = false;  ///< Other words follow the cells,
  bool garbled = false;  ///< and some of them should have been cells.

  [[nodiscard]] bool has_figures() const {
    if (garbled && (!cells.empty() || !comment)) return true;
    if (!cells.empty() && cells.front().printed) return true;
    return !comment && std::ranges::any_of(cells, &RowCell::printed);
  }

  /// Other tables and sentences have a figure of two decimals here and there. The last cell may be cut.
  [[nodiscard]] bool is_as_printed() const {
    if (cells.empty()) return garbled;
    return cells.front().printed && !comment &&
           std::all_of(cells.begin(), cells.end() - 1, [](const RowCell& cell) { return cell.printed; });
  }
};

RowText row_text_of(std::string_view text) {
  RowText row;
  const std::size_t arrow = text.find("->");
  if (arrow != std::string_view::npos) {
    const auto before = words_of(text.substr(0, arrow));
    if (before.size() == 1) row.label = integer_in(before[0]);
    if (row.label) text.remove_prefix(arrow + 2);
  }
  const auto words = words_of(text);
  if (words.empty()) return row;
  auto& first = row.label ? row.peer : row.label;
  first = integer_in(words[0]);
  for (std::size_t i = first ? 1 : 0; i < words.size(); ++i) {
    const std::string_view word = words[i];
    if (row.comment) {
      row.garbled = row.garbled || (!row.cells.empty() && printed_cell_length(word) != 0);
    } else if (is_elision(word)) {
      row.elided_at = row.elided_at.value_or(row.cells.size());
    } else if (is_struck_out(word) && row.label == std::ssize(row.cells)) {
      row.cells.emplace_back();
    } else if (word == "inf" || word == "nan" || word == "-nan" ||
               (word.starts_with('-') && printed_cell_length(word.substr(1)) != 0)) {
      row.garbled = true;
    } else if (!append_cells(word, row.cells)) {
      row.comment = true;
    }
  }
  return row;
}

/// A row that has lost its label is all cells; a sentence may begin with a number too.
bool is_figure_row(const RowText& row) {
  if (!row.label) return !row.comment && row.cells.size() > 1 && row.has_figures();
  return *row.label >= 0 && *row.label < 4 * kMatrixGpus && row.has_figures();
}

/// The ascending GPU numbers of a header row; empty for any other line.
std::vector<int> header_columns(std::string_view text) {
  const auto words = words_of(text);
  if (words.empty()) return {};
  const std::string_view corner = words[0];
  const bool has_corner = corner == "GPU" || corner == "CPU" ||
                          (corner.size() > 1 && corner.size() < 5 && corner.front() == 'D' && corner.back() == 'D');
  std::vector<int> columns;
  for (std::size_t i = has_corner ? 1 : 0; i < words.size(); ++i) {
    if (is_elision(words[i])) continue;
    const auto number = integer_in(words[i]);
    if (!number || *number < 0 || (!columns.empty() && *number <= columns.back())) return {};
    if (*number >= kMatrixGpus && columns.size() < kMatrixGpus) return {};
    columns.push_back(matrix_index(*number));
  }
  // "GPU 3" is a poster's heading, and "3" a cut row.
  if (columns.size() == 1 && columns[0] != 0) return {};
  return columns;
}

}  // namespace

int matrix_index(std::int64_t number) {
  if (number < 0 || number >= kMatrixGpus) {
    throw UsageError(fmt::format("the log has a GPU {}, and at most {} GPUs in a node or matrix can be imported",
                                 number, kMatrixGpus));
  }
  return static_cast<int>(number);
}

bool report_matrix(const Matrix& matrix, Matrix::Shape shape, std::size_t listed, Sink& sink, Transcript& run) {
  for (const LogEvent& fault : matrix.faults) sink.note(run, fault.kind, fault.line, fault.text);
  std::size_t due = 1;
  if (shape == Matrix::Shape::square) due = std::max(due, matrix.columns.size());
  if (shape == Matrix::Shape::one_column) due = std::max(due, listed);
  const std::size_t rows = matrix.rows.size();
  if (matrix.elided) {
    sink.note(run, EventKind::remark, matrix.line, "A part of this table was left out of the log.");
  } else if (rows < due && matrix.faults.empty()) {
    sink.note(run, EventKind::died, matrix.line,
              rows == 0 ? "A test was started and has no table."
                        : fmt::format("The table has only {} of its {} rows.", rows, due));
  }
  return !matrix.elided && rows >= due && matrix.faults.empty();
}

bool MatrixReader::is_part(std::string_view text) {
  if (text.empty() || !contains("0123456789DGCN", text.substr(0, 1))) return false;
  return !header_columns(text).empty() || is_figure_row(row_text_of(text));
}

bool MatrixReader::stands_alone(std::string_view text) {
  return is_part(text) && (!header_columns(text).empty() || row_text_of(text).is_as_printed());
}

bool MatrixReader::begins_another(std::string_view text) const {
  if (!rows_seen_) return false;
  if (cells_ == Cells::flags) return text.starts_with("D\\");
  if (!is_part(text)) return false;
  const RowText row = row_text_of(text);
  // A row that is cut after "1 20" looks like a header too.
  if (!is_figure_row(row)) return row.label.value_or(0) == 0;
  return row.label == 0 && (!row.comment || row.cells.size() == matrix_.columns.size());
}

bool MatrixReader::take(const Line& line) {
  if (line.text.empty()) return false;
  if (is_elision(line.text)) {
    if (matrix_.columns.empty() || matrix_.rows.size() < matrix_.columns.size()) matrix_.elided = true;
    return true;
  }
  if (!rows_seen_ && matrix_.columns.empty()) {
    matrix_.columns = header_columns(line.text);
    if (!matrix_.columns.empty()) return true;
  }
  return take_row(line);
}

bool MatrixReader::take_row(const Line& line) {
  RowText row = row_text_of(line.text);
  std::vector<int>& columns = matrix_.columns;
  const bool plain = row.label && !row.comment && !row.cells.empty();
  if (!(is_figure_row(row) || (plain && (cells_ == Cells::flags || row.cells.size() == columns.size())))) return false;
  const bool complete = !columns.empty() && matrix_.rows.size() >= columns.size();
  if (row.comment && row.cells.size() < columns.size() && (complete || row.cells.size() == 1)) return false;
  if (complete && !row.is_as_printed() && row.cells.size() != columns.size()) return false;
  rows_seen_ = true;

  const auto refuse = [&](EventKind kind, std::string_view text) {
    fault(kind, line.number, text);
    return true;
  };
  if (!row.label || *row.label < 0 || row.peer.value_or(0) < 0)
    return refuse(EventKind::unread, "A row of the table has no GPU number.");
  if (columns.empty() && !row.cells.empty()) {
    columns.resize(matrix_index(std::ssize(row.cells) - 1) + 1);
    std::iota(columns.begin(), columns.end(), 0);
  }
  // A comment may begin with a number.
  if (row.comment && row.cells.size() > columns.size() && !row.cells[columns.size()].printed)
    row.cells.resize(columns.size());
  const std::size_t count = row.cells.size();
  const bool shortened = count < columns.size() && row.elided_at == count;
  if (count > columns.size() || (row.garbled && (count < columns.size() || !row.comment)) ||
      (count < columns.size() && row.elided_at && !shortened))
    return refuse(EventKind::unread, "A row's cells do not fit the table's columns.");
  if (count == 0 || (count < columns.size() && !shortened))
    return refuse(EventKind::died, "A row of the table is cut short.");
  if (cells_ == Cells::figures) {
    two_decimals_ = two_decimals_ && std::all_of(row.cells.begin(), row.cells.end() - 1,
                                                 [](const RowCell& cell) { return cell.printed; });
    const RowCell& last = row.cells.back();
    if (!last.printed && !std::isnan(last.value) && (line.cut || (two_decimals_ && count > 1)))
      return refuse(EventKind::died, "A row of the table is cut short.");
  }
  if (!matrix_.rows.empty() && *row.label <= matrix_.rows.back().label)
    return refuse(EventKind::unread, "A row is repeated or out of order, or belongs to a table with no title.");

  Matrix::Row whole{.label = matrix_index(*row.label), .peer = row.peer ? matrix_index(*row.peer) : -1};
  for (const RowCell& cell : row.cells) whole.cells.push_back(cell.value);
  whole.cells.resize(columns.size(), kUnknown);
  matrix_.rows.push_back(std::move(whole));
  matrix_.elided = matrix_.elided || row.elided_at.has_value();
  return true;
}

void MatrixReader::fault(EventKind kind, std::int64_t line, std::string_view text) {
  if (std::ranges::none_of(matrix_.faults, [&](const LogEvent& known) { return known.text == text; }))
    matrix_.faults.push_back({.line = line, .kind = kind, .text = std::string(text)});
}

}  // namespace fabricvet::import

#pragma once

// The tables of GPUs that nvbandwidth and p2pBandwidthLatencyTest print.

#include <cstdint>
#include <string_view>
#include <vector>

#include "import/common/parser.hpp"

namespace fabricvet::import {

inline constexpr int kMatrixGpus = 256;

/// Throws UsageError unless a GPU of that number fits in a matrix.
int matrix_index(std::int64_t number);

struct Matrix {
  struct Row {
    int label = 0;
    int peer = -1;              ///< The b of a label "a->b".
    std::vector<double> cells;  ///< One for each column; NaN where there is no figure.
  };
  enum class Shape : std::uint8_t { square, one_row, one_column };

  std::int64_t line = 0;
  std::vector<int> columns;
  std::vector<Row> rows;         ///< Only those that could be read.
  std::vector<LogEvent> faults;  ///< One for each kind of damage, at its first line.
  bool elided = false;           ///< The poster wrote "..." for a part.
};

/// Notes the matrix's faults and missing rows. `listed` is the number of rows due to a matrix of one column. Returns
/// whether it is whole.
bool report_matrix(const Matrix& matrix, Matrix::Shape shape, std::size_t listed, Sink& sink, Transcript& run);

/// Gathers one matrix from the lines after its title.
class MatrixReader {
 public:
  enum class Cells : std::uint8_t { figures, flags };

  explicit MatrixReader(std::int64_t line, Cells cells = Cells::figures) : cells_(cells) { matrix_.line = line; }

  /// Whether the line is a header row, or a row of figures.
  static bool is_part(std::string_view text);
  /// Whether it is a part even with no title above it, where the figures of any other table may stand.
  static bool stands_alone(std::string_view text);
  /// Whether the line is a header or a first row, where this matrix has rows already.
  [[nodiscard]] bool begins_another(std::string_view text) const;
  /// False for a line that is no part of a matrix, which leaves the matrix open.
  bool take(const Line& line);

  [[nodiscard]] bool has_rows() const { return rows_seen_; }
  [[nodiscard]] const Matrix& matrix() const { return matrix_; }

 private:
  bool take_row(const Line& line);
  void fault(EventKind kind, std::int64_t line, std::string_view text);

  Cells cells_;
  Matrix matrix_;
  bool rows_seen_ = false;
  bool two_decimals_ = true;  ///< Every cell so far is as the tools print it.
};

}  // namespace fabricvet::import

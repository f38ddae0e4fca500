#pragma once

// One row of an nccl-tests table, as printed.

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

#include "model/case.hpp"

namespace fabricvet::import::nccl {

using Words = std::span<const std::string_view>;

/// A number, and how far rounding for print may have moved it.
struct Printed {
  double value = 0;
  double slack = 0;

  [[nodiscard]] double low() const { return value > slack ? value - slack : 0; }
  [[nodiscard]] double high() const { return value + slack; }
  [[nodiscard]] bool within(double fraction) const { return slack <= value * fraction; }
  /// For a rate that a person may have rounded again: off by a whole unit of its last digit, and 1%.
  [[nodiscard]] Printed loosely() const { return {value, 2 * slack + 0.01 * value}; }
};

std::optional<Printed> printed_in(std::string_view word);

/// The figures of one placement.
struct Timing {
  Printed time_us;
  Printed algbw;
  Printed busbw;
  std::optional<Printed> check;  ///< Wrong elements, or the largest deviation. Nothing if the data was not checked.
  bool in_place = false;
};

struct Row {
  std::int64_t line = 0;
  std::int64_t size = 0;
  std::int64_t count = 0;
  std::int64_t root = -1;
  DataType type = DataType::none;
  RedOp redop = RedOp::none;
  bool blank_redop = false;  ///< There is a heading, and nothing under it.
  bool deviation = false;    ///< The check is the largest deviation, as until 2022, rather than a count.
  bool first_era = false;    ///< Times were printed in milliseconds, as until 2019.
  bool cpu_time = false;     ///< The time is that of queueing; the rates still come from the whole operation.
  bool starred = false;
  std::size_t placements = 0;
  std::array<Timing, 2> timing;

  [[nodiscard]] std::span<const Timing> timings() const { return std::span(timing).first(placements); }
  /// How many times `count` elements fit in `size`: the ranks of a collective with shares, else 1. 0 if not whole.
  [[nodiscard]] std::int64_t shares() const;
};

/// What a header says of the rows under it.
struct Columns {
  bool redop = false;
  bool root = false;
  bool deviation = false;
  bool milliseconds = false;
  bool cpu_time = false;
  bool only_in_place = false;
  std::size_t placements = 2;
  std::size_t width = 4;             ///< Cells of one placement, of which time, algbw and busbw come first.
  std::optional<std::size_t> check;  ///< Its position among them.
  std::size_t trailing = 0;          ///< Headings after the last placement.
};

/// Nothing unless the words, without any '#', are the line of column names.
std::optional<Columns> columns_in(Words words);

std::optional<DataType> type_in(std::string_view word);

/// Whether the words begin with a size, a count and a type.
bool begins_row(Words words);

enum class Shape : std::uint8_t { whole, cut, garbled };

struct Reading {
  Shape shape = Shape::garbled;
  Row row;                ///< If cut, it holds the placements that can be trusted.
  std::size_t cells = 0;  ///< How many of the words belong to a cut row.
};

/// With no columns, tries the shapes that are known. `cut` says that the last word may be a part of one.
Reading read_row(Words words, const std::optional<Columns>& columns, bool cut);

/// Whether algbw is `fraction` of size / time.
bool rate_agrees(const Row& row, const Timing& timing, double fraction = 1);

/// Whether algbw leaves out a rank's own share and so equals busbw: hypercube's does, and until 2020 those of
/// all_gather and reduce_scatter did.
bool omits_own_share(const Row& row, const Timing& timing);

/// Whether size, count, time and algbw agree under some convention.
bool adds_up(const Row& row);

}  // namespace fabricvet::import::nccl

#include "import/nccl_tests/row.hpp"

#include <algorithm>
#include <cmath>
#include <vector>

#include "import/common/words.hpp"

namespace fabricvet::import::nccl {
namespace {

constexpr double kLargest = 1e18;  // Past any real figure, and far from overflow in a product of two.

bool is_time_heading(std::string_view word) { return word == "time" || word == "cputime"; }

std::size_t decimals_of(std::string_view word) {
  const auto point = word.find('.');
  return point == std::string_view::npos ? 0 : std::min(word.find_first_of("eE"), word.size()) - point - 1;
}

bool is_cell(std::string_view word) { return word == "N/A" || printed_in(word); }

/// Parts numbers that ran together. Rates have two decimals; the row's first and fifth figures, its times, may have
/// one.
std::vector<std::string_view> parted(Words words, std::size_t time_decimals) {
  std::vector<std::string_view> cells;
  std::size_t with_point = 0;
  for (std::string_view word : words) {
    if (word.starts_with("-1") && printed_in(word.substr(2, 3)) && word[2] != '.') {
      cells.push_back(word.substr(0, 2));
      word.remove_prefix(2);
    }
    const bool digits = word.find_first_not_of("0123456789.") == std::string_view::npos;
    while (digits && word.find('.') != word.rfind('.')) {
      const auto end = std::min(word.size(), word.find('.') + 1 + (with_point++ % 3 == 0 ? time_decimals : 2));
      cells.push_back(word.substr(0, end));
      word.remove_prefix(end);
    }
    if (digits && contains(word, ".")) ++with_point;
    if (!word.empty()) cells.push_back(word);
  }
  return cells;
}

/// Whether more characters could have changed what a check cell says about the data.
bool check_is_whole(std::string_view word, bool deviation) {
  if (word == "N/A" || !deviation) return true;
  const auto exponent = word.find('e');
  return exponent != std::string_view::npos && word.size() >= exponent + 4;
}

/// Reads cells into `timing` until one does not fit, and returns how many did.
std::size_t read_placement(Words cells, const Columns& columns, Timing& timing) {
  const std::array figures{&timing.time_us, &timing.algbw, &timing.busbw};
  std::size_t at = 0;
  for (; at < std::min(columns.width, cells.size()); ++at) {
    const auto word = cells[at];
    const auto number = printed_in(word);
    if (at < figures.size()) {
      if (!number) break;
      *figures.at(at) = *number;
    } else if (at == columns.check) {
      const bool unbounded = columns.deviation && (word == "inf" || word == "nan" || word == "-nan");
      if (unbounded || (!number && number_in(word))) {
        timing.check = Printed{kLargest, 0};
      } else if (number || word == "N/A") {
        timing.check = number;
      } else {
        break;
      }
    } else if (!is_cell(word) && word != "nan" && word != "-nan") {
      break;
    }
  }
  if (columns.milliseconds) timing.time_us = {timing.time_us.value * 1e3, timing.time_us.slack * 1e3};
  return at;
}

Reading read_cells(Words cells, const Columns& columns, bool cut) {
  Reading reading;
  Row& row = reading.row;
  row.size = integer_in(cells[0]).value_or(0);
  row.count = integer_in(cells[1]).value_or(0);
  row.type = type_in(cells[2]).value_or(DataType::none);
  row.deviation = columns.deviation;
  row.first_era = columns.milliseconds;
  row.cpu_time = columns.cpu_time;

  std::size_t at = 3;
  const auto stopped = [&] {
    const bool figures_follow = at < cells.size() && cells.size() - at > 1 &&
                                std::all_of(cells.begin() + static_cast<std::ptrdiff_t>(at) + 1, cells.end(), is_cell);
    reading.shape = figures_follow ? Shape::garbled : Shape::cut;
    reading.cells = at;
    return reading;
  };
  if (at == cells.size()) return stopped();
  if (const auto redop = named<RedOp>(cells[at]); redop || cells[at] == "none") {
    row.redop = redop.value_or(RedOp::none);
    ++at;
  } else {
    row.blank_redop = columns.redop;
  }
  if (columns.root) {
    const auto root = at < cells.size() ? integer_in(cells[at]) : std::nullopt;
    if (!root) return stopped();
    row.root = *root;
    ++at;
  }
  for (std::size_t placement = 0; placement < columns.placements; ++placement) {
    Timing& timing = row.timing.at(placement);
    timing.in_place = placement == 1 || columns.only_in_place;
    const auto read = read_placement(cells.subspan(at), columns, timing);
    at += read;
    if (read < columns.width) return stopped();
    if (at == cells.size()) {
      if (placement + 1 < columns.placements) return stopped();
      if (cut && columns.check == columns.width - 1 && !check_is_whole(cells.back(), columns.deviation))
        return stopped();
    }
    ++row.placements;
  }
  // A timestamp or a poster's note may follow, but no further figures.
  const auto rest = cells.subspan(std::min(cells.size(), at + columns.trailing));
  const bool more = !rest.empty() && std::all_of(rest.begin(), rest.end(), is_cell);
  const bool another_row = rest.size() > 2 && begins_row(rest);
  reading.shape = more || another_row ? Shape::garbled : Shape::whole;
  return reading;
}

/// The layout of a row with no header, given whether it has a root and how wide a placement is.
Columns guessed(Words cells, bool root, std::size_t width) {
  const bool redop = cells.size() > 3 && (named<RedOp>(cells[3]) || cells[3] == "none");
  const std::size_t first = std::size_t{3} + (redop ? 1 : 0) + (root ? 1 : 0);
  Columns columns{.root = root, .width = width, .check = width == 5 ? 4 : 3};
  const auto figures = cells.subspan(std::min(first, cells.size()));
  columns.milliseconds = !figures.empty() && decimals_of(figures[0]) == 3;
  columns.deviation = !root || columns.milliseconds || std::any_of(figures.begin(), figures.end(), [](auto word) {
    return word == "0e+00" || (contains(word, "e-") && printed_in(word));
  });
  if (columns.milliseconds && root && !redop) columns.placements = 1;  // broadcast had no in-place figures.
  return columns;
}

Reading read_unheaded(Words cells, bool cut) {
  std::optional<Reading> partial;
  for (const std::size_t width : {4, 8, 5}) {
    for (const bool root : {true, false}) {
      const Reading reading = read_cells(cells, guessed(cells, root, width), cut);
      if (reading.shape == Shape::whole && adds_up(reading.row)) return reading;
      if (width == 4 && reading.shape == Shape::cut && (!partial || reading.cells > partial->cells)) partial = reading;
    }
  }
  return partial.value_or(Reading{});
}

}  // namespace

std::optional<Printed> printed_in(std::string_view word) {
  const auto value = number_in(word);
  if (!value || *value > kLargest || word.size() > 32 || word.starts_with('-')) return std::nullopt;
  double exponent = 0;
  if (const auto mark = word.find_first_of("eE"); mark != std::string_view::npos) {
    const auto digits = word.substr(mark + 1);
    exponent = static_cast<double>(integer_in(digits.substr(digits.starts_with('+') ? 1 : 0)).value_or(0));
  }
  return Printed{*value, 0.5 * std::pow(10.0, std::min(18.0, exponent - static_cast<double>(decimals_of(word))))};
}

std::int64_t Row::shares() const {
  const std::int64_t element = size_of(type);
  if (count <= 0 || size % element != 0 || size / element % count != 0) return 0;
  return size / element / count;
}

std::optional<Columns> columns_in(Words words) {
  if (words.size() < 6 || (words[0] != "size" && words[0] != "bytes") || words[2] != "type") return std::nullopt;
  const auto first = std::find_if(words.begin(), words.end(), is_time_heading);
  if (words.end() - first < 3 || first[1] != "algbw" || first[2] != "busbw") return std::nullopt;
  const auto second = std::find_if(first + 1, words.end(), is_time_heading);
  const auto leads = [&](std::string_view name) { return std::find(words.begin(), first, name) != first; };
  const auto check = std::find_if(
      first, second, [](auto word) { return word == "#wrong" || word == "wrong" || word == "error" || word == "res"; });

  Columns columns{.redop = leads("redop") || leads("op"), .root = leads("root")};
  columns.milliseconds = words[0] == "bytes";
  columns.cpu_time = *first == "cputime";
  columns.placements = second == words.end() ? 1 : 2;
  columns.width = static_cast<std::size_t>(second - first);
  if (check != second) {
    columns.check = static_cast<std::size_t>(check - first);
    columns.deviation = !check->ends_with("wrong");
    if (columns.placements == 1) columns.width = *columns.check + 1;
  }
  const auto headings = static_cast<std::size_t>(words.end() - first);
  columns.trailing = headings - std::min(headings, columns.width * columns.placements);
  return columns;
}

std::optional<DataType> type_in(std::string_view word) {
  if (word == "char") return DataType::int8;
  if (word == "int") return DataType::int32;
  if (word == "bf16") return DataType::bfloat16;
  if (word == "fp8_e4m3") return DataType::f8e4m3;
  if (word == "fp8_e5m2") return DataType::f8e5m2;
  return word.empty() ? std::nullopt : named<DataType>(word);
}

bool begins_row(Words words) {
  return words.size() >= 3 && integer_in(words[0]).value_or(-1) >= 0 && integer_in(words[1]).value_or(-1) >= 0 &&
         type_in(words[2]);
}

Reading read_row(Words words, const std::optional<Columns>& columns, bool cut) {
  if (!begins_row(words)) return {};
  const auto read = [&](Words cells) { return columns ? read_cells(cells, *columns, cut) : read_unheaded(cells, cut); };
  const Reading plain = read(words);
  if (plain.shape == Shape::whole) return plain;
  for (const std::size_t time_decimals : {2, 1}) {
    const auto cells = parted(words, time_decimals);
    if (cells.size() == words.size()) break;
    const Reading reading = read(cells);
    if (reading.shape == Shape::whole && adds_up(reading.row)) return reading;
  }
  return plain;
}

bool rate_agrees(const Row& row, const Timing& timing, double fraction) {
  const double kilobytes = static_cast<double>(row.size) * fraction / 1e3;
  const Printed rate = timing.algbw.loosely();
  return rate.low() * timing.time_us.low() <= kilobytes && rate.high() * timing.time_us.high() >= kilobytes;
}

bool omits_own_share(const Row& row, const Timing& timing) {
  const auto shares = static_cast<double>(row.shares());
  return shares > 0 && timing.algbw.value == timing.busbw.value &&
         (row.cpu_time || rate_agrees(row, timing, (shares - 1) / shares));
}

bool adds_up(const Row& row) {
  if (row.size == 0 ? row.count != 0 : row.shares() == 0) return false;
  const auto timings = row.timings();
  return row.cpu_time || std::all_of(timings.begin(), timings.end(), [&](const Timing& timing) {
           return rate_agrees(row, timing) || omits_own_share(row, timing);
         });
}

}  // namespace fabricvet::import::nccl

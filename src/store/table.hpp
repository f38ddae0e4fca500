#pragma once

// Writing attributes, columns and tables.

#include <fmt/format.h>

#include <algorithm>
#include <cstring>
#include <deque>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "model/utf8.hpp"
#include "store/hdf5.hpp"
#include "store/schema.hpp"

namespace fabricvet::store {

/// A value as the file holds it: a number or text.
template <class T>
auto stored(const T& value) {
  if constexpr (std::is_enum_v<T>) {
    return name_of(value);
  } else if constexpr (std::is_same_v<T, bool>) {
    return static_cast<std::int8_t>(value);
  } else if constexpr (std::is_arithmetic_v<T>) {
    return value;
  } else {
    return std::string_view(value);
  }
}

inline hid_t native_type(std::int8_t /*tag*/) { return H5T_NATIVE_INT8; }
inline hid_t native_type(std::int32_t /*tag*/) { return H5T_NATIVE_INT32; }
inline hid_t native_type(std::int64_t /*tag*/) { return H5T_NATIVE_INT64; }
inline hid_t native_type(float /*tag*/) { return H5T_NATIVE_FLOAT; }
inline hid_t native_type(double /*tag*/) { return H5T_NATIVE_DOUBLE; }

inline void put_scalar(hid_t owner, const char* name, hid_t type, const void* value) {
  const Handle space(H5Screate(H5S_SCALAR), name);
  const Handle attribute(H5Acreate2(owner, name, type, *space, H5P_DEFAULT, H5P_DEFAULT), name);
  check(H5Awrite(*attribute, type, value), name);
}

inline void put_attribute(hid_t owner, const char* name, std::string_view text) {
  put_scalar(owner, name, *text_type(text.size()), std::string(text).c_str());
}

template <class Number>
void put_attribute(hid_t owner, const char* name, Number value) {
  put_scalar(owner, name, native_type(value), &value);
}

inline constexpr std::size_t kChunkBytes = std::size_t{256} << 10U;

inline hsize_t chunk_rows(std::size_t rows, std::size_t width) {
  const std::size_t chunks = (rows * width + kChunkBytes - 1) / kChunkBytes;
  return chunks == 0 ? 0 : (rows + chunks - 1) / chunks;  // Even chunks: the last one is stored whole.
}

/// Chunks carry a checksum, so that a damaged file is refused rather than believed. Fletcher's takes 0000 and
/// ffff for the same, so a chunk that is not compressed goes through zlib all the same, at level 0, for its Adler-32.
inline Handle create_column(hid_t group, const char* name, const char* unit, hid_t type, std::size_t rows,
                            bool deflate) {
  const Handle properties(H5Pcreate(H5P_DATASET_CREATE), name);
  if (const hsize_t chunk = chunk_rows(rows, H5Tget_size(type)); chunk > 0) {
    check(H5Pset_chunk(*properties, 1, &chunk), name);
    if (H5Zfilter_avail(H5Z_FILTER_DEFLATE) > 0) check(H5Pset_deflate(*properties, deflate ? 1 : 0), name);
    check(H5Pset_fletcher32(*properties), name);
  }
  Handle dataset(H5Dcreate2(group, name, type, *line_of(rows), H5P_DEFAULT, *properties, H5P_DEFAULT), name);
  put_attribute(*dataset, "units", std::string_view(unit));
  return dataset;
}

/// A column that is shown all its values twice, a part at a time: to learn its form, and to write them.
class Column {
 public:
  template <class Number>
  void survey(std::span<const Number> values) {
    for (const Number& value : values) {
      std::uint64_t bits = 0;  // NaN equals itself here.
      std::memcpy(&bits, &value, sizeof value);
      if (rows_++ == 0) first_ = bits;
      constant_ = constant_ && bits == first_;
    }
  }

  void survey(std::span<const std::string_view> texts) {
    rows_ += texts.size();
    for (const std::string_view text : texts) width_ = std::max(width_, text.size());
  }

  template <class Value>
  void create(hid_t group, const char* name, const char* unit) {
    name_ = name;
    if constexpr (std::is_arithmetic_v<Value>) {
      // Measured figures do not compress, but a long column of one value, mostly "unknown", shrinks to nothing.
      dataset_.emplace(create_column(group, name, unit, native_type(Value{}), rows_, constant_ && rows_ > 4096));
    } else {
      width_ = std::min({width_, kLongestText, kLargestTextColumn / std::max<std::size_t>(rows_, 1)});
      dataset_.emplace(create_column(group, name, unit, *text_type(width_), rows_, rows_ * width_ > 4096));
    }
  }

  template <class Number>
  void append(std::span<const Number> values) {
    if (!values.empty()) put(native_type(Number{}), values.size(), values.data());
    written_ += values.size();
  }

  void append(std::span<const std::string_view> texts) {
    const std::size_t chunk = chunk_rows(rows_, width_);
    std::vector<char> block;
    while (!texts.empty()) {
      const auto part = texts.first(std::min(chunk - written_ % chunk, texts.size()));
      // What is never written reads as empty, so one long reason does not cost every row its width.
      if (std::any_of(part.begin(), part.end(), [](std::string_view text) { return !text.empty(); })) {
        block.assign(part.size() * width_, 0);
        for (std::size_t i = 0; i < part.size(); ++i) cut_to(part[i], width_).copy(&block[i * width_], width_);
        put(*text_type(width_), part.size(), block.data());
      }
      written_ += part.size();
      texts = texts.subspan(part.size());
    }
  }

  void close() {
    if (dataset_) dataset_->close(name_);
  }

 private:
  void put(hid_t type, std::size_t rows, const void* values) {
    const hid_t dataset = dataset_ ? **dataset_ : H5I_INVALID_HID;
    check(H5Dwrite(dataset, type, *line_of(rows), *rows_of(dataset, written_, rows), H5P_DEFAULT, values), name_);
  }

  const char* name_ = "";
  std::optional<Handle> dataset_;
  std::size_t rows_ = 0;
  std::size_t written_ = 0;
  std::size_t width_ = 1;
  std::uint64_t first_ = 0;
  bool constant_ = true;
};

inline Handle group_for_writing(hid_t file, const char* name) {
  if (check(H5Lexists(file, name, H5P_DEFAULT), name) > 0) return {H5Gopen2(file, name, H5P_DEFAULT), name};
  return {H5Gcreate2(file, name, H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT), name};
}

template <class Value>
void put_column(hid_t file, const char* table, const char* name, const char* unit, const std::vector<Value>& values) {
  Column column;
  column.survey(std::span(values));
  column.create<Value>(*group_for_writing(file, table), name, unit);
  column.append(std::span(values));
  column.close();
}

/// The columns that one kind of row adds to a table. The rows are shown twice, as to a Column.
template <class Row>
class Table {
 public:
  Table(hid_t file, const char* name) : name_(name), group_(group_for_writing(file, name)) {
    for_each_column<Row>([&](const char*, const char*, auto) { columns_.emplace_back(); });
  }

  void take(std::span<const Row> rows) {
    if (!writing_ && (rows_ += rows.size()) > kMostRows)
      throw Problem(fmt::format("/{} is over the limit of {} rows", name_, kMostRows));
    auto column = columns_.begin();
    for_each_column<Row>([&](const char*, const char*, auto member) {
      std::vector<decltype(stored(member(rows.front())))> values(rows.size());
      std::transform(rows.begin(), rows.end(), values.begin(), [&](const Row& row) { return stored(member(row)); });
      const std::span all(std::as_const(values));
      writing_ ? column++->append(all) : column++->survey(all);
    });
  }

  /// After each showing.
  void end_pass() {
    auto column = columns_.begin();
    for_each_column<Row>([&](const char* name, const char* unit, auto member) {
      using Value = decltype(stored(member(std::declval<const Row&>())));
      writing_ ? column++->close() : column++->template create<Value>(*group_, name, unit);
    });
    writing_ = true;
  }

 private:
  const char* name_;
  Handle group_;
  std::deque<Column> columns_;
  std::size_t rows_ = 0;
  bool writing_ = false;
};

inline constexpr int kPasses = 2;

template <class Row>
void put_table(hid_t file, const char* name, const std::vector<Row>& rows) {
  Table<Row> table(file, name);
  for (int pass = 0; pass < kPasses; ++pass) {
    table.take(rows);
    table.end_pass();
  }
}

}  // namespace fabricvet::store

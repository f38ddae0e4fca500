#include "store/input.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <memory>

#include "store/schema.hpp"

namespace fabricvet::store {

Input::Input(Handle object, std::string name, bool is_attribute)
    : object_(std::move(object)),
      name_(std::move(name)),
      damaged_(name_ + " is damaged"),
      is_attribute_(is_attribute),
      type_(is_attribute ? H5Aget_type(*object_) : H5Dget_type(*object_), damaged_) {
  const Handle space(is_attribute ? H5Aget_space(*object_) : H5Dget_space(*object_), damaged_);
  if (!is_attribute && H5Sget_simple_extent_ndims(*space) != 1) throw Problem(name_ + " is not one-dimensional");
  rows_ = static_cast<std::size_t>(H5Sget_simple_extent_npoints(*space));
}

Input Input::column(hid_t file, const std::string& path, std::size_t most_rows) {
  Input input(Handle(H5Dopen2(file, path.c_str(), H5P_DEFAULT), path + " is damaged"), path, false);
  if (input.rows_ > most_rows) {
    throw Problem(fmt::format("{} declares {} rows, over the limit of {}", path, input.rows_, most_rows));
  }
  // Numbers are always written, and deflate shrinks them at most 1032 times. Empty text takes no room.
  constexpr std::size_t kBestCompression = 2048;
  if (H5Tget_class(*input.type_) != H5T_STRING &&
      input.rows_ > H5Dget_storage_size(*input.object_) * kBestCompression) {
    throw Problem(fmt::format("{} declares {} rows, more than the file holds", path, input.rows_));
  }
  return input;
}

Input Input::attribute(hid_t file, const char* name) {
  const std::string label = fmt::format("the attribute {}", name);
  Input input(Handle(H5Aopen(file, name, H5P_DEFAULT), label + " is damaged"), label, true);
  if (input.rows_ != 1) throw Problem(label + " is not a single value");
  return input;
}

void Input::fetch(hid_t type, std::size_t first, std::size_t count, void* buffer) const {
  if (count == 0) return;
  check(is_attribute_ ? H5Aread(*object_, type, buffer)
                      : H5Dread(*object_, type, *line_of(count), *rows_of(*object_, first, count), H5P_DEFAULT, buffer),
        damaged_);
}

template <class Number>
std::vector<Number> Input::numbers(hid_t type) const {
  const H5T_class_t kind = H5Tget_class(*type_);
  // h5py writes booleans as an enumeration.
  const bool whole = kind == H5T_INTEGER || kind == H5T_ENUM;
  if (!whole && (std::is_integral_v<Number> || kind != H5T_FLOAT)) {
    throw Problem(fmt::format("{} does not hold {}", name_, std::is_integral_v<Number> ? "integers" : "numbers"));
  }
  std::vector<Number> values(rows_);
  fetch(type, 0, rows_, values.data());
  return values;
}

std::vector<std::int64_t> Input::integers(std::int64_t lowest, std::int64_t highest) const {
  std::vector<std::int64_t> values = numbers<std::int64_t>(H5T_NATIVE_INT64);
  for (const std::int64_t value : values) {
    if (value < lowest || value > highest) throw Problem(fmt::format("{} holds {}, out of range", name_, value));
  }
  return values;
}

std::vector<double> Input::doubles() const { return numbers<double>(H5T_NATIVE_DOUBLE); }

std::vector<float> Input::floats() const { return numbers<float>(H5T_NATIVE_FLOAT); }

void Input::texts(const std::function<void(std::size_t, std::string_view)>& take) const {
  if (H5Tget_class(*type_) != H5T_STRING) throw Problem(name_ + " does not hold text");
  if (H5Tis_variable_str(*type_) > 0) {  // As h5py writes a str.
    for (std::size_t row = 0; row < rows_; ++row) {
      char* text = nullptr;
      fetch(*type_, row, 1, static_cast<void*>(&text));
      const std::unique_ptr<void, decltype(&H5free_memory)> owner(text, H5free_memory);
      take(row, text == nullptr ? "" : text);
    }
    return;
  }
  const std::size_t width = H5Tget_size(*type_);
  if (width == 0 || width > kLongestText || rows_ * width > kLargestTextColumn) {
    throw Problem(fmt::format("{} declares {} texts of {} bytes, over the limit", name_, rows_, width));
  }
  const std::size_t step = (std::size_t{4} << 20U) / width;
  std::vector<char> block(std::min(step, rows_) * width);
  for (std::size_t first = 0; first < rows_; first += step) {
    const std::size_t count = std::min(step, rows_ - first);
    fetch(*type_, first, count, block.data());
    for (std::size_t i = 0; i < count; ++i) {
      const std::string_view cell(&block[i * width], width);
      take(first + i, cell.substr(0, cell.find('\0')));
    }
  }
}

}  // namespace fabricvet::store

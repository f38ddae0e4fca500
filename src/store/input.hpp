#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "store/hdf5.hpp"

namespace fabricvet::store {

/// A column or a root attribute of a file that is not trusted. Every method throws Problem, which names it.
class Input {
 public:
  /// Checks the declared length against `most_rows` and against what the file really holds.
  static Input column(hid_t file, const std::string& path, std::size_t most_rows);
  /// Reads as a column of one row.
  static Input attribute(hid_t file, const char* name);

  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] std::size_t rows() const { return rows_; }

  [[nodiscard]] std::vector<std::int64_t> integers(std::int64_t lowest, std::int64_t highest) const;
  [[nodiscard]] std::vector<double> doubles() const;
  [[nodiscard]] std::vector<float> floats() const;
  /// The view lasts only for the call.
  void texts(const std::function<void(std::size_t row, std::string_view text)>& take) const;

 private:
  Input(Handle object, std::string name, bool is_attribute);
  void fetch(hid_t type, std::size_t first, std::size_t count, void* buffer) const;
  template <class Number>
  std::vector<Number> numbers(hid_t type) const;

  Handle object_;
  std::string name_;
  std::string damaged_;
  bool is_attribute_;
  Handle type_;
  std::size_t rows_ = 0;
};

}  // namespace fabricvet::store

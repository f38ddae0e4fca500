#pragma once

#include <hdf5.h>

#include <stdexcept>
#include <string_view>
#include <utility>

namespace fabricvet::store {

/// A cause without the file's path, which `read` and `write` add.
class Problem : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// Throws Problem with the innermost message of HDF5's error stack.
[[noreturn]] void throw_hdf5_error(std::string_view subject);

template <class Result>
Result check(Result result, std::string_view subject) {
  if (result < 0) throw_hdf5_error(subject);
  return result;
}

/// Owns an HDF5 identifier of any kind.
class Handle {
 public:
  Handle(hid_t id, std::string_view subject) : id_(check(id, subject)) {}
  Handle(Handle&& other) noexcept : id_(std::exchange(other.id_, -1)) {}
  Handle(const Handle&) = delete;
  Handle& operator=(const Handle&) = delete;
  Handle& operator=(Handle&&) = delete;
  ~Handle() {
    if (id_ >= 0) H5Idec_ref(id_);
  }

  /// For a file, whose last writes happen here and can fail.
  void close(std::string_view subject) { check(H5Idec_ref(std::exchange(id_, -1)), subject); }

  hid_t operator*() const { return id_; }

 private:
  hid_t id_;
};

/// Keeps HDF5 from printing its error stack, and from closing at exit what it failed to close before, which crashes.
void quieten_hdf5();

/// Fixed-length UTF-8, padded with zeros.
Handle text_type(std::size_t width);

/// A one-dimensional dataspace.
Handle line_of(hsize_t length);

/// The dataset's dataspace, with these rows selected.
Handle rows_of(hid_t dataset, hsize_t first, hsize_t count);

}  // namespace fabricvet::store

#include "mpi/library.hpp"

#include <array>
#include <utility>

#include "model/error.hpp"

namespace fabricvet::mpi {

void check(int code, const char* call, const char* file, int line) {
  if (code == MPI_SUCCESS) return;
  std::array<char, MPI_MAX_ERROR_STRING + 1> text{};
  int length = 0;
  MPI_Error_string(code, text.data(), &length);
  throw std::runtime_error(failed_call(call, text.data(), file, line));
}

std::unique_lock<std::mutex> lock_library() {
  static std::mutex mutex;  // As global as the library that it guards.
  return std::unique_lock(mutex);
}

Request& Request::operator=(Request&& other) noexcept {
  handle_ = std::exchange(other.handle_, MPI_REQUEST_NULL);
  return *this;
}

bool Request::done() {
  int finished = 0;
  FABRICVET_MPI(MPI_Test(&handle_, &finished, MPI_STATUS_IGNORE));
  return finished != 0;
}

}  // namespace fabricvet::mpi

#pragma once

#include <mpi.h>

#include <mutex>

namespace fabricvet::mpi {

/// Throws with the call, its place and the library's message, unless `code` is MPI_SUCCESS.
void check(int code, const char* call, const char* file, int line);

/// The library is started for one thread at a time, and the watchdog's thread calls it too.
[[nodiscard]] std::unique_lock<std::mutex> lock_library();

#define FABRICVET_MPI(call) \
  ::fabricvet::mpi::check((static_cast<void>(::fabricvet::mpi::lock_library()), (call)), #call, __FILE__, __LINE__)

/// Owns a request. One that ends unfinished is left with the library, for ever if need be: a send to a dead peer cannot
/// be cancelled, and a collective cannot even be freed. Its buffer must then never be used again.
class Request {
 public:
  Request() = default;
  Request(const Request&) = delete;
  Request& operator=(const Request&) = delete;
  Request(Request&& other) noexcept : handle_(other.handle_) { other.handle_ = MPI_REQUEST_NULL; }
  Request& operator=(Request&& other) noexcept;
  ~Request() = default;

  /// For the call that starts the operation.
  MPI_Request* start() { return &handle_; }

  /// Lets the library make progress, and tells whether the operation is over.
  bool done();

 private:
  MPI_Request handle_ = MPI_REQUEST_NULL;
};

}  // namespace fabricvet::mpi

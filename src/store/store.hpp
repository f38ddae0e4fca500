#pragma once

#include <filesystem>
#include <stdexcept>

#include "model/run.hpp"

namespace fabricvet::store {

/// The results could not be saved. The message names the path and the cause.
class WriteError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// Throws UsageError unless `write` may be expected to succeed. Only with `force` may the file exist already.
/// Removes any temporary file that a killed writer of the same file has left.
void require_writable(const std::filesystem::path& path, bool force);

/// Replaces the file in one step, so that it can serve as a checkpoint. A failure throws WriteError, and leaves the old
/// file and no temporary one. Neither this nor `read` may run in two threads at once.
void write(const Run& run, const std::filesystem::path& path);
/// The same with other measurements in place of the run's, which then need never be in memory all at once.
void write(const Run& run, const Batches& measurements, const std::filesystem::path& path);

/// Throws UsageError for anything but a sound results file. Every index in what it returns is in range.
Run read(const std::filesystem::path& path);

}  // namespace fabricvet::store

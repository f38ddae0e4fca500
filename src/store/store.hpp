#pragma once

#include <filesystem>
#include <stdexcept>

#include "model/run.hpp"
#include "store/claim.hpp"

namespace fabricvet::store {

/// The results could not be saved. The message names the path and the cause.
class WriteError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// Keeps other processes from the file for as long as the result lives. Throws UsageError if one has it, and unless
/// `write` may be expected to succeed. Only with `force` may the file exist already. Removes what a killed writer of
/// the same file has left.
[[nodiscard]] Claim claim(const std::filesystem::path& path, bool force);

/// Takes the file from the process that has claimed it, which has fallen silent. Should that wake, it can no longer
/// write, even if it was in the middle of it. Throws UsageError.
void take_over(const std::filesystem::path& path);

/// Replaces the file in one step, so that it can serve as a checkpoint. A failure throws WriteError, and leaves the old
/// file and no temporary one. Neither this nor `read` may run in two threads at once. The runs of a history are
/// copied from the files that hold them.
void write(const Run& run, const std::filesystem::path& path);
/// The same with other measurements in place of the run's, which then need never be in memory all at once.
void write(const Run& run, const Batches& measurements, const std::filesystem::path& path);

/// Throws UsageError for anything but a sound results file. Every index in what it returns is in range.
Run read(const std::filesystem::path& path);
/// Only the attributes, provenance, nodes and history, which takes no time.
Run read_head(const std::filesystem::path& path);

/// The runs of a file that `run` was read from, whole or as a head: its history, or else itself.
std::vector<PastRun> runs_in(const Run& run, const std::filesystem::path& path);

}  // namespace fabricvet::store

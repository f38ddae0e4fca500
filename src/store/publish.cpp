#include "store/publish.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <random>
#include <system_error>

#include "model/error.hpp"
#include "store/hdf5.hpp"
#include "store/store.hpp"

namespace fabricvet::store {
namespace {

namespace fs = std::filesystem;

[[noreturn]] void throw_errno(int code = errno) { throw Problem(std::generic_category().message(code)); }

fs::path folder_of(const fs::path& path) { return path.has_parent_path() ? path.parent_path() : "."; }

/// The regular file, present or not, that `path` stands for. A symbolic link is followed, never replaced.
fs::path destination_of(const fs::path& path) {
  if (path.empty()) throw Problem("the name is empty");
  std::error_code error;
  if (fs::symlink_status(path, error).type() == fs::file_type::not_found) {
    if (fs::is_directory(folder_of(path), error)) return path;
    throw Problem(fmt::format("the folder '{}' does not exist", folder_of(path).string()));
  }
  if (error) throw Problem(error.message());
  const fs::file_status status = fs::status(path, error);
  if (fs::is_directory(status)) throw Problem("it is a directory");
  if (!fs::is_regular_file(status)) throw Problem("it is not a regular file");
  fs::path target = fs::canonical(path, error);
  if (error) throw Problem(error.message());
  return target;
}

/// How the names of one destination's temporary files begin. The destination's own name may be too long to add to.
std::string temporary_prefix(const fs::path& destination) {
  return fmt::format(".fabricvet-{:016x}-", fs::hash_value(destination.filename()));
}

fs::path claim_file_of(const fs::path& destination) {
  return folder_of(destination) / (temporary_prefix(destination) + "claim");
}

/// A writer that was killed while its temporary file had a name has left that file behind.
void remove_stale_temporaries(const fs::path& destination) {
  const std::string prefix = temporary_prefix(destination);
  std::error_code error;
  for (fs::directory_iterator entry(folder_of(destination), error), end; !error && entry != end;
       entry.increment(error)) {
    const std::string name = entry->path().filename();
    if (name.starts_with(prefix) && name.ends_with(".tmp")) unlink(entry->path().c_str());
  }
}

/// A file that vanishes with its process, or -1 where there are none, as on NFS. Naming it later needs /proc.
int open_nameless(const fs::path& folder) {
  return access("/proc/self/fd", X_OK) == 0 ? open(folder.c_str(), O_WRONLY | O_TMPFILE | O_CLOEXEC, 0666) : -1;
}

/// A new file beside the destination, which is removed unless it takes the destination's place.
class Temporary {
 public:
  explicit Temporary(fs::path destination)
      : destination_(std::move(destination)),
        path_(folder_of(destination_) /
              fmt::format("{}{}-{:08x}.tmp", temporary_prefix(destination_), getpid(), std::random_device{}())),
        descriptor_(open_nameless(folder_of(destination_))),
        nameless_(descriptor_ >= 0) {
    if (!nameless_) descriptor_ = open(path_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (descriptor_ < 0) throw_errno();
    struct stat old {};
    if (stat(destination_.c_str(), &old) == 0) fchmod(descriptor_, old.st_mode & 0777U);
  }
  Temporary(const Temporary&) = delete;
  Temporary(Temporary&&) = delete;
  Temporary& operator=(const Temporary&) = delete;
  Temporary& operator=(Temporary&&) = delete;
  ~Temporary() {
    if (descriptor_ >= 0) close(descriptor_);
    if (!path_.empty()) unlink(path_.c_str());
  }

  void fill(std::span<const char> bytes) const {
    // Writing past this limit would end the process with SIGXFSZ.
    rlimit limit{};
    if (getrlimit(RLIMIT_FSIZE, &limit) == 0 && bytes.size() > limit.rlim_cur) throw_errno(EFBIG);
    while (!bytes.empty()) {
      const ssize_t written = ::write(descriptor_, bytes.data(), bytes.size());
      if (written < 0 && errno != EINTR) throw_errno();
      if (written > 0) bytes = bytes.subspan(written);
    }
  }

  void commit() {
    if (fsync(descriptor_) != 0) throw_errno();
    // A link cannot replace a file, so even a nameless one has the temporary name for an instant.
    const std::string self = fmt::format("/proc/self/fd/{}", descriptor_);
    if (nameless_ && linkat(AT_FDCWD, self.c_str(), AT_FDCWD, path_.c_str(), AT_SYMLINK_FOLLOW) != 0) throw_errno();
    // Network file systems report a full disk as late as close.
    if (close(std::exchange(descriptor_, -1)) != 0) throw_errno();
    // Only now that the file has a name: a successor who comes after this check removes it, and the renaming fails.
    require_no_successor(claim_file_of(destination_));
    if (rename(path_.c_str(), destination_.c_str()) != 0) throw_errno();
    path_.clear();
    // The new file is in place whatever follows, and some file systems cannot sync a folder.
    descriptor_ = open(folder_of(destination_).c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (descriptor_ >= 0) fsync(descriptor_);
  }

 private:
  fs::path destination_;
  fs::path path_;
  int descriptor_;
  bool nameless_;
};

}  // namespace

void publish(std::span<const char> bytes, const fs::path& path) {
  Temporary file(destination_of(path));
  file.fill(bytes);
  file.commit();
}

Claim claim(const fs::path& path, bool force) {
  try {
    const fs::path destination = destination_of(path);
    Claim held(claim_file_of(destination), path);
    std::error_code error;
    if (!force && fs::exists(destination, error)) {
      throw UsageError(
          fmt::format("'{}' already exists. Add --force to replace it, or name another file with -o.", path.string()));
    }
    remove_stale_temporaries(destination);
    Temporary(destination).fill("a byte needs a free block");
    return held;
  } catch (const Problem& problem) {
    throw UsageError(fmt::format("cannot write '{}': {}. Name another file with -o.", path.string(), problem.what()));
  }
}

void take_over(const fs::path& path) {
  try {
    const fs::path destination = destination_of(path);
    succeed_holder(claim_file_of(destination));
    remove_stale_temporaries(destination);
  } catch (const Problem& problem) {
    throw UsageError(fmt::format("cannot write '{}': {}.", path.string(), problem.what()));
  }
}

}  // namespace fabricvet::store

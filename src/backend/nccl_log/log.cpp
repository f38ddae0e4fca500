#include "nccl_log/log.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/mman.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <system_error>

#include "nccl_log/connections.hpp"
#include "nccl_log/settings.hpp"
#include "nccl_log/text.hpp"
#include "nccl_log/wishes.hpp"

namespace fabricvet::nccl_log {

struct CloseFile {
  void operator()(std::FILE* file) const { std::fclose(file); }
};
using File = std::unique_ptr<std::FILE, CloseFile>;

namespace {

// NOLINTBEGIN(concurrency-mt-unsafe): a Log is made while there is one thread.
void redirect_nccl(const Wishes& wishes, const std::string& path) {
  setenv("NCCL_DEBUG", wishes.united_level().c_str(), 1);
  setenv("NCCL_DEBUG_SUBSYS", wishes.united_subsystems().c_str(), 1);
  setenv("NCCL_DEBUG_FILE", path.c_str(), 1);
}
// NOLINTEND(concurrency-mt-unsafe)

void warn_of_errno(std::string_view what) {
  const auto reason = std::generic_category().message(errno);
  std::fputs(fmt::format("fabricvet: {}: {}\n", what, reason).c_str(), stderr);
}

File open_users_file() {
  const auto pattern = users_setting("NCCL_DEBUG_FILE");
  if (pattern.empty()) return nullptr;
  utsname system{};
  uname(&system);
  const auto path = expand_file_name(pattern, system.nodename, getpid());
  const auto complaint = fmt::format("NCCL's log goes to stderr, as NCCL_DEBUG_FILE {} cannot be written", path);
  File file(std::fopen(path.c_str(), "we"));
  if (file) {
    // Ranks that share a file must not write over each other.
    fcntl(fileno(file.get()), F_SETFL, O_APPEND);
  } else {
    warn_of_errno(complaint);
  }
  return file;
}

}  // namespace

struct Log::State {
  Wishes wishes{users_setting("NCCL_DEBUG"), users_setting("NCCL_DEBUG_SUBSYS")};
  File users_file;
  /// A file in memory. It is never closed: NCCL opens it by number, at a time of its own choosing, and would empty
  /// whichever file had taken the number over.
  int descriptor = -1;
  off_t offset = 0;
  std::string unfinished_line;
  NicNames nics;
  std::uint64_t steps = 0;
  std::shared_ptr<Connections> current = std::make_shared<Connections>();

  State() {
    const int made = memfd_create("nccl-log", MFD_CLOEXEC);
    const auto path = fmt::format("/proc/self/fd/{}", made);
    // Given a file that it cannot open, NCCL would log to stdout.
    if (made < 0 || access(path.c_str(), W_OK) != 0) {
      warn_of_errno("NCCL's transports will not be recorded, as its log cannot be captured");
      if (made >= 0) close(made);
      return;
    }
    descriptor = made;
    if (wishes.uses_file()) users_file = open_users_file();
    redirect_nccl(wishes, path);
  }
  State(const State&) = delete;
  State& operator=(const State&) = delete;

  ~State() {
    try {
      read();
    } catch (const std::exception& error) {
      std::fprintf(stderr, "fabricvet: the end of NCCL's log is lost: %s\n", error.what());
    }
  }

  void read() {
    if (descriptor < 0) return;
    // NCCL empties the file when it opens it again.
    if (lseek(descriptor, 0, SEEK_END) < offset) {
      offset = 0;
      unfinished_line.clear();
    }
    const off_t start = offset;
    std::array<char, 16384> block;  // NOLINT(*-member-init): pread fills it.
    for (ssize_t count = 0; (count = pread(descriptor, block.data(), block.size(), offset)) > 0; offset += count) {
      unfinished_line.append(block.data(), count);
      const auto whole = unfinished_line.rfind('\n') + 1;
      take(std::string_view(unfinished_line).substr(0, whole));
      unfinished_line.erase(0, whole);
    }
    // NCCL logs a line for every collective: give back the memory of what has been read.
    if (offset > start) fallocate(descriptor, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, 0, offset);
  }

  void take(std::string_view lines) {
    std::FILE* const out = users_file ? users_file.get() : stderr;
    for (const auto line : split(lines, '\n')) {
      steps += current->take(info_message(line), nics) ? 1 : 0;
      if (!wishes.wants(line)) continue;
      // One write for each line, so that the lines of several ranks stay whole.
      std::fputs(fmt::format("{}\n", line).c_str(), out);
      std::fflush(out);
    }
  }
};

Log::Log() : state_(std::make_unique<State>()) {}
Log::Log(Log&&) noexcept = default;
Log& Log::operator=(Log&&) noexcept = default;
Log::~Log() = default;

void Log::read() { state_->read(); }

std::uint64_t Log::steps() {
  read();
  return state_->steps;
}

std::shared_ptr<Connections> Log::begin_communicator() {
  auto connections = std::make_shared<Connections>();
  use(connections);
  return connections;
}

void Log::use(const std::shared_ptr<Connections>& connections) {
  read();
  state_->current = connections;
  connections->restart();
}

}  // namespace fabricvet::nccl_log

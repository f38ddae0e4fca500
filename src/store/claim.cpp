#include "store/claim.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <condition_variable>
#include <csignal>
#include <fstream>
#include <mutex>
#include <thread>

#include "model/error.hpp"
#include "store/hdf5.hpp"

namespace fabricvet::store {
namespace {

constexpr std::chrono::milliseconds kBeat{1000};
constexpr int kBeatsWatched = 6;
constexpr int kMostTries = 8;

/// The hidden file's lines: the holder's machine, the holder in words, a count that rises, and any successor.
std::array<std::string, 4> lines_in(const std::filesystem::path& path) {
  std::array<std::string, 4> lines;
  std::ifstream file(path);  // On NFS, only opening it anew shows what another machine has written.
  for (std::string& line : lines) std::getline(file, line);
  return lines;
}

std::string this_machine() { return lines_in("/proc/sys/kernel/random/boot_id").front(); }

std::string this_process() {
  std::array<char, 256> host{};
  gethostname(host.data(), host.size() - 1);
  const char* job = std::getenv("SLURM_JOB_ID");  // NOLINT(concurrency-mt-unsafe): nothing sets it.
  return fmt::format("{}process {} on {}", job != nullptr ? fmt::format("Slurm job {}, ", job) : "", getpid(),
                     host.data());
}

/// Anyone who shares the folder may have written the line.
std::string printable(const std::string& line) {
  std::string text = line.substr(0, 128);
  std::erase_if(text, [](char c) { return c < ' ' || c > '~'; });
  return text;
}

bool is_kept_up(const std::filesystem::path& path) {
  const auto before = lines_in(path);
  for (int glance = 0; glance < 4 * kBeatsWatched; ++glance) {
    std::this_thread::sleep_for(kBeat / 4);
    if (const auto now = lines_in(path); now != before) return !now.front().empty();
  }
  return false;
}

}  // namespace

class Claim::Holding {
 public:
  explicit Holding(std::filesystem::path path) : path_(std::move(path)) {}
  Holding(const Holding&) = delete;
  Holding(Holding&&) = delete;
  Holding& operator=(const Holding&) = delete;
  Holding& operator=(Holding&&) = delete;
  ~Holding() {
    if (beating_.joinable()) {
      beating_.request_stop();
      beating_.join();
      if (has_the_name()) unlink(path_.c_str());
    }
    if (descriptor_ >= 0) close(descriptor_);
  }

  enum class Outcome : std::uint8_t { ours, theirs, try_again };

  Outcome take() {
    descriptor_ = open(path_.c_str(), O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (descriptor_ < 0 && errno != EEXIST) throw Problem(std::generic_category().message(errno));
    if (descriptor_ < 0) return clear_if_stale();
    // Another process may be looking whether the file is stale, which holds the lock for some seconds.
    if (lock(F_WRLCK) == Lock::refused) return Outcome::try_again;
    beat();
    // The thread must not take the signals that a run handles.
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    beating_ = std::jthread([this](const std::stop_token& stop) {
      std::mutex mutex;
      std::unique_lock held(mutex);
      std::condition_variable_any sleeper;
      while (!sleeper.wait_for(held, stop, kBeat, [&] { return stop.stop_requested(); })) beat();
    });
    pthread_sigmask(SIG_SETMASK, &before, nullptr);
    return has_the_name() ? Outcome::ours : Outcome::try_again;
  }

 private:
  enum class Lock : std::uint8_t { taken, refused, unsupported };

  [[nodiscard]] Lock lock(short type) const {
    struct flock whole {};
    whole.l_type = type;
    if (fcntl(descriptor_, F_OFD_SETLK, &whole) == 0) return Lock::taken;
    return errno == EAGAIN || errno == EACCES ? Lock::refused : Lock::unsupported;
  }

  [[nodiscard]] bool has_the_name() const {
    struct stat own {};
    struct stat named {};
    return fstat(descriptor_, &own) == 0 && lstat(path_.c_str(), &named) == 0 && own.st_ino == named.st_ino;
  }

  Outcome clear_if_stale() {
    descriptor_ = open(path_.c_str(), O_RDWR | O_NOFOLLOW | O_CLOEXEC);
    const bool writable = descriptor_ >= 0;  // That of another user may not be.
    if (!writable) descriptor_ = open(path_.c_str(), O_RDONLY | O_NOFOLLOW | O_CLOEXEC);
    if (descriptor_ < 0 && errno == ENOENT) return Outcome::try_again;
    if (descriptor_ < 0) throw Problem(fmt::format("{}: {}", path_.string(), std::generic_category().message(errno)));
    const Lock state = lock(writable ? F_WRLCK : F_RDLCK);
    if (state == Lock::refused) return Outcome::theirs;
    const std::string machine = lines_in(path_).front();
    const bool lock_tells = state == Lock::taken && !machine.empty() && machine == this_machine();
    if (!lock_tells && is_kept_up(path_)) return Outcome::theirs;
    if (has_the_name() && unlink(path_.c_str()) != 0 && errno != ENOENT)
      throw Problem(fmt::format("{}: {}", path_.string(), std::generic_category().message(errno)));
    return Outcome::try_again;
  }

  /// A full disk is for the writer of the results to report.
  void beat() {
    const std::string text = fmt::format("{}{:010}\n", holder_, ++beats_);
    rlimit limit{};
    if (getrlimit(RLIMIT_FSIZE, &limit) == 0 && text.size() > limit.rlim_cur) return;  // SIGXFSZ would end us.
    if (pwrite(descriptor_, text.data(), text.size(), 0) > 0) fdatasync(descriptor_);
  }

  std::filesystem::path path_;
  std::string holder_ = fmt::format("{}\n{}\n", this_machine(), this_process());
  int descriptor_ = -1;
  int beats_ = 0;
  std::jthread beating_;
};

Claim::Claim(const std::filesystem::path& hidden_file, const std::filesystem::path& output) {
  for (int tries = 0; tries < kMostTries; ++tries) {
    holding_ = std::make_unique<Holding>(hidden_file);
    const Holding::Outcome outcome = holding_->take();
    if (outcome == Holding::Outcome::ours) return;
    if (outcome == Holding::Outcome::theirs) break;
  }
  const std::string holder = printable(lines_in(hidden_file)[1]);
  throw UsageError(fmt::format("'{}' is being written by another fabricvet{}. Name another file with -o.",
                               output.string(), holder.empty() ? "" : " (" + holder + ")"));
}

Claim::Claim(Claim&& other) noexcept = default;
Claim& Claim::operator=(Claim&& other) noexcept = default;
Claim::~Claim() = default;

void succeed_holder(const std::filesystem::path& hidden_file) {
  std::fstream(hidden_file, std::ios::in | std::ios::out | std::ios::ate) << this_process() << '\n';
}

void require_no_successor(const std::filesystem::path& hidden_file) {
  const std::string successor = lines_in(hidden_file)[3];
  if (!successor.empty() && successor != this_process())
    throw Problem(fmt::format("{} has taken it over", printable(successor)));
}

}  // namespace fabricvet::store

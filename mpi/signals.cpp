#include "mpi/signals.hpp"

#include <poll.h>
#include <sys/eventfd.h>

#include <atomic>
#include <cerrno>
#include <csignal>
#include <cstdlib>

namespace fabricvet::mpi {
namespace {

// A signal handler can reach nothing but a global.
std::atomic<int> last_signal{0};  // NOLINT(cppcoreguidelines-avoid-non-const-global-variables)
static_assert(std::atomic<int>::is_always_lock_free);
// A handler may write to a descriptor, but not notify a condition variable.
const int kBell = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);

}  // namespace

void catch_stop_signals() {
  struct sigaction action {};
  action.sa_handler = [](int number) {
    constexpr int kIncomplete = 4;
    if (last_signal.exchange(number) == SIGINT && number == SIGINT) std::_Exit(kIncomplete);
    const int interrupted_errno = errno;
    end_signal_wait();
    errno = interrupted_errno;
  };
  action.sa_flags = SA_RESTART;
  for (const int number : {SIGTERM, SIGINT, SIGUSR1}) sigaction(number, &action, nullptr);
}

int caught_signal() { return last_signal; }

void wait_for_signal(std::chrono::milliseconds longest) {
  pollfd bell{.fd = kBell, .events = POLLIN};
  eventfd_t rings = 0;
  if (poll(&bell, 1, static_cast<int>(longest.count())) > 0) eventfd_read(kBell, &rings);
}

void end_signal_wait() { eventfd_write(kBell, 1); }

}  // namespace fabricvet::mpi

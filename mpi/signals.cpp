#include "mpi/signals.hpp"

#include <atomic>
#include <csignal>
#include <cstdlib>

namespace fabricvet::mpi {
namespace {

// A signal handler can reach nothing but a global.
std::atomic<int> last_signal{0};  // NOLINT(cppcoreguidelines-avoid-non-const-global-variables)
static_assert(std::atomic<int>::is_always_lock_free);

}  // namespace

void catch_stop_signals() {
  struct sigaction action {};
  action.sa_handler = [](int number) {
    constexpr int kIncomplete = 4;
    if (last_signal.exchange(number) == SIGINT && number == SIGINT) std::_Exit(kIncomplete);
  };
  action.sa_flags = SA_RESTART;
  for (const int number : {SIGTERM, SIGINT, SIGUSR1}) sigaction(number, &action, nullptr);
}

int caught_signal() { return last_signal; }

}  // namespace fabricvet::mpi

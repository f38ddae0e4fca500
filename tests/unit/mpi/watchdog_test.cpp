#include "mpi/watchdog.hpp"

#include <gtest/gtest.h>

#include <chrono>
#include <csignal>
#include <future>

#include "mpi/signals.hpp"

namespace fabricvet::mpi {
namespace {

using namespace std::chrono_literals;

TEST(Watchdog, ExpiresOnceWhenItIsNotFed) {
  std::atomic<int> ticks = 0;
  std::atomic<int> expiries = 0;
  Watchdog watchdog([&] { ++ticks; });
  watchdog.arm(0.01, [&] { ++expiries; });
  while (expiries == 0) std::this_thread::sleep_for(1ms);
  for (const int then = ticks; ticks < then + 5;) std::this_thread::sleep_for(1ms);
  EXPECT_EQ(expiries, 1);
}

TEST(Watchdog, StaysQuietWhileItIsFedOrRearmed) {
  std::atomic<int> expiries = 0;
  Watchdog watchdog([] {});
  watchdog.arm(1.0, [&] { ++expiries; });
  for (const measure::Stopwatch clock; clock.seconds() < 1.3; std::this_thread::sleep_for(1ms)) watchdog.feed();
  for (int i = 0; i < 1000; ++i) watchdog.arm(60, [&] { ++expiries; });
  EXPECT_EQ(expiries, 0);
}

TEST(Watchdog, SeesASignalWhileTheMainThreadIsBlocked) {
  std::promise<int> seen;
  bool told = false;
  catch_stop_signals();
  const Watchdog watchdog([&] {
    if (caught_signal() != 0 && !std::exchange(told, true)) seen.set_value(caught_signal());
  });
  ASSERT_EQ(std::raise(SIGUSR1), 0);
  EXPECT_EQ(seen.get_future().get(), SIGUSR1);
}

TEST(Signals, EndTheWaitOfAnotherThread) {
  catch_stop_signals();
  wait_for_signal(0ms);
  auto waiting = std::async(std::launch::async, [] { wait_for_signal(1h); });
  EXPECT_EQ(waiting.wait_for(50ms), std::future_status::timeout);
  ASSERT_EQ(std::raise(SIGUSR1), 0);
  EXPECT_EQ(waiting.wait_for(30s), std::future_status::ready);
  end_signal_wait();
}

}  // namespace
}  // namespace fabricvet::mpi

#include "mpi/polled_transfer.hpp"

#include "mpi/mailbox.hpp"

namespace fabricvet::mpi {

int tag_of(const Task& task) {
  constexpr unsigned kTags = 32000;  // MPI guarantees tags up to 32767.
  return static_cast<int>(Channel::transfers) + static_cast<int>(static_cast<unsigned>(task.round) % kTags);
}

void PolledTransfer::arm(const Burst& burst) {
  burst_ = burst;
  started_ = 0;
}

void PolledTransfer::release() { clock_.start(burst_); }

std::optional<Timing> PolledTransfer::poll() {
  // Returning between tests would add the caller's system calls to every small message. Long waits are the caller's.
  constexpr double kBriefSeconds = 0.001;
  constexpr int kTestsPerPoll = 64;
  for (int tests = 0; tests < kTestsPerPoll; ++tests) {
    std::erase_if(requests_, [](Request& each) { return each.done(); });
    if (!requests_.empty()) {
      if (clock_.seconds_in_phase() > kBriefSeconds) break;
      continue;
    }
    if (const auto timing = clock_.advance(started_ / steps_)) return timing;
    start(burst_.first + started_ / steps_, static_cast<int>(started_ % steps_));
    ++started_;
  }
  return std::nullopt;
}

}  // namespace fabricvet::mpi

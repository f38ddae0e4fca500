#include "measure/host_transfer.hpp"

#include <sys/mman.h>

#include <algorithm>
#include <atomic>
#include <cstring>

#include "measure/stopwatch.hpp"
#include "measure/thread_transfer.hpp"

namespace fabricvet::measure {
namespace {

class HostCopyTransfer : public ThreadTransfer {
 public:
  HostCopyTransfer(const Leg& leg, std::shared_ptr<const void> memory)
      : leg_(leg), memory_(std::move(memory)), threads_(std::max(1, leg.placed_task.task.what.threads)) {}

 private:
  double operate(std::uint64_t first, std::uint64_t count) override {
    const Slots& slots = leg_.placed_task.slots;
    if (leg_.placed_task.task.what.op != Op::first_touch) return copy(first, count);
    // There is one slot. Its pages are given back before each copy, which then meets fresh ones.
    double seconds = 0;
    for (std::uint64_t done = 0; done < count && !given_up(); ++done) {
      madvise(leg_.destination, slots.bytes, MADV_DONTNEED);
      seconds += copy(first + done, 1);
    }
    return seconds;
  }

  double copy(std::uint64_t first, std::uint64_t count) {
    const Slots& slots = leg_.placed_task.slots;
    const bool by_memmove = leg_.placed_task.task.what.op == Op::memmove;
    return time_in_parallel(threads_, [&](int thread) {
      const std::uint64_t start = slots.bytes * thread / threads_;
      const std::uint64_t bytes = slots.bytes * (thread + 1) / threads_ - start;
      for (std::uint64_t operation = first; operation < first + count && !given_up(); ++operation) {
        const std::uint64_t offset = slot_offset(slots, operation) + start;
        (by_memmove ? std::memmove : std::memcpy)(leg_.destination + offset, leg_.source + offset, bytes);
        std::atomic_signal_fence(std::memory_order_seq_cst);  // Keeps the compiler from merging repeated copies.
      }
    });
  }

  Leg leg_;
  std::shared_ptr<const void> memory_;
  int threads_;
};

class HostChaseTransfer : public ThreadTransfer {
 public:
  HostChaseTransfer(const Leg& leg, std::shared_ptr<const void> memory) : leg_(leg), memory_(std::move(memory)) {}

  void annotate(const Leg& /*leg*/, Measurement& row) override { row.wrong_bytes = wrong_; }

 private:
  double operate(std::uint64_t first, std::uint64_t count) override {
    const std::uint64_t lines = extent(leg_.placed_task.slots) / kChaseStride;
    const auto* words = reinterpret_cast<const volatile std::uint64_t*>(leg_.source);
    const Stopwatch watch;
    std::uint64_t difference = 0;
    for (std::uint64_t load = first * kChaseLoads; load < (first + count) * kChaseLoads; ++load) {
      // Scattered, to defeat the prefetcher. The last value enters the address, so each load waits for the one before.
      const std::uint64_t word = scramble(load) % lines * (kChaseStride / 8) + (difference & 1U);
      difference = words[word] ^ pattern_word(leg_.seed, word);
      wrong_ += nonzero_bytes(difference);
    }
    return watch.seconds();
  }

  Leg leg_;
  std::shared_ptr<const void> memory_;
  std::int64_t wrong_ = 0;
};

}  // namespace

std::unique_ptr<Transfer> make_host_transfer(const Leg& leg, std::shared_ptr<const void> memory) {
  if (leg.placed_task.task.what.op == Op::chase) return std::make_unique<HostChaseTransfer>(leg, std::move(memory));
  return std::make_unique<HostCopyTransfer>(leg, std::move(memory));
}

}  // namespace fabricvet::measure

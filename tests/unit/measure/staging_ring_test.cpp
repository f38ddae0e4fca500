#include "measure/staging_ring.hpp"

#include <gtest/gtest.h>

#include <deque>
#include <map>
#include <random>

namespace fabricvet::measure {
namespace {

using Stretch = StagingRing::Stretch;
constexpr std::uint64_t kPage = 256 * kKiB;

/// Which part of which operation lies where in the ring.
class Contents {
 public:
  void put(const Stretch& stretch) {
    ASSERT_LE(stretch.in_ring + stretch.bytes, StagingRing::kBytes);
    for (std::uint64_t at = 0; at < stretch.bytes; at += kPage)
      ASSERT_TRUE(pages_.try_emplace(stretch.in_ring + at, stretch.operation, stretch.offset + at).second);
  }

  void take(const Stretch& stretch) {
    for (std::uint64_t at = 0; at < stretch.bytes; at += kPage) {
      const auto page = pages_.extract(stretch.in_ring + at);
      ASSERT_TRUE(page && page.mapped() == std::pair(stretch.operation, stretch.offset + at));
    }
    taken += stretch.bytes;
  }

  std::uint64_t taken = 0;

 private:
  std::map<std::uint64_t, std::pair<std::uint64_t, std::uint64_t>> pages_;
};

TEST(StagingRing, PassesEachByteOnceAndOverwritesNoneInAnyOrderOfEvents) {
  std::mt19937_64 random(1);
  for (int trial = 0; trial < 200; ++trial) {
    const std::uint64_t operations = 1 + random() % 5;
    const std::uint64_t bytes = 1 + random() % (std::uint64_t{1} << (random() % 28));
    const bool to_gpu = trial % 2 == 0;
    StagingRing ring(operations, bytes, to_gpu);
    Contents contents;
    std::vector<Stretch> by_cpu;
    std::deque<Stretch> by_link;
    std::discrete_distribution<int> event(
        {1.0 + static_cast<double>(random() % 50), 1.0 + static_cast<double>(random() % 50), 1, 1});
    for (int steps = 0; ring.has_more_for_cpu() || ring.has_more_for_link() || !by_cpu.empty(); ++steps) {
      ASSERT_LT(steps, 1'000'000) << trial;
      const int next = event(random);
      if (const auto slice = next == 0 ? ring.take_for_cpu() : std::nullopt) by_cpu.push_back(*slice);
      if (const auto stretch = next == 2 ? ring.take_for_link() : std::nullopt) by_link.push_back(*stretch);
      if (next == 1 && !by_cpu.empty()) {
        std::swap(by_cpu[random() % by_cpu.size()], by_cpu.back());
        to_gpu ? contents.put(by_cpu.back()) : contents.take(by_cpu.back());
        ring.finish_by_cpu(by_cpu.back());
        by_cpu.pop_back();
      } else if (next == 3 && !by_link.empty()) {
        to_gpu ? contents.take(by_link.front()) : contents.put(by_link.front());
        ring.finish_by_link(by_link.front());
        by_link.pop_front();
      }
    }
    ASSERT_EQ(contents.taken, operations * bytes) << trial;
  }
}

TEST(StagingRing, GivesTheLinkWhatIsReadyInLongCopies) {
  StagingRing ring(1, 256 * kMiB, true);
  EXPECT_FALSE(ring.take_for_link());
  while (const auto slice = ring.take_for_cpu()) ring.finish_by_cpu(*slice);
  EXPECT_EQ(ring.take_for_link().value_or(Stretch()).bytes, 16 * kMiB);
}

}  // namespace
}  // namespace fabricvet::measure

#include "measure/chunks.hpp"

#include <gtest/gtest.h>

#include <random>
#include <vector>

namespace fabricvet::measure {
namespace {

TEST(Chunks, CoverEachByteOnceAndFitTheirBuffers) {
  std::mt19937_64 random(1);
  for (int trial = 0; trial < 200; ++trial) {
    const std::uint64_t operations = 1 + random() % 5;
    const std::uint64_t bytes = 1 + random() % (std::uint64_t{1} << (random() % 29));
    const std::uint64_t threads = 1 + random() % 200;
    Chunks chunks(operations, bytes, threads, trial % 2 == 0);
    std::uint64_t dealt = 0;
    for (Chunks::Chunk chunk = chunks.next(); chunk.bytes > 0; chunk = chunks.next()) {
      ASSERT_EQ(chunk.operation * bytes + chunk.offset, dealt);
      ASSERT_LE(chunk.offset + chunk.bytes, bytes);
      ASSERT_LE(chunk.bytes, Chunks::largest(threads));
      dealt += chunk.bytes;
    }
    ASSERT_EQ(dealt, operations * bytes);
  }
}

TEST(Chunks, AreSmallWhereTheLinkWaitsForTheCpu) {
  for (const bool to_gpu : {true, false}) {
    Chunks chunks(3, 256 * kMiB, 8, to_gpu);
    std::vector<std::int64_t> sizes;
    while (const std::uint64_t bytes = chunks.next().bytes) sizes.push_back(static_cast<std::int64_t>(bytes));
    EXPECT_EQ(to_gpu ? sizes.front() : sizes.back(), 256 * kKiB);
    EXPECT_EQ(to_gpu ? sizes[sizes.size() - 2] : sizes.front(), 8 * kMiB);
  }
}

}  // namespace
}  // namespace fabricvet::measure

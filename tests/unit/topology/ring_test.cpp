#include "topology/ring.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <numeric>

#include "sim/random.hpp"

namespace fabricvet::topology {

TEST(Ring, IsTheBestOfAllOrders) {
  sim::Random random(1);
  for (int trial = 0; trial < 200; ++trial) {
    const int count = 2 + random.below(5);
    Rates rates(count, std::vector<double>(count));
    for (std::vector<double>& row : rates) std::generate(row.begin(), row.end(), [&] { return random.below(9); });
    std::vector<int> order(count);
    std::iota(order.begin(), order.end(), 0);
    double best = 0;
    do {
      double slowest = 9;
      for (int i = 0; i < count; ++i) slowest = std::min(slowest, rates[order[i]][order[(i + 1) % count]]);
      best = std::max(best, slowest);
    } while (std::next_permutation(order.begin() + 1, order.end()));
    const RingLink limit = best_ring_limit(rates);
    EXPECT_EQ(limit.rate, best);
    EXPECT_EQ(rates[limit.from][limit.to], best);
  }
}

}  // namespace fabricvet::topology

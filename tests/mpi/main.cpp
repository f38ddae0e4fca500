#include <gtest/gtest.h>

#include "world.hpp"

namespace fabricvet::mpi {

Job& world() {
  static Job job(30);
  return job;
}

Layout spread_over(int nodes) {
  std::vector<std::int32_t> node_of;
  std::vector<std::int32_t> gpus;
  for (int rank = 0; rank < world().size(); ++rank) {
    node_of.push_back(rank % nodes);
    gpus.push_back(world().size() - rank);  // So that a node's first GPU is not its leader's.
  }
  Layout layout(node_of, gpus);
  world().set_layout(layout);
  return layout;
}

}  // namespace fabricvet::mpi

int main(int argc, char** argv) {
  testing::InitGoogleTest(&argc, argv);
  fabricvet::mpi::Job& job = fabricvet::mpi::world();
  const int failed = RUN_ALL_TESTS();
  job.finish();
  return failed;  // The launcher fails if any rank does.
}

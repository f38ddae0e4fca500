#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "model/run.hpp"

namespace fabricvet::cli {

/// A rank by the names that hold from one job to the next.
struct Seat {
  std::int32_t rank = 0;  ///< In this job.
  std::string node;       ///< Empty before the inventory.
  std::int32_t gpu = -1;

  static void fields(auto& self, auto&& visit) {
    visit("rank", self.rank, "");
    visit("node", self.node, "");
    visit("gpu", self.gpu, "");
  }
};

Seat seat_of(const Inventory& inventory, int rank);

/// Whom rank 0 should name when those ranks are silent. If they are on most of the nodes, and on more than one, it is
/// rather its own node that has been cut off.
std::vector<Seat> seats_to_blame(const Inventory& inventory, const std::vector<int>& silent);

/// "node3 rank 5 (GPU 1) gave no sign of life for 10 s, in round 17. The job ends."
std::string loss_message(const std::vector<Seat>& seats, const std::string& reason, int round);

void record_losses(Run& run, const std::vector<Seat>& seats, const std::string& reason, int round);

}  // namespace fabricvet::cli

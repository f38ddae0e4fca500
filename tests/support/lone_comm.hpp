#pragma once

#include <thread>

#include "measure/stopwatch.hpp"
#include "ports/comm.hpp"

namespace fabricvet {

/// Of a job with one rank.
class LoneComm : public Comm {
 public:
  [[nodiscard]] int rank() const override { return 0; }
  std::vector<Ballot> agree(BarrierGroup /*barrier_group*/, std::vector<Ballot> ballots) override { return ballots; }
  bool wait_until(const std::function<bool()>& done, Polling /*polling*/) override {
    for (const measure::Stopwatch waited; !done(); std::this_thread::yield()) {
      if (waited.seconds() > 60) return false;
    }
    return true;
  }
  void renew_wait() override {}
  [[nodiscard]] double timeout_s() const override { return 60; }
};

}  // namespace fabricvet

#pragma once

#include <cstdint>
#include <vector>

#include "ports/executor.hpp"
#include "sim/cluster.hpp"
#include "sim/fabric.hpp"

namespace fabricvet::sim {

/// Runs rounds on a described cluster. The same cluster and the same rounds, in the same order, give the same rows; a
/// round that is run again gets fresh samples.
class Simulator : public Executor {
 public:
  explicit Simulator(const Cluster& cluster);

  /// What a probe would have recorded before the first round.
  [[nodiscard]] const Inventory& inventory() const { return inventory_; }
  /// How long the rounds so far would have taken.
  [[nodiscard]] double seconds() const { return seconds_; }

  std::vector<Measurement> execute(const Round& round) override;
  void inspect(Inventory& inventory) override;

 private:
  Fabric fabric_;
  Inventory inventory_;
  Layout layout_;
  std::uint64_t rounds_ = 0;
  double seconds_ = 0;
};

}  // namespace fabricvet::sim

#pragma once

#include <cstdint>
#include <functional>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

#include "model/interface.hpp"
#include "ports/order.hpp"

namespace fabricvet {

/// One rank's say on one question. Ballots with the same key merge: the largest of each value, and the notes
/// one after another.
struct Ballot {
  std::int32_t key = 0;
  std::vector<double> values;
  std::string note;

  static void fields(auto& self, auto&& visit) {
    visit("key", self.key, "");
    visit("values", self.values, "");
    visit("note", self.note, "");
  }
};

/// Ranks have fallen silent, so the job cannot go on. Only the top level catches this.
class RankLost : public std::runtime_error {
 public:
  RankLost(std::vector<int> ranks, const std::string& what) : std::runtime_error(what), ranks_(std::move(ranks)) {}
  [[nodiscard]] const std::vector<int>& ranks() const { return ranks_; }

 private:
  std::vector<int> ranks_;
};

/// `spin` is for work that advances only when polled; `doze` leaves the core to others.
enum class Polling : std::uint8_t { spin, doze };

/// What a rank needs from the others while it measures. For the main thread only.
class Comm : public Interface {
 public:
  [[nodiscard]] virtual int rank() const = 0;

  /// A barrier over the barrier group that returns the merged ballot for each one given, in the same order. It travels
  /// through node leaders and rank 0, never over the link between the two ends of a task.
  virtual std::vector<Ballot> agree(BarrierGroup barrier_group, std::vector<Ballot> ballots) = 0;

  /// Polls until `done` holds, and meanwhile shows the job that this rank is alive. False if the timeout came first.
  virtual bool wait_until(const std::function<bool()>& done, Polling polling) = 0;
  /// From inside `done`: there has been progress, so the timeout counts from now.
  virtual void renew_wait() = 0;
  [[nodiscard]] virtual double timeout_s() const = 0;
};

}  // namespace fabricvet

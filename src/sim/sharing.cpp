#include "sim/sharing.hpp"

#include <algorithm>
#include <functional>
#include <queue>
#include <utility>

namespace fabricvet::sim {
namespace {

/// All rates rise together, and a flow stops rising when one of its resources is full.
class Filling {
 public:
  Filling(std::span<const Flow> flows, std::span<const double> capacities)
      : flows_(flows), pool_of_(capacities.size(), -1), rates_(flows.size(), kRising) {
    for (int flow = 0; flow < std::ssize(flows); ++flow) {
      for (const Use& use : flows[flow].uses) {
        int& index = pool_of_.at(use.resource);
        if (index < 0) {
          index = static_cast<int>(pools_.size());
          pools_.push_back({.left = capacities[use.resource]});
        }
        Pool& pool = pools_[index];
        pool.weight += use.weight;
        ++pool.rising;
        users_.push_back({flow, std::exchange(pool.last_user, static_cast<int>(users_.size()))});
      }
    }
  }

  std::vector<double> rates() && {
    for (int flow = 0; flow < std::ssize(flows_); ++flow) stops_.emplace(own_limit(flow), ~flow);
    for (int pool = 0; pool < std::ssize(pools_); ++pool) {
      if (pools_[pool].rising > 1) stops_.emplace(pools_[pool].level(), pool);
    }
    while (!stops_.empty()) {
      const auto [level, index] = stops_.top();
      stops_.pop();
      if (index < 0) {
        stop(~index, level);
      } else if (pools_[index].rising > 0) {
        fill(index, level);
      }
    }
    return std::move(rates_);
  }

 private:
  static constexpr double kRising = -1;

  struct Pool {
    double left = 0;
    double weight = 0;  ///< Of the uses that still rise.
    int rising = 0;
    int last_user = -1;

    [[nodiscard]] double level() const { return left / weight; }
  };

  /// An entry in a pool's linked list.
  struct User {
    int flow;
    int previous;
  };

  /// Most resources have one user, and need no place in the queue.
  [[nodiscard]] double own_limit(int flow) const {
    double limit = flows_[flow].limit;
    for (const Use& use : flows_[flow].uses) {
      const Pool& pool = pools_[pool_of_[use.resource]];
      if (pool.rising == 1) limit = std::min(limit, pool.level());
    }
    return limit;
  }

  void fill(int index, double level) {
    const Pool& pool = pools_[index];
    if (pool.level() > level) {  // Some of its users have stopped since it was queued, which leaves more for the rest.
      stops_.emplace(pool.level(), index);
      return;
    }
    for (int user = pool.last_user; user >= 0; user = users_[user].previous) stop(users_[user].flow, level);
  }

  void stop(int flow, double rate) {
    if (rates_[flow] >= 0) return;
    rates_[flow] = rate;
    for (const Use& use : flows_[flow].uses) {
      Pool& pool = pools_[pool_of_[use.resource]];
      pool.left -= rate * use.weight;
      pool.weight -= use.weight;
      --pool.rising;
    }
  }

  using Stop = std::pair<double, int>;  ///< A level, and a pool's index or the complement of a flow's.

  std::span<const Flow> flows_;
  std::vector<int> pool_of_;
  std::vector<double> rates_;
  std::vector<Pool> pools_;
  std::vector<User> users_;
  std::priority_queue<Stop, std::vector<Stop>, std::greater<>> stops_;
};

}  // namespace

std::vector<double> fair_rates(std::span<const Flow> flows, std::span<const double> capacities) {
  return Filling(flows, capacities).rates();
}

}  // namespace fabricvet::sim

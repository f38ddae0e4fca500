#pragma once

#include <algorithm>
#include <cstdint>
#include <string>
#include <vector>

#include "model/inventory.hpp"

namespace fabricvet {

/// One rank's reading of what changes as rounds run; -1 where unknown.
struct Health {
  PcieLink pcie;
  std::int32_t nvlinks = -1;
  std::int64_t pcie_replays = -1;
  std::int64_t nvlink_errors = -1;
  std::int64_t ecc_errors = -1;
  std::int64_t nvlink_recoveries = -1;
  std::int64_t c2c_errors = -1;
  bool xids_watched = false;
  std::string xids;         ///< Those since the last reading, as Rank::xids.
  bool reads_nics = false;  ///< True for one rank of each node.
  std::vector<Nic> nics;    ///< Their counters' `after` is the reading.

  static void fields(auto& self, auto&& visit) {
    PcieLink::fields(self.pcie, visit);
    visit("nvlinks", self.nvlinks, "");
    visit("pcie_replays", self.pcie_replays, "");
    visit("nvlink_errors", self.nvlink_errors, "");
    visit("ecc_errors", self.ecc_errors, "");
    visit("nvlink_recoveries", self.nvlink_recoveries, "");
    visit("c2c_errors", self.c2c_errors, "");
    visit("xids_watched", self.xids_watched, "");
    visit("xids", self.xids, "");
    visit("reads_nics", self.reads_nics, "");
    visit("nics", self.nics, "");
  }
};

/// A counter's first reading is also its `before`.
inline void record_count(std::int64_t reading, Counter& counter) {
  if (reading < 0) return;
  if (counter.before < 0) counter.before = reading;
  counter.after = reading;
}

/// A sick GPU may raise events without end. The first ones tell the cause.
inline void append_xids(const std::string& more, std::string& xids) {
  constexpr std::size_t kLongest = 400;
  if (!more.empty() && xids.size() < kLongest) xids += (xids.empty() ? "" : ";") + more;
}

/// Enters a rank's reading in the inventory. What could not be read this time keeps its last value.
inline void record_health(const Health& health, int rank, Inventory& inventory) {
  Rank& own = inventory.ranks.at(rank);
  if (health.pcie.gen > 0 || health.pcie.width > 0) own.pcie = health.pcie;
  if (health.nvlinks >= 0) own.nvlinks = health.nvlinks;
  record_count(health.pcie_replays, own.pcie_replays);
  record_count(health.nvlink_errors, own.nvlink_errors);
  record_count(health.ecc_errors, own.ecc_errors);
  record_count(health.nvlink_recoveries, own.nvlink_recoveries);
  record_count(health.c2c_errors, own.c2c_errors);
  own.xids_watched = health.xids_watched;
  append_xids(health.xids, own.xids);
  if (!health.reads_nics) return;
  auto nic = std::partition_point(inventory.nics.begin(), inventory.nics.end(),
                                  [&](const Nic& each) { return each.node < own.node; });
  for (; nic != inventory.nics.end() && nic->node == own.node; ++nic) {
    const auto now =
        std::find_if(health.nics.begin(), health.nics.end(), [&](const Nic& each) { return each.name == nic->name; });
    if (now == health.nics.end()) {
      // Virtual interfaces come and go. Hardware that has gone has failed.
      if (!nic->pci.empty()) nic->state = "down";
      continue;
    }
    if (!now->state.empty()) nic->state = now->state;
    if (now->rate_gbit > 0) nic->rate_gbit = now->rate_gbit;
    if (now->pcie.width > 0) nic->pcie = now->pcie;
    for (const auto& [name, counter] : kPortCounters) record_count(((*now).*counter).after, (*nic).*counter);
    record_count(now->sent.after, nic->sent);
    nic->saturated = now->saturated;
  }
}

}  // namespace fabricvet

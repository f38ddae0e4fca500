#pragma once

// What happens to a run apart from its measurements.

#include <cstdint>
#include <string>

#include "model/measurement.hpp"

namespace fabricvet {

/// A rank that died, froze or was cut off, and so ended the job. Its node stays failed if the run is resumed.
struct Loss {
  std::int32_t rank = 0;
  std::int32_t round = -1;  ///< -1 during set-up or scouting.
  std::string reason;       ///< Such as "gave no sign of life for 2 min 0 s".

  static void fields(auto& self, auto&& visit) {
    visit("rank", self.rank, "");
    visit("round", self.round, "");
    visit("reason", self.reason, "");
  }
};

/// Shorter hold-ups than this are not recorded: a lost packet or a busy core can cause them.
inline constexpr double kShortestStallSeconds = 1.5;

/// A time during which a link carried nothing, and after which it went on.
struct Stall {
  Test test = Test::net;
  std::int32_t src = 0;  ///< Ranks, as in a Task. For a control message, its sender and rank 0.
  std::int32_t dst = 0;
  bool control = false;  ///< It held up a control message rather than a measured transfer.
  double at_s = 0;       ///< When it began, from the start of the run.
  double seconds = 0;

  static void fields(auto& self, auto&& visit) {
    visit("test", self.test, "");
    visit("src_rank", self.src, "");
    visit("dst_rank", self.dst, "");
    visit("control", self.control, "");
    visit("at_s", self.at_s, "s");
    visit("seconds", self.seconds, "s");
  }
};

/// An error counter's new value. A soak reads the counters as it goes, and keeps the readings that differ.
struct CounterReading {
  std::int32_t node = 0;
  std::int32_t gpu = -1;
  std::string nic;      ///< Empty for a GPU's counter.
  std::string counter;  ///< "pcie_replays", "nvlink_errors", "ecc_errors", "errors" or "link_downs".
  double at_s = 0;
  std::int64_t value = 0;

  static void fields(auto& self, auto&& visit) {
    visit("node_index", self.node, "");
    visit("gpu", self.gpu, "");
    visit("nic", self.nic, "");
    visit("counter", self.counter, "");
    visit("at_s", self.at_s, "s");
    visit("value", self.value, "");
  }
};

}  // namespace fabricvet

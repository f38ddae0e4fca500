#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "model/baseline.hpp"
#include "model/history.hpp"
#include "model/incident.hpp"
#include "model/inventory.hpp"
#include "model/log.hpp"
#include "model/measurement.hpp"
#include "model/time_spent.hpp"

namespace fabricvet {

/// Where the figures come from.
enum class Source : std::uint8_t { cuda, cpu, simulated, imported };
template <>
inline constexpr auto kNames<Source> = words("cuda", "cpu", "simulated", "imported");

enum class Suite : std::uint8_t { quick, acceptance, compare, full, soak };
template <>
inline constexpr auto kNames<Suite> = words("quick", "acceptance", "compare", "full", "soak");

/// They can make NCCL slow on sound hardware. Those that an nccl.conf sets are recorded like the environment's.
inline constexpr std::array kLimitingNcclSettings{"NCCL_ALGO",
                                                  "NCCL_PROTO",
                                                  "NCCL_MAX_NCHANNELS",
                                                  "NCCL_MAX_CTAS",
                                                  "NCCL_MAX_P2P_NCHANNELS",
                                                  "NCCL_NCHANNELS_PER_NET_PEER",
                                                  "NCCL_BUFFSIZE",
                                                  "NCCL_NTHREADS",
                                                  "NCCL_P2P_DISABLE",
                                                  "NCCL_P2P_LEVEL"};

/// Everything that a results file holds.
struct Run {
  Source source = Source::cuda;
  Suite suite = Suite::acceptance;
  bool complete = false;    ///< Every planned round ran.
  bool share_gpu = false;   ///< Ranks shared a GPU: a functional check, whose speeds are no link's.
  bool narrowed = false;    ///< The user picked tests, cases or parts, so the run does not stand for its whole suite.
  bool every_case = false;  ///< Though narrowed, it has all of the suite's cases: only sizes or parts were picked.
  std::string narrowing;    ///< What was picked, to follow "only" in the verdict line: "--tests host --gpu 3".
  double duration_s = kUnknown;
  double soak_s = kUnknown;  ///< How long a soak was to last.
  std::string criteria;      ///< The text of the criteria file that the run used; empty if none.

  Inventory inventory;
  std::vector<Task> plan;  ///< In round order. A task with no measurement was not run.
  std::vector<Measurement> measurements;
  std::vector<Loss> losses;
  std::vector<Stall> stalls;
  std::vector<CounterReading> counter_history;
  std::vector<TimeSpent> time_spent;  ///< Up to the last save, which is not in it.
  std::vector<Log> logs;              ///< Of an import, which has no plan.
  std::vector<LogEvent> log_events;
  Baseline baseline;            ///< What the run was held against; empty if nothing.
  std::string retest_of;        ///< The file whose findings it tested again; empty if none.
  std::vector<PeerNorm> norms;  ///< Of that file.
  /// The runs of a merged file, oldest first. The members above then hold the latest that is known of each part.
  std::vector<PastRun> history;
  std::vector<Soaked> soaked;
  /// Command, versions, start time, Slurm job, and the allowed environment variables as "env.NAME".
  std::map<std::string, std::string> provenance;

  static void fields(auto& self, auto&& visit) {
    visit("source", self.source, "");
    visit("suite", self.suite, "");
    visit("complete", self.complete, "");
    visit("share_gpu", self.share_gpu, "");
    visit("narrowed", self.narrowed, "");
    visit("every_case", self.every_case, "");
    visit("narrowing", self.narrowing, "");
    visit("duration_s", self.duration_s, "s");
    visit("soak_s", self.soak_s, "s");
    visit("criteria", self.criteria, "");
    visit("baseline", self.baseline.name, "");
    visit("retest_of", self.retest_of, "");
  }
};

}  // namespace fabricvet

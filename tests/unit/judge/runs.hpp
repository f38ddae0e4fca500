#pragma once

#include <gmock/gmock.h>

#include <functional>
#include <string>
#include <vector>

#include "campaign/campaign.hpp"
#include "judge/judge.hpp"
#include "model/units.hpp"
#include "sim/simulator.hpp"

namespace fabricvet::judge {

using Family = fabricvet::Test;
using Record = fabricvet::Run;  // testing::Test has a member of that name.
using Tamper = std::function<void(Measurement&)>;
using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

/// A simulator whose rows are altered as they come, so that the campaign retests what it sees.
class Tampered : public sim::Simulator {
 public:
  Tampered(const sim::Cluster& cluster, Tamper tamper) : Simulator(cluster), tamper_(std::move(tamper)) {}

  std::vector<Measurement> execute(const Round& round) override {
    std::vector<Measurement> rows = Simulator::execute(round);
    if (tamper_) std::for_each(rows.begin(), rows.end(), tamper_);
    return rows;
  }

 private:
  Tamper tamper_;
};

/// The acceptance suite on HGX H100 nodes. Rank 8 * n + g is GPU g of node n.
inline Record accepted(int nodes, Tamper tamper = {}, bool with_verbs = true) {
  Tampered simulator({.nodes = nodes}, std::move(tamper));
  Record run{.source = Source::simulated, .inventory = simulator.inventory()};
  for (Nic& nic : run.inventory.nics) nic.mtu = with_verbs ? nic.mtu : -1;
  campaign::conduct(run, {}, {}, simulator, [](const campaign::Progress&) {});
  return run;
}

inline void slow_down(Measurement& row, double factor) {
  row.gbps *= factor;
  row.busbw_gbps *= factor;
  row.time_us /= factor;
}

inline Verdict verdict_of(const Record& run, const std::string& criteria = "") {
  Verdict verdict = judge(run, parse_criteria(criteria, "criteria")).verdict;
  // Criteria can make a failure of any warning.
  for (const Finding& finding : verdict.findings)
    EXPECT_TRUE(finding.severity == Severity::info || !finding.action.empty()) << finding.code << " has no next action";
  return verdict;
}

/// Each warning and failure as "fail slow-nic node0002 3".
inline std::vector<std::string> told(const Record& run, const std::string& criteria = "",
                                     Severity least = Severity::warn) {
  std::vector<std::string> lines;
  for (const Finding& finding : verdict_of(run, criteria).findings) {
    if (finding.severity < least) continue;
    std::string& line = lines.emplace_back(std::string(name_of(finding.severity)) + " " + finding.code);
    for (const std::string& node : finding.nodes) line += " " + node;
    for (const int gpu : finding.gpus) line += " " + std::to_string(gpu);
  }
  return lines;
}

/// One H100 alone, whose host link gives this rate.
inline Record one_gpu(double gbps, const PcieLink& link) {
  Record run{.complete = true, .inventory = {.nodes = {{.name = "solo"}}, .ranks = {{.model = "H100", .pcie = link}}}};
  const Case what{.op = Op::h2d, .memory = Memory::pinned, .load = Load::alone, .bytes = 256 * kMiB};
  run.plan = {{.what = what, .src = 0, .dst = 0}};
  run.measurements = {{.task = run.plan[0], .wrong_bytes = 0, .gbps = gbps, .time_us = 256 * kMiB / gbps / 1e3}};
  return run;
}

}  // namespace fabricvet::judge

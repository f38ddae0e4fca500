#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <tuple>

#include "judge/checks/checks.hpp"

namespace fabricvet::judge {
namespace {

/// One kind of counter.
class CounterRule {
 public:
  CounterRule(const RunIndex& index, PartKind part, std::string_view name, std::string what, thresholds::Rise limits,
              const char* action)
      : what_(std::move(what)),
        limits_(limits),
        warnings_(index, model(Severity::warn, part, action)),
        failures_(index, model(Severity::fail, part, action)),
        run_(&index.run()) {
    for (const CounterReading& reading : run_->counter_history) {
      if (reading.counter == name) changes_[{reading.node, reading.gpu, reading.nic}].push_back(reading.at_s);
    }
  }

  /// `per_second` is the rate that fails. Where that or the run's length is unknown, the rise alone decides.
  void look(const Rank& gpu, const Counter& counter, double per_second = 0) {
    if (Sightings* sightings = sightings_for(counter, per_second * run_->duration_s))
      sightings->add(gpu.node, gpu.gpu, line_for(gpu.node, gpu.gpu, "", counter), static_cast<double>(counter.rise()),
                     0);
  }

  void look(const Nic& nic, const Counter& counter, double per_second = 0) {
    if (Sightings* sightings = sightings_for(counter, per_second * run_->duration_s))
      sightings->add(nic, line_for(nic.node, nic.gpu, nic.name, counter), static_cast<double>(counter.rise()), 0);
  }

  void report(std::vector<Finding>& findings) const {
    failures_.report(findings);
    warnings_.report(findings);
  }

 private:
  Sightings* sightings_for(const Counter& counter, double allowed) {
    const auto rise = static_cast<double>(counter.rise());
    if (counter.rise() < limits_.warn || rise < thresholds::kWarnShareOfRate * allowed) return nullptr;
    return counter.rise() < limits_.fail || rise < allowed ? &warnings_ : &failures_;
  }

  [[nodiscard]] std::string line_for(int node, int gpu, const std::string& nic, const Counter& counter) const {
    return fmt::format("{}: {} rose from {} to {}{}.", nic.empty() ? fmt::format("GPU {}", gpu) : nic, what_,
                       counter.before, counter.after, when(node, gpu, nic));
  }

  [[nodiscard]] std::string when(int node, int gpu, const std::string& nic) const {
    const auto found = changes_.find({node, gpu, nic});
    if (found == changes_.end()) return "";
    const std::vector<double>& times = found->second;
    if (times.size() == 1) return ", seen " + name_of_moment(*run_, times.front());
    return fmt::format(", in {} steps from {} to {}", times.size(), name_of_moment(*run_, times.front()),
                       name_of_moment(*run_, times.back()));
  }

  [[nodiscard]] Finding model(Severity severity, PartKind part, const char* action) const {
    return {.severity = severity,
            .code = "rising-errors",
            .part = part,
            .unit = "errors",
            .summary = what_ + " rose during the run.",
            .action = action};
  }

  std::string what_;
  thresholds::Rise limits_;
  Sightings warnings_;
  Sightings failures_;
  const Run* run_;
  std::map<std::tuple<int, int, std::string>, std::vector<double>> changes_;  ///< By node, GPU and NIC.
};

double errors_per_second(double gbps) { return gbps * 8e9 / thresholds::kBitsPerError; }

void check_gpu_counters(const RunIndex& index, std::vector<Finding>& findings) {
  constexpr const char* kNvlink = "Check nvidia-smi nvlink -e, and the kernel log for Xid 74; have the board serviced.";
  CounterRule replays(index, PartKind::pcie, "pcie_replays", "PCIe replays", thresholds::kPcieReplays,
                      "Reseat the GPU or swap its riser, and look for AER messages in the kernel log.");
  CounterRule c2c(index, PartKind::pcie, "c2c_errors", "C2C errors", thresholds::kCorrected,
                  "Read the kernel log for Xid 121; have the module serviced.");
  CounterRule nvlink(index, PartKind::nvlink, "nvlink_errors", "NVLink errors", thresholds::kCorrected, kNvlink);
  CounterRule recoveries(index, PartKind::nvlink, "nvlink_recoveries", "NVLink replays and recoveries",
                         thresholds::kUncorrected, kNvlink);
  CounterRule ecc(index, PartKind::gpu, "ecc_errors", "uncorrected ECC errors", thresholds::kUncorrected,
                  "Reset the GPU so that it retires the memory; replace it if the errors return.");
  for (const Rank& rank : index.inventory().ranks) {
    replays.look(rank, rank.pcie_replays, errors_per_second(pcie_line_gbps(rank.pcie.gen, rank.pcie.width)));
    c2c.look(rank, rank.c2c_errors, thresholds::kNvlinkErrorsPerSecond);
    // A rate is allowed only to CRC errors, and an older file does not tell the kinds apart.
    if (rank.nvlink_recoveries.rise() <= 0)
      nvlink.look(rank, rank.nvlink_errors, rank.nvlink_recoveries.after < 0 ? 0 : thresholds::kNvlinkErrorsPerSecond);
    recoveries.look(rank, rank.nvlink_recoveries);
    ecc.look(rank, rank.ecc_errors);
  }
  for (const CounterRule* rule : {&replays, &c2c, &nvlink, &recoveries, &ecc}) rule->report(findings);
}

void check_retransmits(const RunIndex& index, const std::vector<const Nic*>& ports, std::vector<Finding>& findings) {
  CounterRule rule(
      index, PartKind::nic, "retransmits", "retransmissions", {thresholds::kLeastRetransmits, INT64_MAX},
      "Check the cable and the switch port for drops, and on RoCE that PFC and ECN are set the same everywhere.");
  const auto per_byte = [&](const Nic* nic) {
    const double bytes =
        nic->sent.rise() > 0 ? static_cast<double>(nic->sent.rise()) : nic->rate_gbit / 8e-9 * index.run().duration_s;
    return bytes > 0 ? static_cast<double>(nic->retransmits.rise()) / bytes : 0;
  };
  double least = 1 / thresholds::kBytesPerRetransmit;
  for (const Nic* nic : ports) {
    if (nic->retransmits.rise() >= thresholds::kLeastRetransmits)
      least = std::max(least, thresholds::kShareOfWorstRetransmits * per_byte(nic));
  }
  for (const Nic* nic : ports) {
    if (per_byte(nic) >= least) rule.look(*nic, nic->retransmits);
  }
  rule.report(findings);
}

void check_port_counters(const RunIndex& index, std::vector<Finding>& findings) {
  constexpr const char* kCable = "Clean or swap the cable and optics, and check the switch port's counters.";
  CounterRule errors(index, PartKind::nic, "errors", "port errors", thresholds::kCorrected, kCable);
  CounterRule downs(index, PartKind::nic, "link_downs", "link drops", thresholds::kUncorrected, kCable);
  Sightings saturated(index, {.severity = Severity::warn,
                              .code = "saturated-counter",
                              .part = PartKind::nic,
                              .summary = "an error counter is at its maximum, so new errors would not show.",
                              .action = "Reset the port's counters (perfquery -R), and test again."});
  std::vector<const Nic*> ports;
  for (const Nic& nic : index.inventory().nics) {
    // A port that the job had no use for is none of its business.
    if (!index.machine().is_fabric(nic) || (!nic.rdma && index.layout().nodes() == 1)) continue;
    ports.push_back(&nic);
    errors.look(nic, nic.errors, errors_per_second(nic.rate_gbit / 8.0));
    downs.look(nic, nic.link_downs);
    if (!nic.saturated.empty()) saturated.add(nic, fmt::format("{}: {}.", nic.name, nic.saturated));
  }
  errors.report(findings);
  downs.report(findings);
  saturated.report(findings);
  check_retransmits(index, ports, findings);
}

}  // namespace

void check_counters(const RunIndex& index, std::vector<Finding>& findings) {
  check_gpu_counters(index, findings);
  check_port_counters(index, findings);
}

}  // namespace fabricvet::judge

#include <fmt/format.h>

#include <tuple>

#include "judge/checks/checks.hpp"

namespace fabricvet::judge {
namespace {

/// One kind of counter. Links correct a stray error by design, so a few only warn.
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

  void look(int node, int gpu, const std::string& nic, const Counter& counter) {
    if (counter.rise() < limits_.warn) return;
    const std::string label = nic.empty() ? fmt::format("GPU {}", gpu) : nic;
    (counter.rise() >= limits_.fail ? failures_ : warnings_)
        .add(node, gpu,
             fmt::format("{}: {} rose from {} to {}{}.", label, what_, counter.before, counter.after,
                         when(node, gpu, nic)),
             static_cast<double>(counter.rise()), 0);
  }

  void report(std::vector<Finding>& findings) const {
    failures_.report(findings);
    warnings_.report(findings);
  }

 private:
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

}  // namespace

void check_counters(const RunIndex& index, std::vector<Finding>& findings) {
  constexpr const char* kCable = "Clean or swap the cable and optics, and check the switch port's counters.";
  CounterRule replays(index, PartKind::pcie, "pcie_replays", "PCIe replays", thresholds::kPcieReplays,
                      "Reseat the GPU or swap its riser, and look for AER messages in the kernel log.");
  CounterRule nvlink(index, PartKind::nvlink, "nvlink_errors", "NVLink errors", thresholds::kNvlinkErrors,
                     "Check nvidia-smi nvlink -e, and the kernel log for Xid 74; have the board looked at.");
  CounterRule ecc(index, PartKind::gpu, "ecc_errors", "uncorrected ECC errors", thresholds::kUncorrected,
                  "Reset the GPU so that it retires the memory; replace it if they return.");
  for (const Rank& rank : index.inventory().ranks) {
    replays.look(rank.node, rank.gpu, "", rank.pcie_replays);
    nvlink.look(rank.node, rank.gpu, "", rank.nvlink_errors);
    ecc.look(rank.node, rank.gpu, "", rank.ecc_errors);
  }
  CounterRule errors(index, PartKind::nic, "errors", "port errors", thresholds::kPortErrors, kCable);
  CounterRule downs(index, PartKind::nic, "link_downs", "link drops", thresholds::kUncorrected, kCable);
  for (const Nic& nic : index.inventory().nics) {
    // A port that the job had no use for is none of its business.
    const bool used =
        nic.rdma || (index.machine().nic_of(index.layout().at(nic.node, 0)) == &nic && index.layout().nodes() > 1);
    if (!used) continue;
    errors.look(nic.node, nic.gpu, nic.name, nic.errors);
    downs.look(nic.node, nic.gpu, nic.name, nic.link_downs);
  }
  for (const CounterRule* rule : {&replays, &nvlink, &ecc, &errors, &downs}) rule->report(findings);
}

}  // namespace fabricvet::judge

#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <string>

#include "probe/gpu_gauge.hpp"

namespace fabricvet::probe {

/// Follows one rank's hardware through a job, by the driver and by sysfs.
class Inspector : public Telemetry {
 public:
  /// `rank` is as Nvml::describe leaves it. One rank of each node `reads_nics`.
  Inspector(std::unique_ptr<GpuGauge> gauge, const Rank& rank, bool reads_nics, std::filesystem::path root = "/");

  Clocks clocks() override { return gauge_->clocks(); }
  void note_load() override;
  Health health() override;

  /// Its `gen` and `width` are the best that `note_load` has seen, and unknown before that.
  [[nodiscard]] const PcieLink& pcie() const { return pcie_; }

 private:
  std::unique_ptr<GpuGauge> gauge_;
  std::string pci_;
  bool reads_nics_;
  std::filesystem::path root_;
  PcieLink pcie_;
  std::int64_t loads_ = 0;
};

}  // namespace fabricvet::probe

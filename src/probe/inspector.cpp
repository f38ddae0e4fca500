#include "probe/inspector.hpp"

#include <algorithm>
#include <utility>

#include "probe/nics.hpp"

namespace fabricvet::probe {

Inspector::Inspector(std::unique_ptr<GpuGauge> gauge, const Rank& rank, bool reads_nics, std::filesystem::path root)
    : gauge_(std::move(gauge)),
      pci_(rank.pci),
      reads_nics_(reads_nics),
      root_(std::move(root)),
      pcie_(read_pcie_link(pci_, root_)) {
  pcie_.gen = -1;
  pcie_.width = -1;
  // Each source can understate: the driver's figures may include the slot's limit, and sysfs's follow an idle GPU down.
  pcie_.device_gen = std::max(pcie_.device_gen, rank.pcie.device_gen);
  pcie_.device_width = std::max(pcie_.device_width, rank.pcie.device_width);
}

void Inspector::note_load() {
  const bool at_maximum = pcie_.device_gen > 0 && pcie_.gen >= pcie_.device_gen && pcie_.width >= pcie_.device_width;
  if (pci_.empty() || at_maximum) return;
  // A link that stays below its maximum would otherwise cost a reading after every burst of the job.
  constexpr std::int64_t kEagerLoads = 64;
  constexpr std::int64_t kLaterInterval = 16;
  if (++loads_ > kEagerLoads && loads_ % kLaterInterval != 0) return;
  LinkMode now = gauge_->link();
  if (now.gen < 0 && now.width < 0) now = current_link(pci_, root_);
  pcie_.gen = std::max(pcie_.gen, now.gen);
  pcie_.width = std::max(pcie_.width, now.width);
}

Health Inspector::health() {
  Health health = gauge_->health();
  if (const PcieLink path = read_pcie_link(pci_, root_); path.slot_width > 0) pcie_.narrow_bridge = path.narrow_bridge;
  health.pcie = pcie_;
  health.reads_nics = reads_nics_;
  if (reads_nics_) health.nics = probe_nics(root_);
  return health;
}

}  // namespace fabricvet::probe

#pragma once

#include <map>
#include <string_view>
#include <vector>

#include "report/ticket/ticket.hpp"
#include "topology/machine.hpp"

namespace fabricvet::report {

/// Finds what a finding names in the inventory.
class DeviceFinder {
 public:
  /// The run must outlive it.
  explicit DeviceFinder(const Run& run);

  [[nodiscard]] const topology::Machine& machine() const { return machine_; }
  /// As indices, each once. A cable's finding may also name nodes outside the job.
  [[nodiscard]] std::vector<int> nodes_of(const Finding& finding) const;
  [[nodiscard]] std::vector<Device> devices_of(const Finding& finding) const;

 private:
  [[nodiscard]] std::vector<int> ranks_of(const Finding& finding, int node) const;
  [[nodiscard]] std::vector<const Nic*> ports_of(const Finding& finding, int node) const;

  const Run* run_;
  topology::Machine machine_;
  std::map<std::string_view, int> nodes_;
};

}  // namespace fabricvet::report

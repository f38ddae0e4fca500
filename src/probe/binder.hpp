#pragma once

#include <cstddef>
#include <filesystem>
#include <memory>
#include <string>
#include <vector>

#include "ports/affinity.hpp"
#include "probe/environment.hpp"

struct hwloc_topology;

namespace fabricvet::probe {

/// Where a rank runs; empty or -1 where unknown.
struct Binding {
  std::string cpus;  ///< A list such as "0-11,96-107".
  int cpu_count = -1;
  int numa = -1;         ///< The NUMA node nearest to the GPU; on the cpu backend, the one that holds the rank's CPUs.
  int memory_numa = -1;  ///< Where a newly touched page lies.
};

/// The CPUs and NUMA nodes that this process's cgroup allows.
class Binder : public Affinity {
 public:
  /// This machine.
  Binder();
  /// A machine in hwloc's XML, with its /sys and /proc under `root`. Only `plan` means anything on it.
  Binder(const std::filesystem::path& xml, std::filesystem::path root, Environment environment = {});

  /// What `bind` aims for. `node_pci` holds the GPU of each local rank, or "" for each on the cpu backend.
  /// Nothing is known, and the rank stays where it is, if hwloc cannot read the machine.
  [[nodiscard]] Binding plan(const std::vector<std::string>& node_pci, int local_rank) const;

  /// Binds every thread of this process near its GPU, and the memory of this thread and of those that it starts later.
  /// Returns what holds afterwards, which is not the plan if the system refused.
  Binding bind(const std::vector<std::string>& node_pci, int local_rank);

  bool bind_area(void* area, std::size_t bytes, int numa) override;
  int node_of_area(const void* area, std::size_t bytes) override;

 private:
  struct Destroy {
    void operator()(hwloc_topology* topology) const;
  };

  using Handle = std::unique_ptr<hwloc_topology, Destroy>;

  /// This machine if `xml` is empty. Null if it cannot be read.
  static Handle load(const std::filesystem::path& xml);
  [[nodiscard]] bool can_bind() const;
  int node_of_new_page();

  Handle hwloc_;
  std::filesystem::path root_;
  Environment environment_;
};

}  // namespace fabricvet::probe

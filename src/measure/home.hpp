#pragma once

#include <cstddef>
#include <cstdint>

#include "measure/mapping.hpp"
#include "ports/affinity.hpp"

namespace fabricvet::measure {

/// The NUMA node on which pinned host memory must stay. On Grace, registering does not lock pages, and the driver moves
/// busy ones into the GPU unless their mapping is bound. A copy from there would cross no host link.
class Home {
 public:
  /// For memory that cannot move.
  Home() = default;
  Home(Affinity& affinity, int numa) : affinity_(&affinity), numa_(numa) {}

  /// Binds pages that have not been touched yet.
  [[nodiscard]] Mapping hold(Mapping pages) const;
  /// Throws Unsupported if a sample of the pages shows that some have moved.
  void require(const std::byte* data, std::uint64_t bytes) const;

 private:
  Affinity* affinity_ = nullptr;
  int numa_ = -1;
};

}  // namespace fabricvet::measure

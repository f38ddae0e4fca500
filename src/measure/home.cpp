#include "measure/home.hpp"

#include <fmt/format.h>

#include "ports/transfer.hpp"

namespace fabricvet::measure {

Mapping Home::hold(Mapping pages) const {
  // If the system refuses, `require` still tells whether the pages have stayed.
  if (numa_ >= 0) affinity_->bind_area(pages.data(), pages.size(), numa_);
  return pages;
}

void Home::require(const std::byte* data, std::uint64_t bytes) const {
  constexpr std::uint64_t kSamples = 64;
  for (std::uint64_t sample = 0; numa_ >= 0 && bytes > 0 && sample < kSamples; ++sample) {
    const int node = affinity_->node_of_area(data + sample * bytes / kSamples, 1);
    if (node >= 0 && node != numa_)
      throw Unsupported(fmt::format("{}host memory moved from NUMA node {} to {}", kNotTested, numa_, node));
  }
}

}  // namespace fabricvet::measure

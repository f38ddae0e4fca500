#pragma once

#include "measure/mapping.hpp"
#include "ports/affinity.hpp"
#include "ports/backend.hpp"

namespace fabricvet::measure {

/// Private pages for one round of a case, on its NUMA node if it names one. Throws Unsupported if that is refused.
Mapping map_for(const Case& what, std::uint64_t bytes, Affinity& affinity);

/// Host memory that the CPU fills and checks.
class HostBuffer : public Buffer {
 public:
  explicit HostBuffer(std::byte* borrowed) : data_(borrowed) {}
  explicit HostBuffer(Mapping owned) : owned_(std::move(owned)), data_(owned_.data()) {}

  std::byte* data() override { return data_; }
  void fill(std::uint64_t offset, std::uint64_t bytes, std::uint64_t seed, bool complement) override;
  std::uint64_t count_wrong(std::uint64_t offset, const Slots& slots, std::uint64_t written,
                            std::uint64_t seed) override;
  void fill_operands(std::uint64_t offset, std::uint64_t elements, const Reduction& reduction, int position) override;
  void poison_results(std::uint64_t offset, std::uint64_t bytes) override;
  std::uint64_t count_wrong_results(std::uint64_t offset, std::uint64_t elements, const Reduction& reduction,
                                    std::uint64_t first) override;

 private:
  Mapping owned_;
  std::byte* data_;
};

}  // namespace fabricvet::measure

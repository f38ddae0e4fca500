#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "model/hardware.hpp"
#include "probe/nvml_library.hpp"

namespace fabricvet::probe {

/// One of NVML's fields. `scope` is the link, for those that have a value for each.
struct NvmlField {
  unsigned id = 0;
  unsigned scope = 0;
};

/// In one call. -1 for each field that the driver or the GPU lacks.
std::vector<std::int64_t> read_fields(const NvmlLibrary& nvml, nvmlDevice_t device,
                                      const std::vector<NvmlField>& fields);

/// These fields of each of so many links.
std::vector<NvmlField> for_each_link(unsigned links, std::initializer_list<unsigned> ids);

/// The sum of some counters. It keeps to those that answered first, so that all sums are of the same ones.
class FieldSum {
 public:
  /// Takes the first of the choices of which any field answers; -1 if none does.
  std::int64_t read(const NvmlLibrary& nvml, nvmlDevice_t device, const std::vector<std::vector<NvmlField>>& choices);

 private:
  std::vector<NvmlField> fields_;
  std::vector<std::int64_t> counts_;
};

/// The NVLinks of one GPU. The library must outlive it.
class NvLinks {
 public:
  NvLinks(const NvmlLibrary& nvml, nvmlDevice_t device);

  /// Sets `nvlinks` and `nvswitch`, and returns the far ends as count_nvlinks takes them.
  std::vector<std::string> describe(Rank& rank) const;
  /// How many are up; -1 unless the driver says so.
  [[nodiscard]] std::int32_t up() const;
  /// Of all links together; -1 if unknown. The first counts every kind, and the second all but CRC errors.
  std::int64_t errors();
  std::int64_t recoveries();

 private:
  struct States {
    std::vector<unsigned> up;
    bool answered = false;  ///< For at least one link.
    bool failed = false;    ///< For at least one, and not because there is no such link.
  };

  [[nodiscard]] States states() const;

  const NvmlLibrary* nvml_;
  nvmlDevice_t device_;
  unsigned links_ = NVML_NVLINK_MAX_LINKS;
  FieldSum errors_;
  FieldSum recoveries_;
};

}  // namespace fabricvet::probe

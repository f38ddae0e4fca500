#include "probe/cpu_set.hpp"

#include "probe/bitmap.hpp"

namespace fabricvet::probe {

CpuSet parse_cpu_list(const std::string& list) {
  const Bitmap bitmap;
  if (list.empty() || list.find_first_not_of("0123456789,-") != std::string::npos) return {};
  return hwloc_bitmap_list_sscanf(bitmap.get(), list.c_str()) == 0 ? members_of(bitmap.get()) : CpuSet();
}

CpuSet parse_cpu_mask(const std::string& mask) {
  const Bitmap bitmap;
  if (mask.empty()) return {};
  return hwloc_bitmap_taskset_sscanf(bitmap.get(), mask.c_str()) == 0 ? members_of(bitmap.get()) : CpuSet();
}

std::string format_cpu_list(const CpuSet& cpus) {
  const Bitmap bitmap(cpus);
  std::string list(hwloc_bitmap_list_snprintf(nullptr, 0, bitmap.get()), '\0');
  hwloc_bitmap_list_snprintf(list.data(), list.size() + 1, bitmap.get());
  return list;
}

}  // namespace fabricvet::probe

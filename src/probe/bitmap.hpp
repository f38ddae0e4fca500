#pragma once

#include <hwloc.h>

#include <memory>
#include <new>
#include <set>

namespace fabricvet::probe {

/// Owns an hwloc bitmap of CPUs or NUMA nodes.
class Bitmap {
 public:
  explicit Bitmap(const std::set<int>& members = {}) : bitmap_(hwloc_bitmap_alloc(), hwloc_bitmap_free) {
    if (!bitmap_) throw std::bad_alloc();
    for (const int member : members) hwloc_bitmap_set(get(), member);
  }

  [[nodiscard]] hwloc_bitmap_t get() const { return bitmap_.get(); }

 private:
  std::unique_ptr<hwloc_bitmap_s, void (*)(hwloc_bitmap_t)> bitmap_;
};

/// Empty for a bitmap without end, which is how hwloc says "all" when it does not know them.
inline std::set<int> members_of(hwloc_const_bitmap_t bitmap) {
  std::set<int> members;
  if (hwloc_bitmap_weight(bitmap) < 0) return members;
  for (int bit = hwloc_bitmap_first(bitmap); bit >= 0; bit = hwloc_bitmap_next(bitmap, bit)) members.insert(bit);
  return members;
}

}  // namespace fabricvet::probe

#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>

#include "measure/handover.hpp"

namespace fabricvet::measure {

/// Owns mapped pages. Private ones are not touched here, so the thread that first writes them decides their NUMA node.
/// Shared ones are placed as they are reserved, by the binding of the thread that creates them.
class Mapping {
 public:
  Mapping() = default;

  /// Private memory. Huge pages, where the system grants them, are quicker to touch and to pin.
  static Mapping anonymous(std::uint64_t bytes, bool huge_pages = true);

  /// Shared memory that `guests` other processes of this node will open by `name()`. The pages are reserved, so a full
  /// /dev/shm is an error here and not a bus error later. No file ever shows there, so a killed process leaves none.
  /// The name is good until the last guest has opened it.
  static Mapping create_shared(std::uint64_t bytes, int guests);
  static Mapping open_shared(const std::string& name);

  [[nodiscard]] std::byte* data() const { return pages_.get(); }
  [[nodiscard]] std::uint64_t size() const { return pages_.get_deleter().bytes; }
  [[nodiscard]] std::string name() const { return handover_ ? handover_->name() : ""; }

 private:
  struct Unmap {
    std::uint64_t bytes;
    void operator()(std::byte* pages) const;
  };

  static Mapping map(std::uint64_t bytes, int descriptor);

  std::unique_ptr<std::byte, Unmap> pages_{nullptr, Unmap{0}};
  std::unique_ptr<Handover> handover_;  ///< At the creator only.
};

}  // namespace fabricvet::measure

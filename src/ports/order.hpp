#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include "model/pattern.hpp"
#include "model/round.hpp"

namespace fabricvet {

/// On the cpu backend, `device` is the memory that a rank shares with its node, and `pinned` its private memory.
enum class Space : std::uint8_t { none, device, pinned, pageable };

/// Where one end of a task keeps its data.
struct BufferPlace {
  Space space = Space::none;
  bool own = false;  ///< Allocated for this round alone. Otherwise it lies at `offset` in the rank's arena.
  std::uint64_t offset = 0;
  std::uint64_t bytes = 0;

  static void fields(auto& self, auto&& visit) {
    visit("space", self.space, "");
    visit("own", self.own, "");
    visit("offset", self.offset, "B");
    visit("bytes", self.bytes, "B");
  }
};

/// A task with its memory settled.
struct PlacedTask {
  Task task;
  std::int32_t index = 0;  ///< Of the task in its round.
  std::int32_t team = 0;   ///< Tasks of one team advance in step and are timed as one.
  BufferPlace source;
  BufferPlace destination;
  Slots slots;

  static void fields(auto& self, auto&& visit) {
    Task::fields(self.task, visit);
    visit("index", self.index, "");
    visit("team", self.team, "");
    BufferPlace::fields(self.source, visit);
    BufferPlace::fields(self.destination, visit);
    visit("slot_bytes", self.slots.bytes, "B");
    visit("slot_stride", self.slots.stride, "B");
    visit("slot_count", self.slots.count, "");
  }
};

/// The ranks that keep in step during a round, whether or not they have work in it.
enum class BarrierGroup : std::uint8_t { node, job };

/// One rank's share of a round.
struct Order {
  BarrierGroup barrier_group = BarrierGroup::node;
  std::vector<PlacedTask> placed;

  static void fields(auto& self, auto&& visit) {
    visit("barrier_group", self.barrier_group, "");
    visit("placed", self.placed, "");
  }
};

/// The most memory that any rank needs in any round.
struct Footprint {
  std::uint64_t device = 0;  ///< The two arenas.
  std::uint64_t pinned = 0;
  std::uint64_t own_device = 0;  ///< Allocated and freed within a round.
  std::uint64_t own_host = 0;

  static void fields(auto& self, auto&& visit) {
    visit("device", self.device, "B");
    visit("pinned", self.pinned, "B");
    visit("own_device", self.own_device, "B");
    visit("own_host", self.own_host, "B");
  }
};

inline Footprint larger_of(const Footprint& a, const Footprint& b) {
  return {std::max(a.device, b.device), std::max(a.pinned, b.pinned), std::max(a.own_device, b.own_device),
          std::max(a.own_host, b.own_host)};
}

}  // namespace fabricvet

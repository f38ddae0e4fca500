#include "measure/placement.hpp"

#include <algorithm>
#include <map>
#include <tuple>

namespace fabricvet::measure {
namespace {

constexpr std::uint64_t kSlotAlignment = 256;
constexpr std::uint64_t kPlaceAlignment = 4096;

std::uint64_t round_up(std::uint64_t value, std::uint64_t unit) { return (value + unit - 1) / unit * unit; }

Slots slots_for(const Case& what, std::size_t members, std::uint64_t window) {
  if (what.op == Op::chase) {
    // A chase in GPU memory must not meet a line twice, or it would find it in L2. Host memory is read uncached, and a
    // short ring keeps address translation out of the figure.
    constexpr std::uint64_t kSlot = kChaseLoads * kChaseStride;
    return {kSlot, kSlot, what.memory == Memory::pinned ? 16 : std::max<std::uint64_t>(1, window / kSlot)};
  }
  const auto bytes = static_cast<std::uint64_t>(what.bytes);
  const std::uint64_t stride = round_up(std::max<std::uint64_t>(bytes, 1), kSlotAlignment);
  // Smaller operations than this allows for are bound by their launch, cached or not.
  std::uint64_t most = 65536;
  if (what.engine == Engine::nccl || what.engine == Engine::mpi) {
    // What a library moves between two ranks cannot come from a cache. A group of one copies locally.
    most = members == 1 && !what.in_place && !what.graph ? 64 : 1;
  }
  if (what.op == Op::first_touch) return {bytes, bytes, 1};
  if (is_latency(what) || what.engine == Engine::verbs) most = 1;
  return {bytes, stride, std::clamp<std::uint64_t>((window + stride - 1) / stride, 1, most)};
}

/// The space of one end, and whether it needs an allocation of its own.
BufferPlace kind_of_place(const Case& what, bool on_host) {
  // MPI may write to the buffer of a transfer that was given up at any later time, so it never gets the arena.
  if (what.engine == Engine::mpi) {
    if (what.memory == Memory::none) return {Space::pageable, true};
    return {what.memory == Memory::device ? Space::device : Space::pinned, true};
  }
  if (what.engine == Engine::verbs) return {what.memory == Memory::device ? Space::device : Space::pinned};
  // What other nodes or NCCL are to map must be allocated for that.
  const bool mapped = (what.test == Test::rack && what.engine != Engine::nccl) || what.buffers != Buffers::plain;
  if (!on_host) return {Space::device, mapped};
  if (what.memory == Memory::pinned) return {Space::pinned, what.numa >= 0};
  return {what.memory == Memory::write_combined ? Space::pinned : Space::pageable, true};
}

void allocate(BufferPlace& place, std::uint64_t bytes, Footprint& used) {
  if (place.space == Space::none) return;
  place.bytes = bytes;
  const bool device = place.space == Space::device;
  std::uint64_t& end = place.own ? (device ? used.own_device : used.own_host) : (device ? used.device : used.pinned);
  place.offset = place.own ? 0 : end;
  end += round_up(bytes, kPlaceAlignment);
}

bool is_nccl_transfer(const Task& task) {
  return task.what.engine == Engine::nccl && task.what.test != Test::collective;
}

/// Tasks with the same answer are one team; -1 for a task on its own. NCCL must be given all of a rank's sends and
/// receives in one group, and one kernel serves both directions between a GPU and its host.
int anchor_of(const Task& task, const Layout& layout) {
  const Case& what = task.what;
  if (is_nccl_transfer(task) && what.test == Test::rack) return layout.in_rack(layout.rack_of(task.src)).front();
  if (is_nccl_transfer(task))
    return layout.crosses_nodes(task) ? std::min(task.src, task.dst) : layout.on_node(layout.node_of(task.src)).front();
  return what.test == Test::host && what.engine == Engine::sm && what.duplex ? task.src : -1;
}

/// Calls `take(placed_task, members)` for each task, and returns what each rank then uses.
std::vector<Footprint> place_round(const Round& round, const Layout& layout, std::uint64_t window, auto&& take) {
  std::vector<Footprint> used(layout.ranks());
  // One rank may anchor teams of several kinds, which no transfer could serve together.
  std::map<std::tuple<int, Engine, bool>, int> team_at;
  for (int i = 0; i < static_cast<int>(round.tasks.size()); ++i) {
    const Task& task = round.tasks[i];
    const Case& what = task.what;
    const std::vector<int> members = layout.members(task);
    const int anchor = anchor_of(task, layout);
    PlacedTask placed_task{
        task, i,
        anchor < 0 ? i : team_at.try_emplace({anchor, what.engine, layout.crosses_nodes(task)}, i).first->second};
    placed_task.slots = slots_for(what, members.size(), window);
    const std::uint64_t bytes = extent(placed_task.slots);
    const bool moves_data = what.op != Op::launch && what.op != Op::chase && what.op != Op::pin && what.op != Op::unpin;
    if (moves_data) placed_task.destination = kind_of_place(what, destination_is_host(what));
    if (!what.in_place && what.op != Op::launch) placed_task.source = kind_of_place(what, source_is_host(what));
    if (what.test == Test::collective) {
      // A rank is in one group at a time, so all members have the same offsets.
      Footprint& first = used[members.front()];
      allocate(placed_task.destination, bytes, first);
      allocate(placed_task.source, bytes, first);
    } else {
      allocate(placed_task.source, bytes, used[task.src]);
      allocate(placed_task.destination, bytes, used[task.dst]);
    }
    take(placed_task, members);
  }
  return used;
}

}  // namespace

std::vector<Order> deal(const Round& round, const Layout& layout, std::uint64_t window) {
  const bool spans =
      std::any_of(round.tasks.begin(), round.tasks.end(), [&](const Task& task) { return layout.crosses_nodes(task); });
  std::vector<Order> orders(layout.ranks(), Order{spans ? BarrierGroup::job : BarrierGroup::node});
  std::vector<PlacedTask> first_of_teams;
  place_round(round, layout, window, [&](const PlacedTask& placed_task, const std::vector<int>& members) {
    for (const int rank : members) orders[rank].placed.push_back(placed_task);
    if (placed_task.team == placed_task.index && is_nccl_transfer(placed_task.task))
      first_of_teams.push_back(placed_task);
  });
  // All the ranks of a communicator must make and drop it together, whether or not they move bytes.
  for (const PlacedTask& placed_task : first_of_teams) {
    for (const int rank : layout.communicator_of(placed_task.task)) {
      std::vector<PlacedTask>& placed = orders[rank].placed;
      const auto of_team = [&](const PlacedTask& each) { return each.team == placed_task.team; };
      if (std::none_of(placed.begin(), placed.end(), of_team)) placed.push_back(placed_task);
    }
  }
  return orders;
}

Footprint footprint(const std::vector<Round>& rounds, const Layout& layout, std::uint64_t window) {
  Footprint most;
  for (const Round& round : rounds) {
    for (const Footprint& used :
         place_round(round, layout, window, [](const PlacedTask&, const std::vector<int>&) {})) {
      most = larger_of(most, used);
    }
  }
  return most;
}

}  // namespace fabricvet::measure

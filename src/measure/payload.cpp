#include "measure/payload.hpp"

#include <algorithm>
#include <tuple>
#include <utility>

#include "model/collective.hpp"

namespace fabricvet::measure {
namespace {

constexpr int kEveryone = -1;

}  // namespace

Payload::Payload(const PlacedTask& placed_task, std::vector<int> members, int rank, Backend& backend)
    : leg_{placed_task},
      members_(std::move(members)),
      position_(static_cast<int>(std::find(members_.begin(), members_.end(), rank) - members_.begin())),
      share_(placed_task.slots.bytes / (has_shares(what().op) ? members_.size() : 1)) {
  const bool collective = what().test == Test::collective;
  if (what().in_place && (what().op == Op::alltoall || what().op == Op::sendrecv)) {
    throw Unsupported("in place, this collective would overwrite what it has yet to send");
  }
  const auto holds = [&](const BufferPlace& place, int owner) {
    return place.space != Space::none && (collective || owner == rank);
  };
  if (holds(placed_task.source, placed_task.task.src)) source_ = backend.buffer(placed_task.source, what());
  if (holds(placed_task.destination, placed_task.task.dst))
    destination_ = backend.buffer(placed_task.destination, what());
  leg_.seed = seed(0, static_cast<int>(members_.size()) - 1);
  if (what().in_place) {
    if (what().op == Op::all_gather || what().op == Op::gather) source_start_ = position_ * share_;
    if (what().op == Op::reduce_scatter || what().op == Op::scatter) destination_start_ = position_ * share_;
    leg_.source = destination_->data() + source_start_;
  }
  if (source_) leg_.source = source_->data();
  if (destination_) leg_.destination = destination_->data() + destination_start_;
}

std::uint64_t Payload::seed(int from, int to) const {
  // The index tells apart the two directions of a duplex copy between a GPU and its host, which have the same ranks.
  return pattern_seed(leg_.placed_task.task.round, members_.at(from), to == kEveryone ? to : members_.at(to)) ^
         scramble(static_cast<std::uint64_t>(leg_.placed_task.index));
}

Reduction Payload::reduction() const {
  return {seed(0, kEveryone), what().dtype, what().redop, static_cast<std::uint32_t>(members_.size())};
}

std::vector<Payload::Segment> Payload::sent() const {
  const int ranks = static_cast<int>(members_.size());
  std::vector<Segment> segments;
  if (what().op == Op::alltoall || (what().op == Op::scatter && position_ == 0)) {
    for (int to = 0; to < ranks; ++to) segments.push_back({to * share_, share_, seed(position_, to)});
  } else if (what().op == Op::sendrecv) {
    segments.push_back({0, share_, seed(position_, (position_ + 1) % ranks)});
  } else if (what().op == Op::all_gather || what().op == Op::gather || position_ == 0) {
    segments.push_back({0, share_, seed(position_, kEveryone)});
  }
  return segments;
}

std::vector<Payload::Segment> Payload::received() const {
  const int ranks = static_cast<int>(members_.size());
  const Op op = what().op;
  if (op == Op::sendrecv) return {{0, share_, seed((position_ + ranks - 1) % ranks, position_)}};
  if (op == Op::scatter) return {{0, share_, seed(0, position_)}};
  // MPI's broadcast has one buffer, so its root receives nothing.
  if (op == Op::broadcast && position_ == 0 && ranks > 1 && what().engine == Engine::mpi) return {};
  if (op == Op::broadcast) return {{0, share_, seed(0, kEveryone)}};
  std::vector<Segment> segments;
  for (int from = 0; from < ranks && (op != Op::gather || position_ == 0); ++from) {
    segments.push_back({from * share_, share_, seed(from, op == Op::alltoall ? position_ : kEveryone)});
  }
  return segments;
}

void Payload::prepare() {
  const Slots& slots = leg_.placed_task.slots;
  if (what().test == Test::collective) {
    for (std::uint64_t slot = 0; slot < slots.count; ++slot) {
      // The poison goes first: in place, the source then overwrites its part of it.
      poison_collective(slot_offset(slots, slot));
      fill_collective(slot_offset(slots, slot));
    }
    return;
  }
  if (source_) source_->fill(0, extent(slots), leg_.seed, false);
  if (destination_) destination_->fill(0, extent(slots), leg_.seed, true);
}

void Payload::poison_collective(std::uint64_t slot) {
  const std::uint64_t start = slot + destination_start_;
  if (is_reduction(what().op)) return destination_->poison_results(start, share_);
  for (const Segment& each : received()) destination_->fill(start + each.offset, each.bytes, each.seed, true);
}

void Payload::fill_collective(std::uint64_t slot) {
  Buffer& source = source_ ? *source_ : *destination_;
  if (is_reduction(what().op)) {
    return source.fill_operands(slot, leg_.placed_task.slots.bytes / size_of(what().dtype), reduction(), position_);
  }
  for (const Segment& each : sent()) source.fill(slot + source_start_ + each.offset, each.bytes, each.seed, false);
}

void Payload::add_wrong(std::uint64_t bytes) {
  wrong_bytes_ = std::max<std::int64_t>(wrong_bytes_, 0) + static_cast<std::int64_t>(bytes);
}

void Payload::check(std::uint64_t first, std::uint64_t count) {
  if (!destination_) return;
  const Slots& slots = leg_.placed_task.slots;
  // One run of slots, or two where the operations wrapped around.
  for (std::uint64_t left = std::min(count, slots.count); left > 0;) {
    const bool collective = what().test == Test::collective;
    const Slots run{slots.bytes, slots.stride, collective ? 1 : std::min(left, slots.count - first % slots.count)};
    const std::uint64_t offset = slot_offset(slots, first);
    if (collective) {
      add_wrong(count_wrong_collective(offset));
      poison_collective(offset);
    } else {
      add_wrong(destination_->count_wrong(offset, run, run.count, seed_at(leg_.seed, offset)));
      destination_->fill(offset, extent(run), seed_at(leg_.seed, offset), true);
    }
    first += run.count;
    left -= run.count;
  }
}

void Payload::check_strays() {
  if (!destination_ || what().test == Test::collective || leg_.placed_task.slots.count == 1) return;
  add_wrong(destination_->count_wrong(0, leg_.placed_task.slots, 0, leg_.seed));
}

void Payload::require_in_place() {
  if (source_) source_->require_in_place(leg_.placed_task.source.bytes);
  if (destination_) destination_->require_in_place(leg_.placed_task.destination.bytes);
}

std::uint64_t Payload::count_wrong_collective(std::uint64_t slot) {
  const std::uint64_t start = slot + destination_start_;
  if (is_reduction(what().op)) {
    if (what().op == Op::reduce && position_ != 0) return 0;
    const std::uint64_t elements = share_ / size_of(what().dtype);
    const std::uint64_t first = what().op == Op::reduce_scatter ? position_ * elements : 0;
    return size_of(what().dtype) * destination_->count_wrong_results(start, elements, reduction(), first);
  }
  std::uint64_t wrong = 0;
  for (const Segment& each : received()) {
    wrong += destination_->count_wrong(start + each.offset, {each.bytes, each.bytes, 1}, 1, each.seed);
  }
  return wrong;
}

void Payload::forfeit() {
  std::ignore = source_.release();
  std::ignore = destination_.release();
}

}  // namespace fabricvet::measure

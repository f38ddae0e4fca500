#include "measure/payload.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <cstring>
#include <numeric>

#include "measure/host_buffer.hpp"
#include "model/collective.hpp"

namespace fabricvet::measure {
namespace {

class PrivateMemory : public Backend {
 public:
  std::string offer() override { return {}; }
  bool can_reach(const std::string& /*offer*/) override { return false; }
  std::string reserve(const Footprint& /*footprint*/) override { return {}; }
  void meet(const std::map<int, std::string>& /*handles*/) override {}
  std::unique_ptr<Transfer> transfer(const Assignment& /*assignment*/) override { return nullptr; }
  void exercise() override {}
  std::unique_ptr<Buffer> buffer(const BufferPlace& place, const Case& /*what*/) override {
    return std::make_unique<HostBuffer>(Mapping::anonymous(place.bytes));
  }
};

/// The prepared payload of each member.
std::vector<Payload> prepared(const Task& task, const std::vector<int>& members, std::uint64_t slot_count = 1) {
  const auto bytes = static_cast<std::uint64_t>(task.what.bytes);
  PlacedTask placed_task{.task = task, .slots = {bytes, (bytes + 255) / 256 * 256, slot_count}};
  placed_task.source.bytes = placed_task.destination.bytes = extent(placed_task.slots);
  placed_task.destination.space = Space::pageable;
  if (!task.what.in_place) placed_task.source.space = Space::pageable;
  PrivateMemory memory;
  std::vector<Payload> payloads;
  for (const int rank : members) payloads.emplace_back(placed_task, members, rank, memory).prepare();
  return payloads;
}

std::vector<Payload> prepared_copy(std::int64_t bytes, std::uint64_t slots = 1, int round = 0, int src = 0) {
  return prepared({.what = {.test = fabricvet::Test::p2p, .bytes = bytes}, .round = round, .src = src, .dst = 1},
                  {src, 1}, slots);
}

void copy_slots(const Payload& from, const Payload& to, std::uint64_t operations) {
  const Slots& slots = to.leg().placed_task.slots;
  for (std::uint64_t i = 0; i < operations; ++i) {
    std::memcpy(to.leg().destination + slot_offset(slots, i), from.leg().source + slot_offset(slots, i), slots.bytes);
  }
}

std::int32_t combine(RedOp op, std::int32_t a, std::int32_t b) {
  if (op == RedOp::prod) return a * b;
  if (op == RedOp::max) return std::max(a, b);
  return op == RedOp::min ? std::min(a, b) : a + b;
}

std::string reduced(const std::vector<std::string>& inputs, RedOp op) {
  std::string result = inputs.front();
  for (std::size_t at = 0; at < result.size(); at += 4) {
    std::int32_t total = 0;
    for (std::size_t rank = 0; rank < inputs.size(); ++rank) {
      std::int32_t value = 0;
      std::memcpy(&value, &inputs[rank][at], 4);
      total = rank == 0 ? value : combine(op, total, value);
    }
    if (op == RedOp::avg) total /= static_cast<std::int32_t>(inputs.size());
    std::memcpy(&result[at], &total, 4);
  }
  return result;
}

/// What the collective delivers to each rank, by its textbook definition.
std::vector<std::string> deliveries(const Case& what, const std::vector<Payload>& payloads) {
  const std::size_t ranks = payloads.size();
  const std::size_t share = what.bytes / ranks;
  const bool gathers = what.op == Op::gather || what.op == Op::all_gather;
  std::vector<std::string> in;
  for (const Payload& each : payloads) {
    in.emplace_back(reinterpret_cast<const char*>(each.leg().source), gathers ? share : what.bytes);
  }
  std::vector<std::string> out(ranks);
  for (std::size_t to = 0; to < ranks; ++to) {
    if (to != 0 && (what.op == Op::reduce || what.op == Op::gather)) continue;
    switch (what.op) {
      case Op::all_reduce:
      case Op::reduce: out[to] = reduced(in, what.redop); break;
      case Op::reduce_scatter: out[to] = reduced(in, what.redop).substr(to * share, share); break;
      case Op::broadcast: out[to] = in[0]; break;
      case Op::scatter: out[to] = in[0].substr(to * share, share); break;
      case Op::sendrecv: out[to] = in[(to + ranks - 1) % ranks]; break;
      default:
        for (const std::string& from : in) out[to] += gathers ? from : from.substr(to * share, share);
    }
  }
  return out;
}

/// What a check of the first operations would find. The destination is put back as it was, for the next one.
std::int64_t wrong_after(Payload& payload, std::uint64_t operations) {
  const Leg& leg = payload.leg();
  if (leg.destination == nullptr) return -1;
  const Case& what = leg.placed_task.task.what;
  const bool one_share = what.op == Op::reduce_scatter || what.op == Op::scatter;
  std::byte* const start = what.in_place && one_share ? leg.source : leg.destination;
  const std::vector<std::byte> before(start, start + extent(leg.placed_task.slots));
  const std::int64_t earlier = std::max<std::int64_t>(payload.wrong_bytes(), 0);
  payload.check(0, operations);
  payload.check_strays();
  std::copy(before.begin(), before.end(), start);
  return payload.wrong_bytes() - earlier;
}

std::int64_t wrong_in_all(std::vector<Payload>& payloads) {
  std::int64_t wrong = 0;
  for (Payload& each : payloads) wrong += wrong_after(each, 1);
  return wrong;
}

void check_collective(const Case& what, int ranks) {
  SCOPED_TRACE(describe(what) + " on " + std::to_string(ranks));
  std::vector<int> members(ranks);
  std::iota(members.rbegin(), members.rend(), 5);
  std::vector<Payload> payloads = prepared({.what = what, .group = 0}, members);
  if (ranks > 1 || !what.in_place) {
    EXPECT_GT(wrong_in_all(payloads), 0) << "nothing has moved yet";
  }
  const std::vector<std::string> out = deliveries(what, payloads);
  for (int to = 0; to < ranks; ++to) std::memcpy(payloads[to].leg().destination, out[to].data(), out[to].size());
  ASSERT_EQ(wrong_in_all(payloads), 0);
  for (int to = 0; to < ranks; ++to) {
    for (std::size_t at = 0; at < out[to].size(); ++at) {
      payloads[to].leg().destination[at] ^= std::byte{4};
      ASSERT_EQ(wrong_after(payloads[to], 1), is_reduction(what.op) ? 4 : 1) << "byte " << at << " of " << to;
      payloads[to].leg().destination[at] ^= std::byte{4};
    }
  }
}

}  // namespace

TEST(Payload, ACorrectCopyIsCleanAndAnyDamagedOrOverrunByteCountsOnce) {
  for (const std::int64_t bytes : {1, 7, 8, 9, 255, 256, 300}) {
    for (const std::uint64_t operations : {1, 2, 7}) {
      std::vector<Payload> ends = prepared_copy(bytes, 3);
      copy_slots(ends[0], ends[1], operations);
      EXPECT_EQ(wrong_after(ends[0], operations), -1);
      ASSERT_EQ(wrong_after(ends[1], operations), 0);
      // The other state of a byte is its complement: poison where it was missed, the source's where a copy overran.
      for (std::uint64_t at = 0; at < extent(ends[1].leg().placed_task.slots); ++at) {
        const auto damage = static_cast<std::byte>(at % 3 == 0 ? 1U << (at % 8) : 0xffU);
        ends[1].leg().destination[at] ^= damage;
        ASSERT_EQ(wrong_after(ends[1], operations), 1) << "byte " << at << " at size " << bytes;
        ends[1].leg().destination[at] ^= damage;
      }
    }
  }
}

TEST(Payload, ABurstCannotPassOnTheDataOfTheOneBefore) {
  std::vector<Payload> ends = prepared_copy(100, 3);
  copy_slots(ends[0], ends[1], 3);
  ends[1].check(0, 3);
  ASSERT_EQ(ends[1].wrong_bytes(), 0);
  ends[1].check(5, 2);  // The last slot and the first, to which nothing has been copied since.
  EXPECT_EQ(ends[1].wrong_bytes(), 200);
}

TEST(Payload, ALargeBufferIsFilledAndCheckedWholeBySeveralThreads) {
  constexpr std::int64_t kBytes = (17 << 20) + 3;
  std::vector<Payload> ends = prepared_copy(kBytes, 2);
  copy_slots(ends[0], ends[1], 2);
  for (const std::int64_t at : {std::int64_t{0}, kBytes - 1, kBytes + 300, 2 * kBytes})
    ends[1].leg().destination[at] ^= std::byte{1};
  EXPECT_EQ(wrong_after(ends[1], 2), 4);
}

TEST(Payload, ACopyOfTheWrongLengthIsCountedExactly) {
  for (const int length : {0, 1, 99, 100, 101, 256}) {
    std::vector<Payload> ends = prepared_copy(100);
    std::memcpy(ends[1].leg().destination, ends[0].leg().source, length);
    EXPECT_EQ(wrong_after(ends[1], 1), std::abs(length - 100));
  }
}

TEST(Payload, DataOfAnotherRoundOrSenderIsWrong) {
  for (const auto& [round, src] : {std::pair(1, 0), std::pair(0, 2)}) {
    std::vector<Payload> ends = prepared_copy(4099);
    const std::vector<Payload> other = prepared_copy(4099, 1, round, src);
    copy_slots(other[0], ends[1], 1);
    std::int64_t different = 0;
    for (int at = 0; at < 4099; ++at) different += ends[0].leg().source[at] != other[0].leg().source[at] ? 1 : 0;
    EXPECT_GT(different, 4000);
    EXPECT_EQ(wrong_after(ends[1], 1), different);
  }
}

TEST(Payload, EveryCollectiveIsCleanWhenRightAndShowsEachDamagedElement) {
  for (const Op op : all_values<Op>()) {
    if (!is_collective(op)) continue;
    for (const RedOp redop : is_reduction(op) ? all_values<RedOp>() : std::vector{RedOp::none}) {
      for (const int ranks : {1, 2, 3, 8}) {
        for (const bool in_place : {false, true}) {
          if (in_place && (op == Op::alltoall || op == Op::sendrecv)) continue;
          check_collective({.test = fabricvet::Test::collective,
                            .op = op,
                            .engine = Engine::nccl,
                            .dtype = DataType::int32,
                            .redop = redop,
                            .in_place = in_place,
                            .bytes = usable_size(op, DataType::int32, ranks, 260)},
                           ranks);
        }
      }
    }
  }
}

TEST(HostBuffer, FillsNoFurtherThanAsked) {
  for (std::size_t bytes = 0; bytes < 24; ++bytes) {
    std::vector<std::byte> memory(40, std::byte{0x5a});
    HostBuffer(memory.data()).fill(8, bytes, 9, false);
    EXPECT_EQ(std::count(memory.begin() + 8 + static_cast<int>(bytes), memory.end(), std::byte{0x5a}),
              32 - static_cast<int>(bytes));
  }
}

TEST(HostBuffer, PoisonIsNoResultOfAnyType) {
  HostBuffer buffer(Mapping::anonymous(800));
  for (const DataType type : all_values<DataType>()) {
    const Reduction reduction{1, type, RedOp::sum, 1};
    if (size_of(type) == 2) {
      EXPECT_THROW(buffer.fill_operands(0, 100, reduction, 0), Unsupported);
      continue;
    }
    buffer.fill_operands(0, 100, reduction, 0);
    EXPECT_EQ(buffer.count_wrong_results(0, 100, reduction, 0), 0U);
    buffer.poison_results(0, 800);
    EXPECT_EQ(buffer.count_wrong_results(0, 100, reduction, 0), 100U);
  }
}

}  // namespace fabricvet::measure

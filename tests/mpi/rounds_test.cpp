#include <gtest/gtest.h>

#include "measure/one_sided.hpp"
#include "model/collective.hpp"
#include "rig.hpp"

namespace fabricvet::mpi {
namespace {

/// Every rank sends to the next; one rank alone copies locally.
Round ring(Initiator initiator = Initiator::src, std::int64_t bytes = 4099) {
  const Case what{.test = Test::p2p, .engine = Engine::cpu, .initiator = initiator, .bytes = bytes};
  Round round;
  for (int rank = 0; rank < world().size(); ++rank) {
    round.tasks.push_back({.what = what, .src = rank, .dst = (rank + 1) % world().size()});
  }
  return round;
}

void expect_sound(const Measurement& row) {
  SCOPED_TRACE(describe(row.task.what) + " in round " + std::to_string(row.task.round));
  EXPECT_EQ(row.status, Status::ok) << row.reason;
  EXPECT_EQ(row.wrong_bytes, 0);
  EXPECT_GE(row.samples_us.size(), 3U);
  EXPECT_GT(row.time_us, 0);
}

/// The last rank's copy in the first round.
bool is_victim(const Task& task) { return task.round == 0 && task.src == world().size() - 1; }

enum class Step : std::uint8_t { open, arm, release, poll, done };

/// Tells of each step of a real transfer, and lets the listener change its timing.
class WatchedTransfer : public Transfer {
 public:
  using Listener = std::function<void(Step, const Burst&, Timing&)>;
  WatchedTransfer(std::unique_ptr<Transfer> real, Listener listener)
      : real_(std::move(real)), listener_(std::move(listener)) {
    listener_(Step::open, burst_, timing_);
  }

  void arm(const Burst& burst) override {
    real_->arm(burst_ = burst);
    listener_(Step::arm, burst_, timing_);
  }
  void release() override {
    real_->release();
    listener_(Step::release, burst_, timing_);
  }
  std::optional<Timing> poll() override {
    listener_(Step::poll, burst_, timing_);
    const std::optional<Timing> timing = real_->poll();
    if (!timing) return std::nullopt;
    timing_ = *timing;
    listener_(Step::done, burst_, timing_);
    return timing_;
  }
  bool abandon() override { return real_->abandon(); }

 private:
  std::unique_ptr<Transfer> real_;
  Listener listener_;
  Burst burst_;
  Timing timing_;
};

/// Watches every transfer at the end that does the work.
Tamper watch(const std::function<void(const Leg&, Step, const Burst&, Timing&)>& listener) {
  return [listener](std::unique_ptr<Transfer> real, const Assignment& assignment) -> std::unique_ptr<Transfer> {
    const Leg leg = assignment.legs.front();
    if (measure::initiator_of(leg.placed_task.task) != world().rank()) return real;
    return std::make_unique<WatchedTransfer>(
        std::move(real), [=](Step step, const Burst& burst, Timing& timing) { listener(leg, step, burst, timing); });
  };
}

void expect_rows(const std::vector<Measurement>& rows, std::size_t count) {
  EXPECT_EQ(rows.size(), world().rank() == 0 ? count : 0);
}

}  // namespace

TEST(Rounds, CopiesInsideANodeAreMeasuredAndVerified) {
  const auto rows =
      run_rounds({ring(Initiator::src, 1), ring(Initiator::dst), ring(Initiator::src, 100000)}, spread_over(1));
  expect_rows(rows, 3UL * world().size());
  for (const Measurement& row : rows) expect_sound(row);
}

TEST(Rounds, TransfersBetweenNodesAreMeasuredAndVerified) {
  if (world().size() < 2) GTEST_SKIP() << "needs two ranks";
  std::vector<Round> rounds;
  for (const Op op : {Op::copy, Op::pingpong}) {
    const Case what{
        .test = fabricvet::Test::net, .op = op, .engine = Engine::mpi, .bytes = op == Op::copy ? 100003 : 8};
    Round& round = rounds.emplace_back();
    for (int rank = 1; rank < world().size(); rank += 2)
      round.tasks.push_back({.what = what, .src = rank, .dst = rank - 1});
  }
  const auto rows = run_rounds(rounds, spread_over(2));
  expect_rows(rows, world().size() / 2 * 2UL);
  for (const Measurement& row : rows) expect_sound(row);
}

TEST(Rounds, AllNineCollectivesAreRightInEachNodeAndOverTheJob) {
  const Layout layout = spread_over(2);
  std::vector<Round> rounds;
  for (const Op op : all_values<Op>()) {
    if (!is_collective(op)) continue;
    for (const Scope scope : {Scope::node, Scope::world}) {
      Case what{.test = fabricvet::Test::collective,
                .op = op,
                .engine = Engine::mpi,
                .scope = scope,
                .dtype = DataType::float32,
                .redop = is_reduction(op) ? RedOp::sum : RedOp::none};
      Round& round = rounds.emplace_back();
      for (int group = 0; group < (scope == Scope::node ? layout.nodes() : 1); ++group) {
        what.bytes = usable_size(op, what.dtype, static_cast<int>(layout.group(scope, group).size()), 5000);
        round.tasks.push_back({.what = what, .group = group});
      }
    }
  }
  const auto rows = run_rounds(rounds, layout);
  expect_rows(rows, 9UL * (layout.nodes() + 1));
  for (const Measurement& row : rows) {
    expect_sound(row);
    EXPECT_EQ(row.ranks, std::ssize(layout.members(row.task)));
  }
}

TEST(Rounds, DamageIsCountedExactlyAndTheNextRoundIsSound) {
  const Tamper damage = watch([](const Leg& leg, Step step, const Burst& burst, Timing&) {
    // Only the burst after the pilot, which later ones overwrite.
    if (step != Step::done || burst.first != 1 || !is_victim(leg.placed_task.task)) return;
    for (const int at : {0, 777, 99999}) leg.destination[at] ^= std::byte{1};
  });
  // The destination reads, so its transfer has the address; and the size leaves one slot, which every burst rewrites.
  const auto rows = run_rounds({ring(Initiator::dst, 100000), ring(Initiator::dst, 100000)}, spread_over(1), damage);
  expect_rows(rows, 2UL * world().size());
  for (const Measurement& row : rows) {
    if (!is_victim(row.task)) {
      expect_sound(row);
      continue;
    }
    EXPECT_EQ(row.status, Status::corrupt);
    EXPECT_EQ(row.wrong_bytes, 3);
    EXPECT_EQ(row.fault_rank, row.task.dst);
  }
}

TEST(Rounds, AThrowAtAnyStepOnOneRankCostsOnlyItsRow) {
  for (const Step failing : {Step::open, Step::arm, Step::release, Step::poll, Step::done}) {
    const Tamper fail = watch([=](const Leg& leg, Step step, const Burst& burst, Timing&) {
      const bool past_pilot = step == Step::open || burst.first > 0;
      if (step == failing && past_pilot && is_victim(leg.placed_task.task)) throw std::runtime_error("planted");
    });
    const auto rows = run_rounds({ring(), ring()}, spread_over(1), fail);
    expect_rows(rows, 2UL * world().size());
    for (const Measurement& row : rows) {
      if (!is_victim(row.task)) {
        expect_sound(row);
        continue;
      }
      EXPECT_EQ(row.status, Status::error);
      EXPECT_EQ(row.reason, "planted");
      EXPECT_EQ(row.fault_rank, row.task.src);
    }
  }
}

TEST(Rounds, FastTeamsKeepGoingThroughTheWholeIntervalOfASlowOne) {
  // The transfers report made-up times, so that the machine's load has no say.
  const auto operation_s = [](const Task& task) { return is_victim(task) ? 4e-3 : 1e-4; };
  std::vector<double> stops_s;
  std::vector<double> ends_s;
  const auto rows =
      run_rounds({ring()}, spread_over(1), watch([&](const Leg& leg, Step step, const Burst& burst, Timing& timing) {
                   if (step != Step::done) return;
                   const auto seconds = [&](std::uint64_t count) {
                     return static_cast<double>(count) * operation_s(leg.placed_task.task);
                   };
                   timing = {seconds(burst.lead), seconds(burst.timed), seconds(burst.tail)};
                   if (burst.first == 0) return;
                   stops_s.push_back(seconds(burst.lead + burst.timed));
                   ends_s.push_back(seconds(burst.total()));
                 }));
  const std::vector<double> slow_stops_s = world().broadcast(world().gather(stops_s)).back();
  ASSERT_GE(slow_stops_s.size(), 3U);
  ASSERT_EQ(ends_s.size(), slow_stops_s.size());
  for (std::size_t i = 0; i < ends_s.size(); ++i) EXPECT_GE(ends_s[i], slow_stops_s[i]);
  for (const Measurement& row : rows) {
    EXPECT_NEAR(row.time_us, operation_s(row.task) * 1e6, 0.01);
    EXPECT_TRUE(row.settled);
  }
}

}  // namespace fabricvet::mpi

#include "measure/pacing.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <random>
#include <vector>

namespace fabricvet::measure {
namespace {

/// What a barrier group sees of the next burst, if each team's operations take a constant time.
BarrierGroupState play(const Pacer& pacer, const std::vector<double>& operations_s) {
  BarrierGroupState state{.fastest_s = 1e9, .first_idle_s = 1e9, .several_teams = operations_s.size() > 1};
  for (const double each : operations_s) {
    const Burst burst = pacer.next_burst(each);
    EXPECT_GE(burst.timed, 1U);
    EXPECT_LT(burst.lead + burst.timed, 128U);
    state.slowest_s = std::max(state.slowest_s, each);
    state.fastest_s = std::min(state.fastest_s, each);
    state.last_stop_s = std::max(state.last_stop_s, static_cast<double>(burst.lead + burst.timed) * each);
    state.first_idle_s = std::min(state.first_idle_s, static_cast<double>(burst.total()) * each);
    state.burst_s = std::max(state.burst_s, static_cast<double>(burst.total()) * each);
  }
  return state;
}

constexpr BarrierGroupState kSteady{.slowest_s = 1e-4, .fastest_s = 1e-4, .burst_s = 0.005};

Pacer after_pilot() {
  Pacer pacer(Effort{});
  EXPECT_FALSE(pacer.accept(kSteady));
  return pacer;
}

int samples_until_finished(Pacer& pacer, const BarrierGroupState& state) {
  int samples = 0;
  for (int bursts = 0; bursts < 1000 && !pacer.finished(); ++bursts) samples += pacer.accept(state) ? 1 : 0;
  EXPECT_TRUE(pacer.finished());
  return samples;
}

}  // namespace

TEST(Pacer, OnlyAGpuByItselfGetsShortSamples) {
  const auto timed = [](BarrierGroupState state) {
    Pacer pacer({});
    state.slowest_s = state.fastest_s = 0.001;
    pacer.accept(state);
    return pacer.next_burst(0.001).timed;
  };
  EXPECT_EQ(timed({}), 5U);
  EXPECT_EQ(timed({.several_teams = true}), 16U);
  EXPECT_EQ(timed({.several_ranks = true}), 16U);
  EXPECT_EQ(timed({.by_threads = true}), 16U);
}

TEST(Pacer, LongTransfersThatShareALinkAllKeepGoingPastTheirTimedOne) {
  for (const bool contending : {false, true}) {
    Pacer pacer({});
    pacer.accept({.slowest_s = 0.3, .fastest_s = 0.3, .several_teams = true, .contending = contending});
    EXPECT_EQ(pacer.next_burst(0.3).tail, contending ? 1U : 0U);
  }
}

TEST(Pacer, ThePilotIsOneUngatedOperation) {
  const Burst pilot = Pacer(Effort{}).next_burst(0);
  EXPECT_EQ(pilot.total(), 1U);
  EXPECT_FALSE(pilot.gated);
  EXPECT_TRUE(after_pilot().next_burst(1e-4).gated);
}

TEST(Pacer, InEverySampleAllTeamsCoverTheSlowestInterval) {
  std::mt19937 random(2);
  std::uniform_real_distribution<double> share(0, 1);
  for (int trial = 0; trial < 2000; ++trial) {
    SCOPED_TRACE(trial);
    const double fastest = std::pow(10, -6 + 5 * share(random));
    std::vector<double> operations_s(2 + random() % 6);
    for (double& each : operations_s) each = fastest * std::pow(trial % 2 == 0 ? 2 : 1000, share(random));
    Pacer pacer(Effort{});
    for (int bursts = 0; !pacer.finished(); ++bursts) {
      ASSERT_LT(bursts, 100);
      const BarrierGroupState state = play(pacer, operations_s);
      if (pacer.accept(state)) {
        ASSERT_GE(state.first_idle_s, 0.9 * state.last_stop_s);
      }
    }
    ASSERT_TRUE(pacer.clean());
  }
}

TEST(Pacer, AnOutageOfOneTeamDoesNotLengthenTheNextBurstOfTheOthers) {
  for (int bursts_before = 0; bursts_before < 4; ++bursts_before) {
    Pacer pacer(Effort{});
    for (int i = 0; i < bursts_before; ++i) pacer.accept(play(pacer, {1e-4, 0.05}));
    BarrierGroupState outage = play(pacer, {1e-4, 0.05});
    outage.slowest_s = outage.last_stop_s = outage.burst_s = 60;
    pacer.accept(outage);
    EXPECT_LT(static_cast<double>(pacer.next_burst(1e-4).total()) * 1e-4, 0.1) << bursts_before;
  }
}

TEST(Pacer, AStragglerIsCoveredOnceAndSlowTeamsAlikeGetTheirSamples) {
  const auto samples_of = [](const std::vector<double>& operations_s) {
    Pacer pacer(Effort{});
    int samples = 0;
    while (!pacer.finished()) samples += pacer.accept(play(pacer, operations_s)) ? 1 : 0;
    EXPECT_TRUE(pacer.clean());
    return samples;
  };
  EXPECT_EQ(samples_of({0.4, 5}), 1);
  EXPECT_EQ(samples_of({0.01, 1}), 3);
  EXPECT_EQ(samples_of({0.6, 1.4}), 2);
  EXPECT_EQ(samples_of({3, 5}), 3);
  EXPECT_EQ(samples_of({5}), 3);
}

TEST(Pacer, EndsWhateverTheBurstsShow) {
  std::mt19937 random(3);
  for (int trial = 0; trial < 500; ++trial) {
    Pacer pacer(trial % 2 == 0 ? Effort{} : kFunctionalEffort);
    const auto often = [&] { return random() % 8 < static_cast<unsigned>(trial % 9); };
    int samples = 0;
    for (int bursts = 0; !pacer.finished(); ++bursts) {
      ASSERT_LT(bursts, 400) << trial;
      const bool gated = pacer.next_burst(1e-4).gated;
      const BarrierGroupState state{1e-4, 1e-4,    1e-3,    often() ? 0 : 1e-3, 1e-3, true,
                                    true, often(), often(), gated && often()};
      samples += pacer.accept(state) ? 1 : 0;
    }
    ASSERT_GE(samples, 3);
  }
}

TEST(Pacer, WarmUpLastsUntilSteadyOrOutOfTime) {
  BarrierGroupState unsteady = kSteady;
  unsteady.unsteady = true;
  unsteady.burst_s = Effort{}.warm_up_s * 0.4;
  for (const BarrierGroupState& third : {kSteady, unsteady}) {
    Pacer pacer = after_pilot();
    EXPECT_FALSE(pacer.accept(unsteady));
    EXPECT_FALSE(pacer.accept(unsteady));
    EXPECT_TRUE(pacer.accept(third));
  }
}

TEST(Pacer, AnUncertainMedianGetsMoreSamples) {
  BarrierGroupState noisy = kSteady;
  noisy.unsettled = true;
  Pacer calm = after_pilot();
  Pacer restless = after_pilot();
  EXPECT_GT(samples_until_finished(restless, noisy), samples_until_finished(calm, kSteady));
}

TEST(Pacer, ABrokenGateCostsASampleAndTwoEndTheGating) {
  BarrierGroupState broken = kSteady;
  broken.gate_broke = true;
  for (const int count : {1, 2}) {
    Pacer pacer = after_pilot();
    for (int i = 0; i < count; ++i) EXPECT_FALSE(pacer.accept(broken));
    EXPECT_EQ(pacer.next_burst(1e-4).gated, count == 1);
    samples_until_finished(pacer, kSteady);
    EXPECT_EQ(pacer.clean(), count == 1);
  }
}

TEST(Pacer, SamplesThatNeverOverlapAreNotClean) {
  BarrierGroupState apart = kSteady;
  apart.several_teams = true;
  apart.last_stop_s = 0.005;
  apart.first_idle_s = 0.001;
  Pacer pacer = after_pilot();
  EXPECT_FALSE(pacer.accept(apart));
  samples_until_finished(pacer, apart);
  EXPECT_FALSE(pacer.clean());
}

}  // namespace fabricvet::measure

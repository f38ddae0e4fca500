// The whole campaign on simulated NVL72 racks. FABRICVET_RACK_SEEDS asks for more seeds, and for 56 racks too.

#include <fmt/format.h>
#include <gmock/gmock.h>

#include <algorithm>
#include <cstdlib>
#include <set>

#include "campaign/resume.hpp"
#include "plan/estimate.hpp"
#include "plan/plan.hpp"
#include "sim/simulator.hpp"
#include "trial.hpp"

namespace fabricvet::sim {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

constexpr int kTrays = 18;
constexpr double kOneLinkLost = 17.0 / 18;
constexpr double kOneSwitchTrayLost = 16.0 / 18;

Cluster racks(int count, std::uint64_t seed, std::vector<Fault> faults = {}) {
  return {.node_type = NodeType::gb200_nvl72, .nodes = count * kTrays, .seed = seed, .faults = std::move(faults)};
}

void for_sizes(const std::function<void(int count, std::uint64_t seed)>& check) {
  const char* more = std::getenv("FABRICVET_RACK_SEEDS");  // NOLINT(concurrency-mt-unsafe): there is one thread.
  const std::uint64_t seeds = more != nullptr ? std::stoull(more) : 1;
  for (const int count : more != nullptr ? std::vector{1, 2, 3, 8, 56} : std::vector{1, 3}) {
    for (std::uint64_t seed = 1; seed <= (count > 3 ? 1 + seeds / count : seeds); ++seed) {
      SCOPED_TRACE(fmt::format("{} racks, seed {}", count, seed));
      check(count, seed * 100 + count);
    }
  }
}

/// Each warning and failure as "warn slow-nvlink node0002 3" or "fail slow-rack rack01", and then each gap.
std::vector<std::string> rack_lines(const Verdict& verdict) {
  std::vector<std::string> lines;
  for (const Finding& finding : verdict.findings) {
    if (finding.severity == Severity::info) continue;
    std::string& line = lines.emplace_back(fmt::format("{} {}", name_of(finding.severity), finding.code));
    for (const std::string& place : finding.leaf.empty() ? finding.nodes : std::vector{finding.leaf})
      line += " " + place;
    for (const int gpu : finding.gpus) line += fmt::format(" {}", gpu);
  }
  lines.insert(lines.end(), verdict.gaps.begin(), verdict.gaps.end());
  return lines;
}

/// How many ranks have both sent and received in a row that fits.
std::size_t ranks_in(const fabricvet::Run& run, const std::function<bool(const Measurement&)>& fits) {
  std::vector<int> ways(run.inventory.ranks.size());
  for (const Measurement& row : run.measurements) {
    if (row.status != Status::ok || row.task.src == row.task.dst || !fits(row)) continue;
    ways[row.task.src] |= 1;
    ways[row.task.dst] |= 2;
  }
  return std::ranges::count(ways, 3);
}

void expect_all_tested(const fabricvet::Run& run, const std::vector<Engine>& on_nics) {
  for (const Engine engine : {Engine::ce, Engine::sm, Engine::nccl}) {
    const auto across_trays = [&](const Measurement& row) {
      return row.task.what.test == fabricvet::Test::rack && row.task.what.engine == engine &&
             row.task.src / 4 != row.task.dst / 4;
    };
    EXPECT_EQ(ranks_in(run, across_trays), run.inventory.ranks.size()) << name_of(engine);
  }
  for (const Engine engine : on_nics) {
    const auto by_nic = [&](const Measurement& row) {
      const bool in_rack = row.task.src / (4 * kTrays) == row.task.dst / (4 * kTrays);
      const bool would_bypass = engine == Engine::nccl && run.inventory.ranks[0].domain.mnnvl == Mnnvl::on && in_rack;
      EXPECT_FALSE(row.task.what.test == fabricvet::Test::net && row.task.what.engine == engine && would_bypass);
      return row.task.what.test == fabricvet::Test::net && row.task.what.engine == engine && row.gbps > 0;
    };
    EXPECT_EQ(ranks_in(run, by_nic), run.inventory.ranks.size()) << name_of(engine);
  }
}

TEST(Racks, PassWhenHealthyWithEveryGpuAndNicTested) {
  for_sizes([](int count, std::uint64_t seed) {
    const Outcome outcome = accept(racks(count, seed));
    EXPECT_THAT(rack_lines(outcome.verdict), IsEmpty());
    expect_all_tested(outcome.run, {Engine::verbs, Engine::nccl});
  });
}

TEST(Racks, HaveTheirNicsTestedThoughNcclCannotSwitch) {
  for_sizes([](int count, std::uint64_t seed) {
    Cluster cluster = racks(count, seed);
    cluster.old_nccl = true;
    const Outcome outcome = accept(cluster);
    EXPECT_THAT(rack_lines(outcome.verdict), IsEmpty());
    expect_all_tested(outcome.run, count == 1 ? std::vector{Engine::verbs} : std::vector{Engine::verbs, Engine::nccl});
  });
}

TEST(Racks, NameOneLostLinkOnItsGpu) {
  for_sizes([](int count, std::uint64_t seed) {
    Random random(seed);
    const Fault fault{
        .part = Site::nvlink, .node = random.below(count * kTrays), .gpu = random.below(4), .factor = kOneLinkLost};
    EXPECT_THAT(rack_lines(accept(racks(count, seed, {fault})).verdict),
                ElementsAre(fmt::format("warn slow-nvlink {} {}", node_name(fault.node), fault.gpu)));
  });
}

TEST(Racks, MakeOneFindingOfALostSwitchTray) {
  for_sizes([](int count, std::uint64_t seed) {
    const int rack = Random(seed).below(count);
    for (const bool visible : {false, true}) {
      const Fault fault{.part = Site::nvswitch, .rack = rack, .factor = kOneSwitchTrayLost, .visible = visible};
      const Verdict verdict = accept(racks(count, seed, {fault})).verdict;
      EXPECT_THAT(rack_lines(verdict), ElementsAre("fail slow-rack " + rack_name(rack))) << visible;
      EXPECT_THAT(verdict.exclude, IsEmpty());
    }
  });
}

TEST(Racks, WarnOfALoneOneThatHasLostSixPercent) {
  for (std::uint64_t seed = 1; seed <= 3; ++seed) {
    const Verdict verdict = accept(racks(1, seed, {{.part = Site::nvswitch, .rack = 0, .factor = 0.94}})).verdict;
    EXPECT_THAT(rack_lines(verdict), ElementsAre(testing::EndsWith(" slow-rack rack01"))) << seed;
  }
}

TEST(Racks, TellLostLinksFromTheSwitchTrayBesideThem) {
  const Verdict verdict = accept(racks(1, 1,
                                       {{.part = Site::nvswitch, .rack = 0, .factor = kOneSwitchTrayLost},
                                        {.part = Site::nvlink, .node = 2, .gpu = 1, .factor = 15.0 / 16},
                                        {.part = Site::nvlink, .node = 9, .gpu = 3, .factor = 15.0 / 16}}))
                              .verdict;
  EXPECT_THAT(rack_lines(verdict), testing::UnorderedElementsAre("fail slow-rack rack01", "warn slow-nvlink node0003 1",
                                                                 "warn slow-nvlink node0010 3"));
}

TEST(Racks, DoNotBlameTheSwitchesForOneOfTwoTrays) {
  Cluster cluster = racks(1, 1, {{.part = Site::nvlink, .node = 1, .factor = 0.8}});
  cluster.nodes = 2;
  EXPECT_THAT(rack_lines(accept(cluster).verdict), ElementsAre("fail slow-nvlink node0002 0 1 2 3"));
}

TEST(Racks, PinOtherFaultsAsAnyClusterDoes) {
  const auto lines_for = [](const Fault& fault) {
    Cluster cluster = racks(1, 1, {fault});
    cluster.nodes = 6;
    return rack_lines(accept(cluster).verdict);
  };
  EXPECT_THAT(lines_for({.part = Site::nic, .node = 4, .gpu = 2, .factor = 0.5}),
              ElementsAre("fail slow-nic node0005 2"));
  EXPECT_THAT(lines_for({.part = Site::pcie, .node = 4, .gpu = 2, .factor = 0.5}),
              ElementsAre("fail slow-pcie node0005 2"));
  EXPECT_THAT(lines_for({.part = Site::nvlink, .node = 4, .gpu = 2, .effect = Effect::corrupt}),
              ElementsAre("fail wrong-data node0005 2"));
  EXPECT_THAT(lines_for({.part = Site::nvlink, .node = 4, .gpu = 2, .effect = Effect::hang}),
              ElementsAre("fail hang node0005 2", testing::StartsWith("nothing could judge"),
                          "NVLink to other nodes was not tested on node0005"));
  EXPECT_THAT(lines_for({.part = Site::nvswitch, .rack = 0, .factor = 0.4}), ElementsAre("fail slow-rack rack01"));
  EXPECT_THAT(lines_for({.part = Site::nvswitch, .rack = 0, .effect = Effect::corrupt}),
              ElementsAre("fail wrong-data rack01"));
}

TEST(Racks, AreAcceptedInFiveMinutesHoweverMany) {
  for (const int count : {1, 2, std::getenv("FABRICVET_RACK_SEEDS") != nullptr ? 56 : 8}) {  // NOLINT(*-mt-unsafe)
    const plan::Request request;
    const Inventory inventory = Simulator(racks(count, 1)).inventory();
    double seconds = plan::estimated_start_up_s(inventory, request, false);
    for (const RoundTime& time : plan::estimate(inventory, request, plan::make_plan(inventory, request)))
      seconds += time.total_s();
    EXPECT_LE(seconds, 300) << count;
    RecordProperty(fmt::format("seconds_for_{}", count), static_cast<int>(seconds));
  }
}

TEST(Racks, AreResumedAsTheyAreNow) {
  const fabricvet::Run earlier{.inventory = Simulator(racks(2, 1)).inventory()};
  const Task copy{.what = {.test = fabricvet::Test::rack}, .src = 72, .dst = 77};
  const Task collective{.what = {.test = fabricvet::Test::collective, .scope = Scope::rack}, .group = 1};

  Inventory now = earlier.inventory;
  for (int rank = 0; rank < 72; ++rank) now.ranks[rank].domain = {};
  const campaign::RankMap first_dissolved(earlier, now);
  EXPECT_EQ(first_dissolved.task_now(copy), copy);
  EXPECT_EQ(first_dissolved.task_now(collective).value_or(collective).group, 0);

  ++now.ranks[77].domain.clique;
  const campaign::RankMap split(earlier, now);
  EXPECT_FALSE(split.task_now(copy));
  EXPECT_FALSE(split.task_now(collective));
}

TEST(Racks, MeetEveryPairOfTraysInTheFullSuitesShifts) {
  const plan::Request request{
      .suite = Suite::full, .tests = {fabricvet::Test::rack}, .only = {.engines = {Engine::nccl}}};
  const std::vector<Round> rounds = plan::make_plan(Simulator(racks(2, 1)).inventory(), request);
  std::set<std::pair<int, int>> pairs;
  for (const Round& round : rounds) {
    for (const Task& task : round.tasks) pairs.emplace(task.src, task.dst);
  }
  EXPECT_EQ(rounds.size(), 71);
  EXPECT_EQ(pairs.size(), 2 * 72 * 68);
}

}  // namespace
}  // namespace fabricvet::sim

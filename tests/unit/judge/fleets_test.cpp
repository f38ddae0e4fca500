// Many logs of many nodes.

#include <fmt/format.h>

#include <numeric>
#include <random>

#include "unit/judge/runs.hpp"

namespace fabricvet::judge {
namespace {

/// A share of the healthy rate, by the size's place in the sweep and the placement.
using Curve = std::function<double(int, bool)>;

constexpr int kSweepSizes = 12;  // From 256 KiB to 512 MiB.

Curve flat(double share) {
  return [=](int, bool) { return share; };
}

class Fleet {
 public:
  explicit Fleet(int nodes) {
    for (int node = 0; node < nodes; ++node) {
      run.inventory.nodes.push_back({.name = fmt::format("n{}", node)});
      run.inventory.ranks.push_back({.node = node, .gpu = 0, .model = "Some GPU"});
    }
  }

  /// A sweep of nccl-tests. With the share 0 its data is wrong.
  void job(const std::vector<int>& nodes, const Curve& curve, const std::string& settings = "",
           const std::vector<std::string>& gpus = {}) {
    const bool alone = nodes.size() == 1;
    const int group = alone ? nodes[0] : groups_++;
    for (std::size_t i = 0; i < nodes.size() && !alone; ++i)
      run.inventory.members.push_back({group, nodes[i], gpus.empty() ? "" : gpus[i]});
    for (int size = 0; size < kSweepSizes; ++size) {
      for (const bool in_place : {false, true}) {
        const Case what{.test = Family::collective,
                        .op = Op::all_reduce,
                        .engine = Engine::nccl,
                        .scope = alone ? Scope::node : Scope::world,
                        .tool = Tool::nccl_tests,
                        .in_place = in_place,
                        .bytes = 256 * kKiB << size};
        const double share = curve(size, in_place);
        const double gbps = 40 * (share > 0 ? share : 1) * std::uniform_real_distribution(0.995, 1.005)(random_);
        run.measurements.push_back({.task = {what, static_cast<int>(run.logs.size()), 0, -1, -1, group},
                                    .status = share > 0 ? Status::ok : Status::corrupt,
                                    .ranks = 8,
                                    .wrong_bytes = share > 0 ? 0 : 4,
                                    .gbps = gbps,
                                    .busbw_gbps = gbps,
                                    .time_us = static_cast<double>(what.bytes) / gbps / 1e3});
      }
    }
    run.logs.push_back(
        {.tool = Tool::nccl_tests, .node = alone ? group : -1, .group = alone ? -1 : group, .settings = settings});
  }

  void all_pairs(const std::function<double(int, int)>& share) {
    for (int a = 0; a < std::ssize(run.inventory.nodes); ++a) {
      for (int b = a + 1; b < std::ssize(run.inventory.nodes); ++b) job({a, b}, flat(share(a, b)));
    }
  }

  Record run{.source = Source::imported, .complete = true, .narrowed = true};

 private:
  int groups_ = 0;
  std::mt19937 random_{5};
};

Record pairs_of(int nodes, const std::function<double(int, int)>& share) {
  Fleet fleet(nodes);
  fleet.all_pairs(share);
  return fleet.run;
}

/// Six nodes, each alone, of which n2 has this curve.
Record singles(const Curve& curve, const std::string& settings = "") {
  Fleet fleet(6);
  for (int node = 0; node < 6; ++node) fleet.job({node}, node == 2 ? curve : flat(1), node == 2 ? settings : "");
  return fleet.run;
}

}  // namespace

TEST(Fleets, AnySplitOfTheFabricIsOneFindingAndAccusesNoNode) {
  std::mt19937 random(11);
  for (int trial = 0; trial < 12; ++trial) {
    const int nodes = 5 + trial;
    std::vector<int> side(nodes);
    std::fill_n(side.begin(), 2 + random() % (nodes - 3), 1);
    std::shuffle(side.begin(), side.end(), random);
    const Record run = pairs_of(nodes, [&](int a, int b) { return side[a] == side[b] ? 1 : 0.3; });
    EXPECT_THAT(told(run), ElementsAre("warn slow-switch")) << trial;
  }
}

TEST(Fleets, ANodesOwnRunsDoNotMakeItsSettingsUsual) {
  for (const std::string settings : {"", "NCCL_P2P_DISABLE=1"}) {
    Fleet fleet(5);
    for (int job = 0; job < 25; ++job) fleet.job({job % 5}, flat(job % 5 == 2 ? 0.2 : 1), job % 5 == 2 ? settings : "");
    EXPECT_EQ(verdict_of(fleet.run).exclude.size(), settings.empty() ? 1U : 0U);
  }
}

TEST(Fleets, ASlowNodeIsFoundBesideASplit) {
  const Record run = pairs_of(10, [](int a, int b) { return a == 0 ? 0.2 : a / 5 == b / 5 ? 1 : 0.5; });
  EXPECT_THAT(told(run), ElementsAre("fail slow-node n0 0", "warn slow-switch"));
  EXPECT_THAT(verdict_of(run).findings.at(1).summary, HasSubstr("between n[1-4] and n[5-9]"));
}

TEST(Fleets, SlowNodesAreNoSplitEvenIfHalfAre) {
  const Record run = pairs_of(12, [](int a, int) { return a < 4 ? 0.5 : 1; });
  EXPECT_THAT(verdict_of(run).exclude, ElementsAre("n0", "n1", "n2", "n3"));
}

TEST(Fleets, ALowerLevelThatEveryNodeHasAccusesNone) {
  for (const int seed : {1, 2, 3, 4, 5}) {
    std::mt19937 random(seed);
    const Record run = pairs_of(12, [&](int, int) { return random() % 5 < 2 ? 1 : 0.85; });
    EXPECT_THAT(told(run), ElementsAre("warn slow-cluster")) << seed;
  }
}

TEST(Fleets, APositionThatIsSlowInSomeNodesNamesThose) {
  Fleet fleet(12);
  const auto gpu = [](int node, int partner) { return fmt::format("0000:0{}:00.0", (node + 2 * partner) % 11); };
  for (int a = 0; a < 12; ++a) {
    for (int b = a + 1; b < 12; ++b) {
      const bool slow = (a < 5 && gpu(a, b) == "0000:03:00.0") || (b < 5 && gpu(b, a) == "0000:03:00.0");
      fleet.job({a, b}, flat(slow ? 0.2 : 1), "", {gpu(a, b), gpu(b, a)});
    }
  }
  EXPECT_THAT(told(fleet.run), ElementsAre("warn slow-rail n0 n2 n3 n4"));
}

TEST(Fleets, WrongDataThatFollowsTheSettingsExcludesNobody) {
  for (const int seed : {1, 2, 3, 4, 5, 6}) {
    std::mt19937 random(seed);
    Fleet fleet(60);
    std::vector<int> nodes(60);
    std::iota(nodes.begin(), nodes.end(), 0);
    for (int job = 0; job < 24; ++job) {
      std::shuffle(nodes.begin(), nodes.end(), random);
      fleet.job({nodes.begin(), nodes.begin() + 4}, flat(job % 2), fmt::format("NCCL_CROSS_NIC={}", job % 2));
    }
    const Verdict verdict = verdict_of(fleet.run);
    EXPECT_THAT(told(fleet.run), ElementsAre(testing::StartsWith("fail wrong-data"))) << seed;
    EXPECT_THAT(verdict.exclude, IsEmpty()) << seed;
    EXPECT_THAT(verdict.findings.at(0).evidence, Contains(HasSubstr("12 of 12 jobs with NCCL_CROSS_NIC=0")));
  }
}

TEST(Fleets, SingleNodesThatFailUnderOneSettingAreOneFinding) {
  const auto with = [](const char* setting) {
    Fleet fleet(12);
    for (int node = 0; node < 12; ++node) fleet.job({node}, flat(node < 4 ? 0 : 1), node < 4 ? setting : "");
    return verdict_of(fleet.run);
  };
  EXPECT_EQ(with("NCCL_PROTO=LL128").decision, Decision::fail);
  EXPECT_THAT(with("NCCL_PROTO=LL128").exclude, IsEmpty());
  EXPECT_EQ(with("").exclude.size(), 4U);
}

TEST(Fleets, TwoRoundsOfPairsNameSeveralBadNodes) {
  Fleet fleet(32);
  for (int node = 0; node < 32; ++node) {
    const int next = (node + 1) % 32;
    fleet.job({node, next}, flat(node % 10 == 5 || next % 10 == 5 ? 0 : 1));
  }
  EXPECT_THAT(verdict_of(fleet.run).exclude, ElementsAre("n5", "n15", "n25"));
}

TEST(Fleets, OneLowFigureAccusesNobodyButTwoThatAgreeDo) {
  for (int low = 0; low < kSweepSizes; ++low)
    EXPECT_THAT(told(singles([&](int size, bool in_place) { return size == low && in_place ? 0.5 : 1; })), IsEmpty())
        << low;
  EXPECT_THAT(told(singles([](int size, bool) { return size == 9 ? 0.5 : 1; })), ElementsAre("warn slow-node n2 0"));
}

TEST(Fleets, ANodeThatIsFarSlowerInEveryFigureFails) {
  EXPECT_THAT(told(singles(flat(0.5))), ElementsAre("fail slow-node n2 0"));
  EXPECT_THAT(told(singles(flat(0.8))), ElementsAre("warn slow-node n2 0"));
  EXPECT_THAT(told(singles(flat(0.5), "NCCL_P2P_DISABLE=1")), ElementsAre("warn slow-node n2 0"));
}

TEST(Fleets, ABandOfMiddleSizesIsHeldAgainstTheBaseline) {
  const auto against_flat = [](const Curve& curve) {
    Fleet before(2);
    before.job({0, 1}, flat(1));
    Fleet now(2);
    now.job({0, 1}, curve);
    now.run.baseline = baseline_of(before.run, "before.h5");
    return told(now.run);
  };
  EXPECT_THAT(against_flat([](int size, bool) { return size >= 2 && size <= 4 ? 0.5 : 1; }),
              ElementsAre("warn slow-cluster n0 n1"));
  EXPECT_THAT(against_flat([](int size, bool) { return size == 2 ? 0.5 : 1; }), IsEmpty());
}

}  // namespace fabricvet::judge

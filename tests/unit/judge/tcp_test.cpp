// Whole runs over links that behave as shaped TCP links do, for many seeds. tests/cluster has the real ones, once each.

#include <map>
#include <set>

#include "sim/random.hpp"
#include "unit/judge/runs.hpp"

namespace fabricvet::judge {
namespace {

constexpr double kLinkGbps = 0.0125;
constexpr int kSeeds = 150;

/// Nodes of two ranks behind one port. Flows on a link trade speed from sample to sample, and on a slow one their rates
/// can add up to more than it has. What a lossy node receives is about a tenth slower, and often waits for a timeout.
class TcpLinks : public Executor {
 public:
  /// The share of its speed that is left from one node to another, asked anew in each round.
  using Between = std::function<double(int, int)>;

  TcpLinks(std::vector<double> shares, int lossy, int seed, Between between = {}, bool on_two_leaves = false)
      : shares_(std::move(shares)),
        lossy_(lossy),
        between_(std::move(between)),
        on_two_leaves_(on_two_leaves),
        random_(static_cast<std::uint64_t>(seed)) {}

  [[nodiscard]] Inventory inventory() const {
    Inventory made;
    for (int node = 0; node < std::ssize(shares_); ++node) {
      made.nodes.push_back({.name = "node" + std::to_string(node + 1)});
      if (on_two_leaves_) made.nodes.back().leaf = 2 * node < std::ssize(shares_) ? "leaf0" : "leaf1";
      made.nics.push_back({.node = node, .gpu = 0, .name = "eth0", .state = "up", .role = PortRole::fabric});
      for (int gpu = 0; gpu < 2; ++gpu) made.ranks.push_back({.node = node, .gpu = gpu, .nic = "eth0"});
    }
    return made;
  }

  std::vector<Measurement> execute(const Round& round) override {
    std::vector<Measurement> rows;
    std::map<std::pair<int, int>, std::vector<std::size_t>> on_link;
    for (const Task& task : round.tasks) {
      on_link[{task.src / 2, task.dst / 2}].push_back(rows.size());
      rows.push_back({.task = task, .wrong_bytes = 0});
    }
    for (const auto& [nodes, flows] : on_link) {
      const bool loses = nodes.second == lossy_;
      const double rate = kLinkGbps * std::min(shares_[nodes.first], shares_[nodes.second]) *
                          (between_ ? between_(nodes.first, nodes.second) : 1) *
                          (loses ? 0.89 * random_.around_one(0.03) : random_.around_one(0.01));
      const bool shared = flows.size() > 1;
      const double excess = shared && shares_[nodes.first] * shares_[nodes.second] < 1 ? random_.uniform() : 0;
      for (int sample = 0; sample < 5; ++sample) {
        const double total = rate * (1 + 0.2 * std::pow(excess, 4)) * (loses && random_.uniform() < 0.3 ? 0.3 : 1);
        const double tilt = shared ? 1.2 * (random_.uniform() - 0.5) : 0;
        for (const std::size_t flow : flows) {
          const double gbps = total / static_cast<double>(flows.size()) * (flow == flows.front() ? 1 + tilt : 1 - tilt);
          rows[flow].samples_us.push_back(static_cast<float>(rows[flow].task.what.bytes) /
                                          static_cast<float>(gbps * 1e3));
        }
      }
    }
    for (Measurement& row : rows) derive_figures(row);
    return rows;
  }

  void inspect(Inventory& /*inventory*/) override {}

 private:
  std::vector<double> shares_;
  int lossy_;
  Between between_;
  bool on_two_leaves_;
  sim::Random random_;
};

Record run_over(TcpLinks links, Suite suite, const std::string& criteria = "") {
  Record run{.source = Source::cpu, .suite = suite, .inventory = links.inventory()};
  campaign::conduct(run, {.suite = suite, .backend = Source::cpu, .tests = {Family::net}},
                    parse_criteria(criteria, "criteria"), links, [](const campaign::Progress&) {});
  return run;
}

/// The code and nodes of each warning and failure that names any.
std::set<std::string> accused_in(const Record& run, const std::string& criteria = "") {
  std::set<std::string> accused;
  for (const Finding& finding : verdict_of(run, criteria).findings) {
    if (finding.severity > Severity::info && !finding.nodes.empty())
      accused.insert(finding.code + " " + finding.nodes.back());
  }
  return accused;
}

}  // namespace

TEST(TcpLinks, HealthyOnesRaiseNothing) {
  for (int seed = 0; seed < kSeeds; ++seed)
    EXPECT_THAT(accused_in(run_over({{1, 1, 1, 1}, -1, seed}, Suite::acceptance)), IsEmpty()) << seed;
}

TEST(TcpLinks, ALossyNodeIsNamedAndNoRouteToIt) {
  for (int seed = 0; seed < kSeeds; ++seed) {
    EXPECT_THAT(accused_in(run_over({{1, 1, 1, 1}, 1, seed}, Suite::acceptance)), ElementsAre("slow-nic node2"))
        << seed;
  }
}

TEST(TcpLinks, AHiccupInAnyRoundChangesNoVerdict) {
  using Routes = std::set<std::pair<int, int>>;
  const std::map<Routes, std::string> faults{
      {{{0, 1}}, "fail slow-pair node1 node2 .*"},
      {{{1, 3}}, "fail slow-pair node2 node4 .*"},
      {{{1, 3}, {3, 1}}, "fail slow-pair (node2 node4|node4 node2) .*"},
      {{{1, 0}, {1, 2}, {1, 3}, {0, 1}, {2, 1}, {3, 1}}, "fail slow-nic node2 .*"}};
  for (const auto& [routes, finding] : faults) {
    for (int seed = 0; seed < 100; ++seed) {
      int until_hiccup = seed / 2;
      const auto between = [&, slow = routes](int from, int to) {
        return slow.contains({from, to}) ? 0.25 : until_hiccup-- == 0 ? 0.75 : 1;
      };
      const Record run = run_over({{1, 1, 1, 1}, -1, seed, between, seed % 2 == 1}, Suite::acceptance);
      EXPECT_THAT(told(run), ElementsAre(testing::MatchesRegex(finding))) << seed;
    }
  }
}

TEST(TcpLinks, TwoHiccupsAccuseNoUplink) {
  for (int seed = 0; seed < kSeeds; ++seed) {
    sim::Random random(kSeeds + seed);
    const std::set hiccups{static_cast<int>(50 * random.uniform()), static_cast<int>(50 * random.uniform())};
    int asked = 0;
    const auto between = [&](int, int) { return hiccups.contains(asked++) ? 0.75 : 1; };
    EXPECT_THAT(told(run_over({{1, 1, 1, 1}, -1, seed, between, true}, Suite::acceptance)), IsEmpty()) << seed;
  }
}

TEST(TcpLinks, ANodeThatIsSlowAtTimesIsNamedAndNoRouteToIt) {
  for (int seed = 0; seed < kSeeds; ++seed) {
    sim::Random random(kSeeds + seed);
    const auto between = [&](int from, int to) { return (from == 1 || to == 1) && random.uniform() < 0.5 ? 0.25 : 1; };
    EXPECT_THAT(accused_in(run_over({{1, 1, 1, 1}, -1, seed, between}, Suite::acceptance)),
                ElementsAre("slow-nic node2"))
        << seed;
  }
}

TEST(TcpLinks, HiccupsEverywhereSeldomAccuseAnyNode) {
  int accusing = 0;
  for (int seed = 0; seed < kSeeds; ++seed) {
    sim::Random random(kSeeds + seed);
    const auto between = [&](int, int) { return random.uniform() < 0.03 ? 0.5 + 0.4 * random.uniform() : 1; };
    accusing += int{!accused_in(run_over({{1, 1, 1, 1}, -1, seed, between}, Suite::acceptance)).empty()};
  }
  EXPECT_LE(accusing, kSeeds / 10);
}

TEST(TcpLinks, SlowNodesAreExcludedByALimitOnTheTotalAndByTheirPeersAlone) {
  const std::string limit = "limits: [{test: net, op: copy, load: together, min_total_gbps: 0.009}]";
  for (int seed = 0; seed < kSeeds; ++seed) {
    const Record run = run_over({{1, 0.5, 1, 1, 0.5, 1}, -1, seed}, Suite::quick, limit);
    for (const std::string& criteria : {limit, std::string()}) {
      EXPECT_THAT(accused_in(run, criteria), ElementsAre("slow-nic node2", "slow-nic node5")) << seed;
      EXPECT_THAT(verdict_of(run, criteria).exclude, ElementsAre("node2", "node5")) << seed;
    }
  }
}

}  // namespace fabricvet::judge

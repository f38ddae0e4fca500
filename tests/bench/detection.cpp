// How often the verdict is right on simulated clusters, as Markdown. Each miss goes to stderr as a cluster file.

#include <fmt/format.h>

#include <array>
#include <cstdio>
#include <cxxopts.hpp>

#include "claims.hpp"
#include "model/error.hpp"

namespace fabricvet::sim {
namespace {

struct Effort {
  int trials = 0;
  int largest = 0;
  std::uint64_t first_seed = 1;
  std::string only;

  [[nodiscard]] bool wants(std::string_view name) const { return name.find(only) != std::string_view::npos; }
};

std::vector<Claim> all_claims() {
  std::vector<Claim> claims{healthy(0.01, 0.01), healthy(0.03, 0.02), healthy_fabric(Routing::adaptive),
                            healthy_fabric(Routing::ecmp)};
  for (const Site part : kLinks)
    claims.insert(claims.end(), {slow_part(part), slow_one_way(part), slow_at_times(part), slow_by(part, 0.13)});
  for (const Site part : kSharedParts) claims.push_back(slow_part(part));
  for (const Site part : {Site::cable, Site::spine})
    claims.insert(claims.end(), {slow_in_fabric(part, Routing::adaptive), slow_in_fabric(part, Routing::ecmp)});
  for (const Site part : kLadderSteps) claims.push_back(slow_part(part));
  claims.insert(claims.end(), {slow_part(Site::uplink, Routing::ecmp), twenty_faults(), many_slow_nics(),
                               half_pcie_everywhere(), slow_rail()});
  for (const Site part : kLinks) {
    claims.insert(claims.end(),
                  {visible_fault(part), broken_part(part, Effect::corrupt), broken_part(part, Effect::hang)});
  }
  claims.insert(claims.end(),
                {broken_part(Site::nccl, Effect::hang), in_quick_suite(healthy_fabric(Routing::ecmp)),
                 in_quick_suite(slow_part(Site::nic)), in_quick_suite(slow_part(Site::uplink, Routing::ecmp))});
  for (const Site part : kLinks)
    claims.insert(claims.end(), {rarely_slow(part, Severity::warn), rarely_slow(part, Severity::fail)});
  return claims;
}

void print_rates(const Effort& effort) {
  fmt::print(
      "| Claim (simulated) | Trials | Right | Share | Failing verdicts | Parts failed of several "
      "|\n|---|--:|--:|--:|--:|--:|\n");
  for (const Claim& claim : all_claims()) {
    if (!effort.wants(claim.name)) continue;
    int right = 0;
    int failing = 0;
    std::ptrdiff_t planted = 0;
    std::ptrdiff_t failed = 0;
    for (int i = 0; i < effort.trials; ++i) {
      const Trial trial = run_trial(claim, effort.first_seed + i, effort.largest);
      failing += int{trial.verdict.decision == Decision::fail};
      planted += std::ssize(trial.cluster.faults);
      failed += failed_faults(trial);
      if (trial.objection.empty()) {
        ++right;
      } else {
        fmt::print(stderr, "# MISS, seed {}: {}\n{}\n", effort.first_seed + i, claim.name, account_of(trial));
      }
    }
    fmt::print("| {} | {} | {} | {:.1f}% | {} | {} |\n", claim.name, effort.trials, right,
               100.0 * right / effort.trials, failing,
               planted > effort.trials ? fmt::format("{} of {}", failed, planted) : "");
    std::fflush(stdout);
  }
}

void print_resolutions(const Effort& effort) {
  fmt::print(
      "\n| Part (simulated) | Spread | Median resolution | Failed at that loss | At half of it "
      "|\n|---|--:|--:|--:|--:|\n");
  const auto print = [&](Site part, double spread, std::optional<Routing> routing) {
    const std::string name = fmt::format("{}{}", name_of(part), routing ? fmt::format(" ({})", name_of(*routing)) : "");
    if (!effort.wants("resolution for " + name)) return;
    const Calibration result = calibrate(part, spread, effort.first_seed, effort.trials, effort.largest, routing);
    for (const auto& [seed, account] : result.misses)
      fmt::print(stderr, "# MISS, seed {}: the resolution for {}\n{}\n", seed, name, account);
    fmt::print("| {} | {:g}% | {:.1f}% | {:.1f}% | {:.1f}% |\n", name, 100 * spread, 100 * result.resolution,
               100 * result.failed, 100 * result.failed_at_half);
    std::fflush(stdout);
  };
  for (const Routing routing : {Routing::adaptive, Routing::ecmp}) print(Site::uplink, 0.01, routing);
  for (const Site part : kLinks) {
    for (const double spread : {0.003, 0.03, 0.05}) print(part, spread, {});
  }
}

void benchmark(int argc, char** argv) {
  Effort effort;
  cxxopts::Options options("bench_detection", "How often the verdict is right on simulated clusters.");
  auto add = options.add_options();
  add("trials", "Clusters for each row", cxxopts::value(effort.trials)->default_value("200"), "N");
  add("largest", "The most nodes in a cluster", cxxopts::value(effort.largest)->default_value("1024"), "NODES");
  add("seed", "The first trial's seed", cxxopts::value(effort.first_seed)->default_value("1"), "N");
  add("only", "The claims whose name has this text; the second table's begin 'resolution for'",
      cxxopts::value(effort.only), "TEXT");
  add("h,help", "Show this help");
  const cxxopts::ParseResult given = options.parse(argc, argv);
  if (given.count("help") > 0) return fmt::print("{}", options.help());
  if (!given.unmatched().empty()) throw UsageError(fmt::format("unexpected argument '{}'", given.unmatched().front()));
  if (effort.trials < 1) throw UsageError("--trials must be 1 or more");
  if (effort.largest < 4 || effort.largest > kMostNodes)
    throw UsageError(fmt::format("--largest must be from 4 to {}", kMostNodes));

  fmt::print(
      "SIMULATED: the acceptance suite on seeded random clusters of up to {} nodes, of all node types and fabrics, at "
      "1% noise "
      "and spread unless stated. A slow part has lost up to 80% of its speed, and costs some transfer 15% or more.\n\n",
      effort.largest);
  print_rates(effort);
  print_resolutions(effort);
}

}  // namespace
}  // namespace fabricvet::sim

int main(int argc, char** argv) {
  try {
    fabricvet::sim::benchmark(argc, argv);
    return 0;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "bench_detection: %s\n", error.what());
    return 2;
  }
}

// How often the verdict is right on simulated clusters, as Markdown. Each miss goes to stderr as a cluster file.

#include <fmt/format.h>

#include <array>
#include <cstdio>
#include <cxxopts.hpp>

#include "model/error.hpp"
#include "trial.hpp"

namespace fabricvet::sim {
namespace {

constexpr std::array kParts{Part::pcie, Part::nvlink, Part::nic};

struct Effort {
  int trials = 0;
  int largest = 0;
  std::uint64_t first_seed = 1;
  std::string only;

  [[nodiscard]] bool wants(std::string_view name) const { return name.find(only) != std::string_view::npos; }
};

std::vector<Claim> all_claims() {
  std::vector<Claim> claims{healthy(0.01, 0.01), healthy(0.03, 0.02)};
  for (const Part part : kParts) claims.push_back(slow_part(part));
  claims.insert(claims.end(),
                {twenty_faults(), slow_uplink(), slow_uplink_of_two(), half_pcie_everywhere(), slow_rail()});
  for (const Part part : kParts) {
    claims.insert(claims.end(),
                  {visible_fault(part), broken_part(part, Effect::corrupt), broken_part(part, Effect::hang)});
  }
  return claims;
}

void print_rates(const Effort& effort) {
  fmt::print("| Claim (simulated) | Trials | Right | Share |\n|---|--:|--:|--:|\n");
  for (const Claim& claim : all_claims()) {
    if (!effort.wants(claim.name)) continue;
    int right = 0;
    for (int i = 0; i < effort.trials; ++i) {
      const Trial trial = run_trial(claim, effort.first_seed + i, effort.largest);
      if (trial.objection.empty()) {
        ++right;
      } else {
        fmt::print(stderr, "# MISS, seed {}: {}\n{}\n", trial.cluster.seed, claim.name, account_of(trial));
      }
    }
    fmt::print("| {} | {} | {} | {:.1f}% |\n", claim.name, effort.trials, right, 100.0 * right / effort.trials);
    std::fflush(stdout);
  }
}

/// Goes down from large faults until more than 1% of the trials miss.
void print_smallest_fault(Part part, const Effort& effort) {
  struct Search {
    Severity severity;
    int misses = 0;
    std::string smallest = "none";
  };
  std::array searches{Search{Severity::fail}, Search{Severity::warn}};
  const auto goes_on = [&](const Search& search) { return search.misses <= effort.trials / 100; };
  for (const int percent : {20, 15, 14, 13, 12, 11, 10, 9, 8, 7, 6, 5, 4, 3}) {
    const Claim claim = slow_part(part, percent / 100.0, percent / 100.0);
    for (int i = 0; i < effort.trials && goes_on(searches.back()); ++i) {
      const Trial trial = run_trial(claim, effort.first_seed + i, effort.largest);
      for (Search& search : searches) {
        if (!names_fault(trial.verdict, trial.cluster.faults.at(0), search.severity)) ++search.misses;
      }
    }
    for (Search& search : searches) {
      if (goes_on(search)) search = {search.severity, 0, fmt::format("{}%", percent)};
    }
  }
  fmt::print("| {} | {} | {} |\n", name_of(part), searches.front().smallest, searches.back().smallest);
  std::fflush(stdout);
}

void benchmark(int argc, char** argv) {
  Effort effort;
  cxxopts::Options options("bench_detection", "How often the verdict is right on simulated clusters.");
  auto add = options.add_options();
  add("trials", "Clusters for each row", cxxopts::value(effort.trials)->default_value("200"), "N");
  add("largest", "The most nodes in a cluster", cxxopts::value(effort.largest)->default_value("1024"), "NODES");
  add("seed", "The first trial's seed", cxxopts::value(effort.first_seed)->default_value("1"), "N");
  add("only", "The claims whose name has this text; 'smallest' for the second table", cxxopts::value(effort.only),
      "TEXT");
  add("h,help", "Show this help");
  const cxxopts::ParseResult given = options.parse(argc, argv);
  if (given.count("help") > 0) return fmt::print("{}", options.help());
  if (!given.unmatched().empty()) throw UsageError(fmt::format("unexpected argument '{}'", given.unmatched().front()));
  if (effort.trials < 1) throw UsageError("--trials must be 1 or more");
  if (effort.largest < 4 || effort.largest > kMostNodes)
    throw UsageError(fmt::format("--largest must be from 4 to {}", kMostNodes));

  fmt::print(
      "SIMULATED: the acceptance suite on seeded random clusters of 4 to {} nodes, of all node types, at 1% noise "
      "and spread unless stated. A slow part has lost 15% to 80% of its speed.\n\n",
      effort.largest);
  print_rates(effort);
  if (!effort.wants("smallest")) return;
  fmt::print("\n| Smallest loss named in 99% of trials (simulated) | Failed | At least warned |\n|---|--:|--:|\n");
  for (const Part part : kParts) print_smallest_fault(part, effort);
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

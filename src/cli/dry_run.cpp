#include "cli/dry_run.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <ostream>

#include "plan/estimate.hpp"
#include "plan/plan.hpp"

namespace fabricvet::cli {
namespace {

struct Cost {
  std::size_t rounds = 0;
  std::size_t tasks = 0;
  std::int64_t smallest = kLargestSize;
  std::int64_t largest = 0;
  double seconds = 0;

  void add(const Round& round, double estimate_s) {
    ++rounds;
    tasks += round.tasks.size();
    smallest = std::min(smallest, round.tasks.front().what.bytes);
    largest = std::max(largest, round.tasks.front().what.bytes);
    seconds += estimate_s;
  }
};

std::string cost_line(std::string_view name, const Cost& cost) {
  const std::string sizes =
      format_size(cost.smallest) + (cost.smallest == cost.largest ? "" : " to " + format_size(cost.largest));
  return fmt::format("{:<12}{:>8}{:>14}  {:<24}{}\n", name, cost.rounds, cost.tasks, sizes,
                     format_seconds(cost.seconds));
}

void write_soak_load(const std::vector<Round>& cycle, double soak_s, std::ostream& out) {
  std::map<Case, std::size_t> at_once;
  for (const Task& task : cycle.front().tasks) ++at_once[task.what];
  out << fmt::format("{:<40}{:>10}  {}\n", "all at once", "transfers", "size");
  for (const auto& [what, count] : at_once) {
    out << fmt::format("{:<40}{:>10}  {}\n", describe(what), count, format_size(what.bytes));
  }
  out << fmt::format("\nA cycle of {}, with the partners in turn, repeats for {}.\n",
                     counted(std::ssize(cycle), "round"), format_seconds(soak_s));
}

void write_costs(const Inventory& inventory, const std::vector<Round>& rounds, const plan::Request& request,
                 const std::vector<TimeSpent>& launch, std::ostream& out) {
  std::map<Test, Cost> by_test;
  Cost total;
  int connections = 0;
  double connecting_s = 0;
  const std::vector<RoundTime> times = plan::estimate(inventory, request, rounds);
  for (std::size_t i = 0; i < rounds.size(); ++i) {
    by_test[rounds[i].tasks.front().what.test].add(rounds[i], times[i].total_s());
    total.add(rounds[i], times[i].total_s());
    connections += times[i].connected ? 1 : 0;
    connecting_s += times[i].connected ? times[i].connecting_s : 0;
  }
  double start_up_s = plan::estimated_start_up_s(inventory, request, !launch.empty());
  for (const TimeSpent& step : launch) start_up_s += step.seconds;
  total.seconds += start_up_s;
  out << fmt::format("{:<12}{:>8}{:>14}  {:<24}{}\n", "test", "rounds", "measurements", "sizes", "estimated time");
  out << fmt::format("{:<60}{}\n", "start-up", format_seconds(start_up_s));
  for (const auto& [test, cost] : by_test) out << cost_line(name_of(test), cost);
  out << cost_line("total", total);
  if (connections > 0) {
    out << fmt::format("\nNCCL makes new communicators in {}, which is {} of that time.\n",
                       counted(connections, "round"), format_seconds(connecting_s));
  }
}

}  // namespace

void write_dry_run(const Inventory& inventory, const campaign::Sizing& sizing, const std::vector<TimeSpent>& launch,
                   std::ostream& out) {
  const plan::Request& request = sizing.request;
  const std::vector<Round> rounds = plan::make_plan(inventory, request);
  out << fmt::format("Suite {} on the {} backend, {} on {}\n\n", name_of(request.suite), name_of(request.backend),
                     counted(std::ssize(inventory.ranks), "rank"), counted(std::ssize(inventory.nodes), "node"));
  if (request.suite == Suite::soak) {
    write_soak_load(rounds, request.soak_s, out);
  } else {
    write_costs(inventory, rounds, request, launch, out);
  }

  const Footprint& needs = sizing.footprint;
  const auto size = [](std::uint64_t bytes) { return format_size(static_cast<std::int64_t>(bytes)); };
  out << fmt::format("\nMemory for each rank: {} {}, and {} of {}.\n", size(needs.device + needs.own_device),
                     request.backend == Source::cpu ? "shared" : "on the GPU beside NCCL's own",
                     size(needs.pinned + needs.own_host), request.backend == Source::cpu ? "its own" : "host memory");
  if (request.largest_default < kLargestSize) {
    out << fmt::format("To fit the memory that is free, default sizes end at {}.\n",
                       format_size(request.largest_default));
  }
  if (!plan::scouting_rounds(inventory, request).empty())
    out << "On a slow network, sizes between nodes will be smaller.\n";
}

}  // namespace fabricvet::cli

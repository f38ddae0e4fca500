// The copies that stay inside a node. Round k holds the k-th step of every node.

#include <algorithm>
#include <optional>

#include "plan/axes.hpp"
#include "plan/families.hpp"
#include "plan/sizes.hpp"

namespace fabricvet::plan {
namespace {

/// Adds the task to step `step` of the rounds that begin at `first`.
void add_at(std::vector<Round>& rounds, std::size_t first, int step, const Task& task) {
  rounds.resize(std::max(rounds.size(), first + step + 1));
  rounds[first + step].tasks.push_back(task);
}

/// Every value, or in the quick suite only the plainest engine.
Selection usual_copies(const Request& request) {
  if (request.suite != Suite::quick) return {};
  return {.engines = {copy_engines(request.backend).front()}, .loads = {Load::alone}};
}

std::vector<Case> p2p_cases(const Job& job) {
  const Request& request = job.request;
  const std::vector<Engine> engines = copy_engines(request.backend);
  const auto choose = [&](std::initializer_list<Selection> defaults) {
    return choose_cases(Test::p2p,
                        {.ops = {Op::copy},
                         .engines = engines,
                         .initiators = {Initiator::src, Initiator::dst},
                         .loads = {Load::alone, Load::together}},
                        defaults, request.only);
  };
  const auto writes = [](Engine engine, Load load) {
    return Selection{.engines = {engine}, .initiators = {Initiator::src}, .loads = {load}};
  };
  if (is_widened(request, Test::p2p)) return choose({Selection{.loads = {Load::alone}}});
  if (request.suite == Suite::quick) {
    return choose({writes(engines.front(), job.layout.rails() <= 4 ? Load::alone : Load::together)});
  }
  return choose({writes(engines.front(), Load::alone), writes(engines.back(), Load::together)});
}

/// Nothing for a read that could only be staged, which is the same work as the staged write. A case that needs the
/// missing peer access stays direct, and is recorded as skipped.
std::optional<Route> route_of(const Job& job, const Task& task, bool write_is_planned) {
  if (task.what.engine != Engine::ce) return Route::direct;
  const bool write = task.what.initiator == Initiator::src;
  const Link* link =
      write ? find_link(job.inventory, task.src, task.dst) : find_link(job.inventory, task.dst, task.src);
  if (link != nullptr && link->peer_access) return Route::direct;
  if (write) return Route::staged;
  return write_is_planned ? std::nullopt : std::optional(Route::direct);
}

void add_pairs(std::vector<Round>& rounds, const Job& job, const Case& what, bool write_is_planned) {
  const std::size_t first = rounds.size();
  for (int node = 0; node < job.layout.nodes(); ++node) {
    const std::vector<int>& ranks = job.layout.on_node(node);
    const int count = static_cast<int>(ranks.size());
    for (int shift = 1; shift < count; ++shift) {
      for (int i = 0; i < count; ++i) {
        Task task{.what = what, .src = ranks[i], .dst = ranks[(i + shift) % count]};
        const std::optional<Route> route = route_of(job, task, write_is_planned);
        if (!route) continue;
        task.what.route = *route;
        add_at(rounds, first, what.load == Load::together ? shift - 1 : (shift - 1) * count + i, task);
      }
    }
  }
}

}  // namespace

std::vector<Round> host_rounds(const Job& job) {
  const Selection meaningful{
      .ops = {Op::h2d, Op::d2h}, .engines = copy_engines(job.request.backend), .loads = {Load::alone, Load::together}};
  std::vector<Round> rounds;
  for (Case what : choose_cases(Test::host, meaningful, {usual_copies(job.request)}, job.request.only)) {
    what.memory = Memory::pinned;
    const bool together = what.load == Load::together;
    for (const std::int64_t bytes : sizes_for(what, job.request, false)) {
      what.bytes = bytes;
      const std::size_t first = rounds.size();
      for (int rank = 0; rank < job.layout.ranks(); ++rank) {
        if (together && job.layout.on_node(job.layout.node_of(rank)).size() == 1) continue;
        add_at(rounds, first, together ? 0 : job.layout.rail_of(rank), {.what = what, .src = rank, .dst = rank});
      }
    }
  }
  return rounds;
}

std::vector<Round> local_rounds(const Job& job) {
  const Selection meaningful{.ops = {Op::copy}, .engines = copy_engines(job.request.backend), .loads = {Load::alone}};
  std::vector<Round> rounds;
  for (Case what : choose_cases(Test::local, meaningful, {usual_copies(job.request)}, job.request.only)) {
    for (const std::int64_t bytes : sizes_for(what, job.request, false)) {
      what.bytes = bytes;
      // These copies share no link, so each is alone even when all GPUs run.
      Round& round = rounds.emplace_back();
      for (int rank = 0; rank < job.layout.ranks(); ++rank) {
        round.tasks.push_back({.what = what, .src = rank, .dst = rank});
      }
    }
  }
  return rounds;
}

std::vector<Round> p2p_rounds(const Job& job) {
  const std::vector<Case> cases = p2p_cases(job);
  const bool write_is_planned =
      std::any_of(cases.begin(), cases.end(), [](const Case& what) { return what.initiator == Initiator::src; });
  std::vector<Round> rounds;
  for (Case what : cases) {
    for (const std::int64_t bytes : sizes_for(what, job.request, false)) {
      what.bytes = bytes;
      add_pairs(rounds, job, what, write_is_planned);
    }
  }
  return rounds;
}

}  // namespace fabricvet::plan

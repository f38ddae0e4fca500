#include "measure/runner.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <list>
#include <tuple>

#include "measure/clock_watch.hpp"
#include "measure/team.hpp"
#include "model/statistics.hpp"

namespace fabricvet::measure {
namespace {

constexpr std::int32_t kGroupKey = -1;
constexpr double kNothing = -std::numeric_limits<double>::infinity();  // Loses against every other value of a ballot.

double flag(bool value) { return value ? 1 : 0; }

/// Every rank of the barrier group makes the same sequence of `agree` calls here, whatever happens to its own teams.
class RoundRunner {
 public:
  RoundRunner(const Order& order, const Bench& bench)
      : bench_(bench), barrier_group_(order.barrier_group), pacer_(bench.effort), clocks_(*bench.telemetry) {
    for (const PlacedTask& placed_task : order.placed) {
      auto team =
          std::find_if(teams_.begin(), teams_.end(), [&](const Team& each) { return each.key == placed_task.team; });
      if (team == teams_.end()) team = teams_.insert(team, Team{placed_task.team});
      team->placed.push_back(placed_task);
    }
  }

  std::vector<Outcome> run() {
    open();
    connect();
    spend(time_.connecting_s);
    prepare();
    spend(time_.verifying_s);
    Stopwatch since_last;
    for (bool pilot = true; !pacer_.finished(); pilot = false) {
      for (Team& team : teams_) team.burst = pacer_.next_burst(team.operation_s);
      run_burst();
      if (!evaluate_burst(since_last.lap())) break;
      spend(kept_ ? time_.sampling_s : pilot && by_library_ ? time_.connecting_s : time_.warming_s);
      if (!in_place_) check_burst();
      spend(time_.verifying_s);
    }
    // Repeating a collective in place feeds it its own results, so it is checked by one more, on fresh data.
    if (in_place_) {
      prepare();
      for (Team& team : teams_) team.burst = Burst{};
      run_burst();
      vote();
      check_burst();
    }
    // A failure in the last check must stop all of its team too: a rank that aborts a communicator alone may wait for
    // the others for ever.
    vote();
    std::vector<Outcome> outcomes;
    for (Team& team : teams_) report(team, outcomes);
    spend(time_.verifying_s);
    // An import must be closed before its owner may free the memory, which it does only on a later order.
    teams_.clear();
    spend(time_.connecting_s);
    for (Outcome& outcome : outcomes) outcome.time = time_;
    return outcomes;
  }

 private:
  void spend(double& account_s) { account_s += since_spent_.lap(); }

  /// A barrier that stops the teams in which any member has failed. `fill` adds each team's values after its status,
  /// and `take` gets the merged ballots of the teams that go on.
  void vote(const std::function<void(Team&, Ballot&)>& fill = {},
            const std::function<void(Team&, const Ballot&)>& take = {}) {
    std::vector<Ballot> ballots;
    for (Team& team : teams_) {
      Ballot& ballot = ballots.emplace_back(Ballot{team.key, {0}});
      if (fill) team.attempt([&] { fill(team, ballot); });
      ballot.values.front() = flag(!team.active());
    }
    ballots = bench_.comm->agree(barrier_group_, std::move(ballots));
    auto ballot = ballots.begin();
    for (Team& team : teams_) {
      if (ballot->values.front() > 0) team.stop();
      if (take) team.attempt([&] { take(team, *ballot); });
      ++ballot;
    }
  }

  /// Waits until `done` holds for every active team. Those for which it does not have timed out.
  void await(const std::function<bool(Team&)>& done, Polling polling, const char* reason) {
    std::vector<Team*> waiting;
    for (Team& team : teams_) waiting.push_back(&team);
    const auto all_done = [&] {
      std::erase_if(waiting, [&](Team* team) {
        bool finished = true;
        team->attempt([&] { finished = done(*team); });
        return finished;
      });
      return waiting.empty();
    };
    if (bench_.comm->wait_until(all_done, polling)) return;
    for (Team* team : waiting) team->attempt([&] { throw Stalled(reason); });
  }

  void open() {
    int transfer = 0;
    for (Team& team : teams_) {
      team.attempt([&] {
        Assignment assignment{
            {}, bench_.layout->members(team.placed.front().task), transfer++, static_cast<int>(teams_.size())};
        for (const PlacedTask& placed_task : team.placed) {
          team.payloads.emplace_back(placed_task, bench_.layout->members(placed_task.task), bench_.comm->rank(),
                                     *bench_.backend);
          assignment.legs.push_back(team.payloads.back().leg());
        }
        const Engine engine = team.placed.front().task.what.engine;
        by_library_ = by_library_ || is_between_processes(engine);
        TransferFactory* factory = engine == Engine::mpi     ? bench_.mpi
                                   : engine == Engine::verbs ? bench_.verbs
                                                             : bench_.backend;
        team.transfer = factory->transfer(assignment);
      });
    }
  }

  void connect() {
    std::vector<const Team*> unconnected;
    const auto wanted = [&](const Team& team) { return std::count(unconnected.begin(), unconnected.end(), &team) > 0; };
    vote([](Team& team, Ballot& ballot) { ballot.values.push_back(flag(!team.transfer->connected())); },
         [&](Team& team, const Ballot& ballot) {
           if (ballot.values.at(1) > 0) unconnected.push_back(&team);
         });
    time_.connected = by_library_ && !unconnected.empty();
    vote([&](Team& team, Ballot& ballot) { ballot.note = wanted(team) ? team.transfer->invitation() : ""; },
         [&](Team& team, const Ballot& ballot) {
           if (wanted(team)) team.transfer->connect(ballot.note);
         });
    await([](Team& team) { return team.transfer->ready(); }, Polling::doze, "no connection within the timeout");
  }

  void prepare() {
    for (Team& team : teams_) {
      team.operations = 0;
      for (Payload& payload : team.payloads) team.attempt([&] { payload.prepare(); });
    }
    vote();
  }

  void run_burst() {
    Polling polling = Polling::doze;
    for (Team& team : teams_) {
      team.attempt([&] {
        team.burst.first = team.operations;
        team.operations += team.burst.total();
        team.transfer->arm(team.burst);
        if (team.transfer->polling() == Polling::spin) polling = Polling::spin;
      });
    }
    vote({}, [](Team& team, const Ballot&) { team.transfer->release(); });
    const double began_s = clock_.seconds();
    Stopwatch since_polled;
    double longest_pause_s = 0;
    const auto finished = [&](Team& team) {
      longest_pause_s = std::max(longest_pause_s, since_polled.lap());
      team.timing = team.transfer->poll();
      // Any other engine's pilot may have had to load or connect something first.
      const bool telling = team.burst.first > 0 || team.placed.front().task.what.engine == Engine::mpi;
      if (team.timing && telling) {
        const double own_pause_s = longest_pause_s > 0.5 ? longest_pause_s : 0;
        team.laps.push_back({began_s, clock_.seconds() - began_s - own_pause_s, team.burst.total()});
      }
      return team.timing.has_value();
    };
    await(finished, polling, "no progress within the timeout");
  }

  /// Agrees on each team's time and then on the barrier group's state. False if no team is left.
  bool evaluate_burst(double wall_s) {
    // Minima travel negated, because ballots merge by maximum.
    enum Value {
      slowest,
      fastest,
      stop,
      idle,
      top_team,
      low_team,
      ranks,
      threads,
      unsteady,
      unsettled,
      broke,
      in_place,
      contend,
      wall
    };
    Ballot barrier_group{kGroupKey, std::vector<double>(wall + 1, kNothing)};
    const auto raise = [&](Value value, double to) {
      barrier_group.values[value] = std::max(barrier_group.values[value], to);
    };
    if (!teams_.empty()) raise(unsteady, flag(clocks_.read()));
    vote(
        [](Team& team, Ballot& ballot) {
          const Timing timing = team.timing.value_or(Timing{});
          const double stop_s = timing.lead_s + timing.timed_s;
          ballot.values = {0, timing.timed_s, stop_s, stop_s + timing.tail_s, flag(timing.gate_broke)};
        },
        [&](Team& team, const Ballot& ballot) {
          const Task& task = team.placed.front().task;
          const double before = team.operation_s;
          team.operation_s = std::max(ballot.values.at(1) / static_cast<double>(team.burst.timed), 1e-9);
          std::vector<double> samples = team.samples_s;
          samples.push_back(team.operation_s);
          raise(slowest, team.operation_s);
          raise(fastest, -team.operation_s);
          raise(stop, ballot.values.at(2));
          raise(idle, -ballot.values.at(3));
          raise(top_team, team.key);
          raise(low_team, -team.key);
          raise(ranks, flag(is_between_processes(task.what.engine) || task.what.route == Route::staged));
          raise(threads, flag(task.what.engine == Engine::cpu || task.what.test == Test::staging));
          raise(unsteady, flag(std::abs(team.operation_s - before) > 0.02 * before));
          raise(unsettled, flag(!is_settled(samples)));
          raise(broke, ballot.values.at(4));
          raise(contend, flag(task.what.load > Load::alone || task.what.duplex));
          raise(in_place, flag(task.what.in_place));
        });
    raise(wall, wall_s);
    const std::vector<double> all = bench_.comm->agree(barrier_group_, {barrier_group}).front().values;
    if (all[slowest] == kNothing) return false;
    in_place_ = all[in_place] > 0;
    const BarrierGroupState state{.slowest_s = all[slowest],
                                  .fastest_s = -all[fastest],
                                  .last_stop_s = all[stop],
                                  .first_idle_s = -all[idle],
                                  .burst_s = all[wall],
                                  .several_teams = all[top_team] != -all[low_team],
                                  .several_ranks = all[ranks] > 0,
                                  .by_threads = all[threads] > 0,
                                  .unsteady = all[unsteady] > 0,
                                  .unsettled = all[unsettled] > 0,
                                  .gate_broke = all[broke] > 0,
                                  .contending = all[contend] > 0};
    kept_ = pacer_.accept(state);
    if (kept_) keep_sample();
    return true;
  }

  /// After the barrier that ends a burst, and before the one that starts the next.
  void check_burst() {
    for (Team& team : teams_) {
      for (Payload& payload : team.payloads) team.attempt([&] { payload.check(team.burst.first, team.burst.total()); });
    }
  }

  void keep_sample() {
    clocks_.keep();
    for (Team& team : teams_) {
      if (!team.active()) continue;
      team.samples_s.push_back(team.operation_s);
      if (team.timing && team.timing->enqueue_s > 0) team.enqueues_s.push_back(team.timing->enqueue_s);
    }
  }

  void report(Team& team, std::vector<Outcome>& outcomes) {
    const int rank = bench_.comm->rank();
    for (std::size_t i = 0; i < team.placed.size(); ++i) {
      const PlacedTask& placed_task = team.placed[i];
      const Lap stall = worst_overrun(team.laps);
      Measurement& row =
          outcomes
              .emplace_back(
                  Outcome{placed_task.index, pacer_.clean(), {}, rank, stall.seconds, clock_.seconds() - stall.began_s})
              .row;
      const std::vector<int> members = bench_.layout->members(placed_task.task);
      if (placed_task.task.what.test == Test::collective) row.ranks = static_cast<int>(members.size());
      if (members.front() == rank) {
        for (const double seconds : team.samples_s)
          row.samples_us.push_back(static_cast<float>(seconds * 1e6 / steps_in(placed_task.task.what)));
      }
      row.enqueue_us = median(team.enqueues_s) * 1e6;
      clocks_.annotate(row);
      team.attempt([&] { team.payloads[i].check_strays(); });
      if (i < team.payloads.size()) row.wrong_bytes = team.payloads[i].wrong_bytes();
      team.attempt([&] { team.payloads[i].require_in_place(); });
      team.attempt([&] { team.transfer->annotate(team.payloads[i].leg(), row); });
      // Where another member failed, the task is not ok here either, but only that member knows why.
      row.status =
          row.wrong_bytes > 0 ? Status::corrupt : std::max(team.status, team.stopped ? Status::skipped : Status::ok);
      row.reason = team.reason;
      if (row.status == Status::corrupt || row.status == Status::error) row.fault_rank = rank;
    }
    if (!team.active()) team.stop();
  }

  Bench bench_;
  BarrierGroup barrier_group_;
  Pacer pacer_;
  ClockWatch clocks_;
  Stopwatch clock_;
  std::list<Team> teams_;
  bool in_place_ = false;
  bool by_library_ = false;
  bool kept_ = false;  ///< The last burst.
  Stopwatch since_spent_;
  RoundTime time_;
};

}  // namespace

std::vector<Outcome> run_order(const Order& order, const Bench& bench) {
  auto runner = std::make_unique<RoundRunner>(order, bench);
  try {
    return runner->run();
  } catch (const RankLost&) {
    // The job is ending with work in flight, and to end a transfer or free a buffer could wait for that work for ever.
    std::ignore = runner.release();
    throw;
  }
}

}  // namespace fabricvet::measure

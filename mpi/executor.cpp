#include "mpi/executor.hpp"

#include <iterator>
#include <utility>

#include "measure/placement.hpp"

namespace fabricvet::mpi {
namespace {

enum class Wish : std::uint8_t { measure, inspect, leave };

struct Command {
  Wish wish = Wish::measure;
  std::int32_t round = -1;
  Order order;

  static void fields(auto& self, auto&& visit) {
    visit("wish", self.wish, "");
    visit("round", self.round, "");
    Order::fields(self.order, visit);
  }
};

}  // namespace

std::vector<Measurement> RankExecutor::execute(const Round& round) {
  const std::vector<Order> orders = measure::deal(round, *bench_.layout, window_);
  job_->set_round(round.tasks.empty() ? -1 : round.tasks.front().round);
  for (int rank = 1; rank < job_->size(); ++rank) job_->send(rank, Command{Wish::measure, job_->round(), orders[rank]});
  std::vector<measure::Outcome> outcomes;
  for (auto& of_rank : job_->gather(measure::run_order(orders.front(), bench_))) {
    std::move(of_rank.begin(), of_rank.end(), std::back_inserter(outcomes));
  }
  for (Stall& stall : measure::stalls_in(round, outcomes)) {
    stall.at_s += clock_.seconds();
    stalls_.push_back(stall);
  }
  time_ = measure::time_of(outcomes);
  return measure::join(round, std::move(outcomes));
}

std::vector<Stall> RankExecutor::take_stalls() {
  std::vector<Stall> stalls = job_->take_delays();
  for (Stall& stall : std::exchange(stalls_, {})) {
    stall.at_s -= clock_.seconds();
    stalls.push_back(stall);
  }
  return stalls;
}

void RankExecutor::inspect(Inventory& inventory) {
  job_->broadcast(Command{Wish::inspect});
  gather_health(*job_, *bench_.telemetry, inventory);
}

void RankExecutor::dismiss() { job_->broadcast(Command{Wish::leave}); }

void gather_health(Job& job, Telemetry& telemetry, Inventory& inventory) {
  int rank = 0;
  for (const Health& health : job.gather(telemetry.health())) record_health(health, rank++, inventory);
}

void serve(Job& job, const measure::Bench& bench) {
  while (true) {
    const auto command = job.receive<Command>(0);
    if (command.wish == Wish::leave) return;
    if (command.wish == Wish::inspect) {
      job.gather(bench.telemetry->health());
    } else {
      job.set_round(command.round);
      job.gather(measure::run_order(command.order, bench));
    }
  }
}

}  // namespace fabricvet::mpi

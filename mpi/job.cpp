#include "mpi/job.hpp"

#include <fmt/format.h>
#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <cstdlib>
#include <iostream>
#include <limits>
#include <map>
#include <numeric>
#include <thread>
#include <utility>

#include "mpi/heartbeat.hpp"
#include "mpi/signals.hpp"
#include "mpi/watchdog.hpp"

namespace fabricvet::mpi {
namespace {

constexpr double kNoLimit = std::numeric_limits<double>::infinity();

using Tally = std::map<std::int32_t, Ballot>;

void count_in(Tally& tally, const std::vector<Ballot>& ballots) {
  for (const Ballot& ballot : ballots) {
    Ballot& merged = tally.try_emplace(ballot.key, Ballot{ballot.key}).first->second;
    merged.values.resize(std::max(merged.values.size(), ballot.values.size()), -kNoLimit);
    for (std::size_t i = 0; i < ballot.values.size(); ++i)
      merged.values[i] = std::max(merged.values[i], ballot.values[i]);
    merged.note += ballot.note;
  }
}

std::vector<Ballot> answers(const Tally& tally, std::vector<Ballot> questions) {
  for (Ballot& ballot : questions) ballot = tally.at(ballot.key);
  return questions;
}

int world_query(int (*query)(MPI_Comm, int*)) {
  int value = 0;
  FABRICVET_MPI(query(MPI_COMM_WORLD, &value));
  return value;
}

}  // namespace

struct Job::State {
  State(double timeout, bool watch_outages) : timeout_s(timeout), silence_s(std::max(2 * timeout, 5.0)) {
    // Longer than any rank waits for another, so that those who can name this rank come first.
    watchdog.arm(std::max(3 * silence_s, 30.0), [this] { end_stuck(); });
    // Asking for MPI_THREAD_MULTIPLE would disqualify a single-threaded UCX.
    int provided = 0;
    FABRICVET_MPI(MPI_Init_thread(nullptr, nullptr, MPI_THREAD_SERIALIZED, &provided));
    FABRICVET_MPI(MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN));
    catch_stop_signals();
    rank = world_query(MPI_Comm_rank);
    size = world_query(MPI_Comm_size);
    const double period_s = watch_outages ? std::max(0.25, size / 2000.0) : silence_s;
    heartbeat.emplace(mailbox, rank, size, HeartbeatTimes{silence_s, std::min(period_s, silence_s / 8)});
    const std::scoped_lock lock(announcing);
    may_announce = provided >= MPI_THREAD_SERIALIZED;
  }

  /// On the watchdog's thread, as is `end_stuck`.
  void announce_any_signal() {
    const std::scoped_lock lock(announcing);
    if (!may_announce || caught_signal() == 0) return;
    may_announce = false;
    try {
      heartbeat->announce_signal();
    } catch (const std::runtime_error& error) {
      std::cerr << fmt::format("Warning: rank {} cannot pass on a signal: {}\n", rank.load(), error.what());
    }
  }

  [[noreturn]] void end_stuck() const {
    std::array<char, 256> host{};
    gethostname(host.data(), host.size() - 1);
    const std::string who = rank < 0 ? "a rank" : fmt::format("rank {}", rank.load());
    const std::string when = rank < 0    ? "MPI_Init"
                             : round < 0 ? "a call during set-up"
                                         : fmt::format("a call in round {}", round.load());
    std::cerr << fmt::format("fabricvet: {} on {} is stuck in {}. The job ends.\n", who, host.data(), when);
    constexpr int kIncomplete = 4;
    std::_Exit(kIncomplete);
  }

  void beat() {
    watchdog.feed();
    heartbeat->beat();
    if (on_signal && heartbeat->signalled()) std::exchange(on_signal, nullptr)();
  }

  bool poll(const std::function<bool()>& done, Polling polling, double limit_s) {
    const measure::Stopwatch waited;
    for (beat(); !done(); beat()) {
      const double seconds = waited.seconds();
      if (std::min(seconds, since_renewal.seconds()) > limit_s) return done();
      // A nap is a small share of the wait so far, so that ranks still leave a barrier together.
      if (polling == Polling::spin || seconds < 0.001) {
        sched_yield();
      } else {
        std::this_thread::sleep_for(std::chrono::duration<double>(std::min(seconds / 50, 0.002)));
      }
    }
    return true;
  }

  std::string receive(int from, Channel channel) {
    std::optional<std::string> bytes;
    poll([&] { return (bytes = mailbox.take(from, channel)).has_value(); }, Polling::doze, kNoLimit);
    return std::move(bytes).value();
  }

  std::atomic<int> rank = -1;
  std::atomic<int> round = -1;
  int size = 0;
  double timeout_s;
  double silence_s;
  Mailbox mailbox;
  std::optional<Heartbeat> heartbeat;
  std::function<void()> on_signal;
  measure::Stopwatch since_renewal;
  bool has_left = false;
  std::mutex announcing;
  bool may_announce = false;
  int leader = 0;                                        ///< The lowest rank of this node.
  std::vector<int> followers;                            ///< At a leader: the node's other ranks.
  std::vector<int> other_leaders;                        ///< At rank 0.
  Watchdog watchdog{[this] { announce_any_signal(); }};  ///< Last: its thread uses the rest.
};

void Job::prepare_to_run_alone() {
  setenv("OMPI_MCA_ess_singleton_isolated", "1", 0);  // NOLINT(concurrency-mt-unsafe)
  // Other transports take 0.2 s to find that there is nobody to reach. PMIx tells of a launcher that is not known here.
  if (std::getenv("PMIX_RANK") == nullptr) {  // NOLINT(concurrency-mt-unsafe)
    setenv("OMPI_MCA_pml", "ob1", 0);         // NOLINT(concurrency-mt-unsafe)
    setenv("OMPI_MCA_btl", "self", 0);        // NOLINT(concurrency-mt-unsafe)
  }
  // With this set in a Slurm step, such as the shell of `srun --pty`, Open MPI 4 aborts unless the step offers PMIx.
  unsetenv("SLURM_NODELIST");  // NOLINT(concurrency-mt-unsafe)
}

Job::Job(double timeout_s, bool watch_outages) : state_(std::make_unique<State>(timeout_s, watch_outages)) {}

Job::~Job() = default;

int Job::rank() const { return state_->rank; }

int Job::size() const { return state_->size; }

std::string Job::library_version() {
  std::array<char, MPI_MAX_LIBRARY_VERSION_STRING + 1> text{};
  int length = 0;
  FABRICVET_MPI(MPI_Get_library_version(text.data(), &length));
  std::string version(text.data());
  std::replace(version.begin(), version.end(), '\t', ' ');
  return version.substr(0, version.find_first_of(",\n"));
}

void Job::set_layout(const Layout& layout) {
  const auto leader_of = [&](int node) {
    return *std::min_element(layout.on_node(node).begin(), layout.on_node(node).end());
  };
  const int own_node = layout.node_of(rank());
  state_->leader = leader_of(own_node);
  state_->followers.clear();
  state_->other_leaders.clear();
  if (state_->leader != rank()) return;
  state_->followers = layout.on_node(own_node);
  std::erase(state_->followers, rank());
  for (int node = 0; rank() == 0 && node < layout.nodes(); ++node) {
    if (node != own_node) state_->other_leaders.push_back(leader_of(node));
  }
}

std::vector<Ballot> Job::agree(BarrierGroup barrier_group, std::vector<Ballot> ballots) {
  State& state = *state_;
  // Other nodes come first, as their answers have further to go.
  std::vector<int> children = barrier_group == BarrierGroup::job ? state.other_leaders : std::vector<int>{};
  children.insert(children.end(), state.followers.begin(), state.followers.end());
  Tally tally;
  count_in(tally, ballots);
  std::vector<std::vector<Ballot>> questions;
  for (const int child : children) {
    count_in(tally, questions.emplace_back(decode<std::vector<Ballot>>(state.receive(child, Channel::ballot))));
  }
  const int parent = rank() != state.leader || barrier_group == BarrierGroup::node ? state.leader : 0;
  if (parent != rank()) {
    std::vector<Ballot> merged;
    for (const auto& entry : tally) merged.push_back(entry.second);
    state.mailbox.send(parent, Channel::ballot, encode(merged));
    tally.clear();
    count_in(tally, decode<std::vector<Ballot>>(state.receive(parent, Channel::ballot)));
  }
  for (std::size_t i = 0; i < children.size(); ++i) {
    state.mailbox.send(children[i], Channel::ballot, encode(answers(tally, std::move(questions[i]))));
  }
  return answers(tally, std::move(ballots));
}

bool Job::wait_until(const std::function<bool()>& done, Polling polling) {
  return state_->poll(done, polling, state_->timeout_s);
}

void Job::renew_wait() { state_->since_renewal.lap(); }

double Job::timeout_s() const { return state_->timeout_s; }

std::vector<int> Job::others() const {
  std::vector<int> ranks(size() - 1);
  std::iota(ranks.begin(), ranks.end(), 1);
  return ranks;
}

void Job::send_bytes(const std::vector<int>& to, std::string bytes) {
  const auto shared = std::make_shared<const std::string>(std::move(bytes));
  for (const int each : to) state_->mailbox.send(each, Channel::letter, shared);
}

std::string Job::receive_bytes(int from) { return state_->receive(from, Channel::letter); }

void Job::set_round(int round) { state_->round = round; }

int Job::round() const { return state_->round; }

bool Job::stop_requested() {
  state_->beat();
  return state_->heartbeat->signalled();
}

void Job::on_first_signal(std::function<void()> action) { state_->on_signal = std::move(action); }

std::vector<Stall> Job::take_delays() { return state_->heartbeat->take_delays(); }

void Job::leave() {
  State& state = *state_;
  if (std::exchange(state.has_left, true)) return;
  {
    const std::scoped_lock lock(state.announcing);
    state.may_announce = false;
  }
  state.heartbeat->close();
  state.poll([&] { return state.heartbeat->all_closed(); }, Polling::doze, kNoLimit);
  wait_until([&] { return state.mailbox.flushed(); }, Polling::doze);
  state.watchdog.arm(kNoLimit, {});
}

void Job::finish(int exit_code) {
  leave();
  // Only rank 0 keeps watch: the others may wait here for as long as it prints. Its exit makes the launcher end them.
  if (rank() == 0) state_->watchdog.arm(std::max(state_->silence_s, 15.0), [exit_code] { std::_Exit(exit_code); });
  FABRICVET_MPI(MPI_Finalize());
  state_->watchdog.arm(15, [exit_code] { std::_Exit(exit_code); });
}

void Job::abort_after_loss(int exit_code) {
  try {
    state_->heartbeat->announce_end();
  } catch (const std::runtime_error& error) {
    std::cerr << fmt::format("Warning: rank {} cannot announce the end: {}\n", rank(), error.what());
  }
  abort(exit_code);
}

void Job::abort(int exit_code) {
  const auto lock = lock_library();
  MPI_Abort(MPI_COMM_WORLD, exit_code);
  std::_Exit(exit_code);
}

}  // namespace fabricvet::mpi

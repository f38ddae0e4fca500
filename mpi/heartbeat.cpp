#include "mpi/heartbeat.hpp"

#include <algorithm>
#include <chrono>
#include <csignal>
#include <cstdlib>
#include <thread>
#include <tuple>
#include <utility>

#include "model/units.hpp"
#include "mpi/signals.hpp"
#include "mpi/wire.hpp"
#include "ports/comm.hpp"

namespace fabricvet::mpi {
namespace {

constexpr double kListenSeconds = 0.02;
constexpr double kPauseSeconds = 0.25;
// mpirun allows one second between its SIGTERM and its SIGKILL, and the results must be saved in it too.
constexpr double kRollCallSeconds = 0.45;

}  // namespace

struct Heartbeat::Message {
  Word word = Word::alive;
  double sent_at_s = 0;

  static void fields(auto& self, auto&& visit) {
    visit("word", self.word, "");
    visit("sent_at_s", self.sent_at_s, "s");
  }
};

Heartbeat::Heartbeat(Mailbox& mailbox, int rank, int size, const HeartbeatTimes& times)
    : mailbox_(&mailbox), rank_(rank), size_(size), times_(times), lags_(times.period_s, times.silence_s) {
  if (rank != 0) partners_[0];
  for (int partner = 1; rank == 0 && partner < size; ++partner) partners_[partner];
}

void Heartbeat::send_to_partners(Word word) {
  const auto bytes = std::make_shared<const std::string>(encode(Message{word, clock_.seconds()}));
  if (rank_ != 0) mailbox_->send(0, Channel::heartbeat, bytes);
  for (int partner = 1; rank_ == 0 && partner < size_; ++partner) mailbox_->send(partner, Channel::heartbeat, bytes);
}

void Heartbeat::beat() {
  const double now_s = clock_.seconds();
  const double deaf_s = now_s - listened_at_s_;
  if (deaf_s < kListenSeconds) return;
  listened_at_s_ = now_s;
  if (!closed_ && now_s - sent_at_s_ >= (rank_ == 0 ? times_.silence_s / 8 : times_.period_s)) {
    sent_at_s_ = now_s;
    send_to_partners(Word::alive);
  }
  // While this rank was not listening, nobody else was silent: after a long call, or a suspension of the whole job.
  if (deaf_s > 1) {
    for (auto& entry : partners_) entry.second.heard_at_s += deaf_s;
  }
  if (deaf_s > kPauseSeconds) lags_.note_pause(now_s - deaf_s, now_s);
  listen();
  check_silence();
  check_roll_call();
}

void Heartbeat::listen() {
  while (const auto received = mailbox_->take_any(Channel::heartbeat)) {
    const auto message = decode<Message>(received->second);
    const auto partner = partners_.find(received->first);
    if (partner == partners_.end()) continue;
    partner->second.heard_at_s = clock_.seconds();
    if (message.word == Word::signalled) partner->second.signalled = others_signalled_ = true;
    if (message.word == Word::alive && rank_ == 0)
      lags_.note_heartbeat(partner->first, message.sent_at_s, clock_.seconds());
    if (message.word == Word::roll_call && !closed_) {
      mailbox_->send(partner->first, Channel::heartbeat, encode(Message{Word::alive, clock_.seconds()}));
    }
    if (message.word == Word::ending) {
      constexpr int kFailed = 3;
      std::this_thread::sleep_for(std::chrono::duration<double>(times_.silence_s));
      std::_Exit(kFailed);
    }
    if (message.word == Word::last) partners_.erase(partner);
  }
}

void Heartbeat::check_silence() const {
  const double limit_s = times_.silence_s * (rank_ == 0 ? 1 : rank_ == size_ - 1 ? 1.5 : 2.5);
  const double now_s = clock_.seconds();
  const auto overdue = [&](const auto& entry) { return now_s - entry.second.heard_at_s > limit_s; };
  if (std::none_of(partners_.begin(), partners_.end(), overdue)) return;
  // Ranks that fell silent together sent their last heartbeats up to a period apart.
  std::vector<int> silent;
  for (const auto& [rank, partner] : partners_) {
    if (now_s - partner.heard_at_s > 0.7 * limit_s) silent.push_back(rank);
  }
  throw RankLost(silent, "gave no sign of life for " + format_seconds(limit_s));
}

/// A launcher answers the death of one rank with SIGTERM to the rest, and kills them soon after.
void Heartbeat::check_roll_call() {
  if (caught_signal() != SIGTERM || closed_ || (rank_ != 0 && rank_ != size_ - 1)) return;
  if (!roll_called_at_s_) {
    roll_called_at_s_ = clock_.seconds();
    send_to_partners(Word::roll_call);
  }
  // A signal to rank 0 alone is someone's wish to stop, and the others may take their time.
  const bool from_launcher = rank_ != 0 || size_ == 2 || others_signalled_;
  if (!from_launcher || clock_.seconds() - *roll_called_at_s_ < kRollCallSeconds + 1e-4 * size_) return;
  std::vector<int> absent;
  for (const auto& [rank, partner] : partners_) {
    if (!partner.signalled && partner.heard_at_s < *roll_called_at_s_) absent.push_back(rank);
  }
  if (!absent.empty()) throw RankLost(absent, "was gone when the launcher ended the job");
}

void Heartbeat::announce_signal() const {
  if (size_ == 1) return;
  // Not through the mailbox, which belongs to the main thread. The bytes must outlive a send that never completes.
  auto bytes = std::make_unique<const std::string>(encode(Message{Word::signalled}));
  Request request;
  FABRICVET_MPI(MPI_Isend(bytes->data(), static_cast<int>(bytes->size()), MPI_BYTE, rank_ == 0 ? size_ - 1 : 0,
                          static_cast<int>(Channel::heartbeat), MPI_COMM_WORLD, request.start()));
  for (const measure::Stopwatch waited; !request.done(); std::this_thread::yield()) {
    if (waited.seconds() < kRollCallSeconds) continue;
    std::ignore = bytes.release();
    return;
  }
}

void Heartbeat::announce_end() {
  // Only these two would report anything.
  mailbox_->send(rank_ == 0 ? size_ - 1 : 0, Channel::heartbeat, encode(Message{Word::ending}));
  for (const measure::Stopwatch waited; !mailbox_->flushed() && waited.seconds() < 0.1;) std::this_thread::yield();
}

bool Heartbeat::signalled() const { return caught_signal() != 0 || others_signalled_; }

std::vector<Stall> Heartbeat::take_delays() { return lags_.take(clock_.seconds()); }

void Heartbeat::close() {
  if (!std::exchange(closed_, true)) send_to_partners(Word::last);
}

}  // namespace fabricvet::mpi

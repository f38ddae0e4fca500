#include "mpi/pulse.hpp"

#include <fmt/format.h>

#include "model/units.hpp"
#include "ports/comm.hpp"

namespace fabricvet::mpi {
namespace {

constexpr double kListenSeconds = 0.02;
constexpr const char* kAlive = "+";
constexpr const char* kLast = ".";

void to_partners(int rank, int size, auto&& act) {
  if (rank != 0) act(0);
  for (int partner = 1; rank == 0 && partner < size; ++partner) act(partner);
}

}  // namespace

Pulse::Pulse(Mailbox& mailbox, int rank, int size, double timeout_s)
    : mailbox_(&mailbox), rank_(rank), size_(size), timeout_s_(timeout_s) {
  to_partners(rank_, size_, [&](int partner) { heard_at_[partner] = 0; });
}

void Pulse::beat() {
  const double now = clock_.seconds();
  if (now - listened_at_ < kListenSeconds) return;
  listened_at_ = now;
  if (!closed_ && now - sent_at_ >= timeout_s_ / 4) {
    sent_at_ = now;
    to_partners(rank_, size_, [&](int partner) { mailbox_->send(partner, Channel::pulse, kAlive); });
  }
  listen();
  for (const auto& [partner, heard_at] : heard_at_) {
    if (now - heard_at > 2 * timeout_s_) {
      throw RankLost(partner, fmt::format("gave no sign of life for {}", format_seconds(now - heard_at)));
    }
  }
}

void Pulse::listen() {
  while (const auto message = mailbox_->take_any(Channel::pulse)) {
    if (message->second == kLast) {
      heard_at_.erase(message->first);
    } else {
      heard_at_[message->first] = clock_.seconds();
    }
  }
}

void Pulse::close() {
  closed_ = true;
  to_partners(rank_, size_, [&](int partner) { mailbox_->send(partner, Channel::pulse, kLast); });
}

}  // namespace fabricvet::mpi

#include "mpi/mailbox.hpp"

#include <limits>
#include <stdexcept>

namespace fabricvet::mpi {

void Mailbox::send(int to, Channel channel, std::shared_ptr<const std::string> bytes) {
  // Messages hold one rank's share of one round, or a few bytes for each rank, so they stay far below MPI's limit.
  if (bytes->size() > std::numeric_limits<int>::max()) throw std::length_error("a control message exceeds 2 GiB");
  while (!outgoing_.empty() && outgoing_.front().request.done()) outgoing_.pop_front();
  Outgoing& message = outgoing_.emplace_back(Outgoing{std::move(bytes), {}});
  FABRICVET_MPI(MPI_Isend(message.bytes->data(), static_cast<int>(message.bytes->size()), MPI_BYTE, to,
                          static_cast<int>(channel), MPI_COMM_WORLD, message.request.start()));
}

Mailbox::Queues& Mailbox::collect(Channel channel) {
  Queues& queues = incoming_[channel];
  while (true) {
    int found = 0;
    MPI_Message handle = MPI_MESSAGE_NULL;
    MPI_Status status;
    FABRICVET_MPI(MPI_Improbe(MPI_ANY_SOURCE, static_cast<int>(channel), MPI_COMM_WORLD, &found, &handle, &status));
    if (found == 0) return queues;
    int length = 0;
    FABRICVET_MPI(MPI_Get_count(&status, MPI_BYTE, &length));
    Incoming& message = queues[status.MPI_SOURCE].emplace_back();
    message.bytes.resize(length);
    FABRICVET_MPI(MPI_Imrecv(message.bytes.data(), length, MPI_BYTE, &handle, message.request.start()));
  }
}

std::optional<std::string> Mailbox::pop(Queues& queues, Queues::iterator queue) {
  if (queue == queues.end() || !queue->second.front().request.done()) return std::nullopt;
  std::string bytes = std::move(queue->second.front().bytes);
  queue->second.pop_front();
  if (queue->second.empty()) queues.erase(queue);
  return bytes;
}

std::optional<std::string> Mailbox::take(int from, Channel channel) {
  Queues& queues = collect(channel);
  return pop(queues, queues.find(from));
}

std::optional<std::pair<int, std::string>> Mailbox::take_any(Channel channel) {
  Queues& queues = collect(channel);
  for (auto queue = queues.begin(); queue != queues.end(); ++queue) {
    const int from = queue->first;
    if (auto bytes = pop(queues, queue)) return std::pair(from, std::move(*bytes));
  }
  return std::nullopt;
}

bool Mailbox::flushed() {
  outgoing_.remove_if([](Outgoing& message) { return message.request.done(); });
  return outgoing_.empty();
}

}  // namespace fabricvet::mpi

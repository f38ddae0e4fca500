#pragma once

#include <deque>
#include <list>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <utility>

#include "mpi/library.hpp"

namespace fabricvet::mpi {

/// The MPI tags of control messages. Tags from `transfers` on belong to measured transfers.
enum class Channel : int { letter, ballot, heartbeat, transfers };

/// Control messages on MPI_COMM_WORLD. Nothing here blocks. Messages from one rank on one channel keep their order.
class Mailbox {
 public:
  void send(int to, Channel channel, std::shared_ptr<const std::string> bytes);
  void send(int to, Channel channel, std::string bytes) {
    send(to, channel, std::make_shared<const std::string>(std::move(bytes)));
  }

  /// The next message from that rank, if all of it has arrived.
  std::optional<std::string> take(int from, Channel channel);

  /// Some message that has arrived, with its sender.
  std::optional<std::pair<int, std::string>> take_any(Channel channel);

  /// Whether everything sent has left.
  bool flushed();

 private:
  struct Outgoing {
    std::shared_ptr<const std::string> bytes;
    Request request;
  };
  struct Incoming {
    std::string bytes;
    Request request;
  };
  using Queues = std::map<int, std::deque<Incoming>>;  // A deque never moves the buffers that MPI is filling.

  Queues& collect(Channel channel);
  static std::optional<std::string> pop(Queues& queues, Queues::iterator queue);

  std::list<Outgoing> outgoing_;
  std::map<Channel, Queues> incoming_;
};

}  // namespace fabricvet::mpi

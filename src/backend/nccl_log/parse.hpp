// The INFO lines of NCCL 2.18 to 2.30 that matter here. Each parser takes a message, without the line's prefix.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace fabricvet::nccl_log {

/// One channel's connection between two NCCL ranks. Both ends log a network connection; only the sender logs the
/// others.
struct Connection {
  int channel = 0;
  int index = -1;  ///< 0 serves collectives and 1 send/recv. Shared-memory lines do not tell.
  int from = -1;   ///< Both are -1 for a connection to an in-network reduction.
  int to = -1;
  std::string transport;
  std::string network;  ///< "IB", "Socket" or a plugin's name; empty inside a node.
  int device = -1;      ///< The network's own number for the NIC.
};

struct Device {
  std::string network;
  int number = 0;
  std::string name;  ///< Merged ports are joined by '+'.
};

/// The algorithm of a collective on symmetric buffers. Its protocol is then the name of its kernel.
inline constexpr const char* kSymmetric = "SYMMETRIC";

struct Tuning {
  std::string algorithm;
  std::string protocol;
  int channels = -1;
};

/// What follows "NCCL INFO "; empty for any other line.
std::string_view info_message(std::string_view line);

std::optional<Connection> parse_link(std::string_view message);
std::vector<Device> parse_devices(std::string_view message);
std::optional<Tuning> parse_tuning(std::string_view message);
/// The size of the communicator that is being initialized.
std::optional<int> parse_ranks(std::string_view message);

}  // namespace fabricvet::nccl_log

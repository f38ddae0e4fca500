#pragma once

// The queues that NCCL would use, so that a test takes the path that jobs take.

#include <array>
#include <cstdint>
#include <functional>
#include <string>

namespace fabricvet::verbs {

using GidBytes = std::array<std::uint8_t, 16>;

struct Settings {
  std::string library;  ///< Empty for the system's.
  int gid_index = -1;   ///< -1 to choose one.
  int routable_gid_index = 1;
  int roce_version = 2;
  bool ipv6 = false;
  GidBytes range{};  ///< The addresses to choose from: those that begin with `range_bits` of this.
  int range_bits = 0;
  int traffic_class = 0;
  int service_level = 0;
  int pkey_index = 0;
  int queue_pairs = 1;
  bool relaxed_ordering = true;
};

/// `value_of` gives one of NCCL's variables, or nothing. As in NCCL, a value that cannot be read leaves the default.
Settings read_settings(const std::function<std::string(const char*)>& value_of);

/// An entry of a port's GID table.
struct Gid {
  GidBytes bytes{};
  int roce_version = 0;  ///< 0 on InfiniBand.

  [[nodiscard]] bool is_set() const;
  /// InfiniBand's subnet, and the LID by which routers know the port; 0 if they do not.
  [[nodiscard]] int subnet() const { return bytes[6] << 8U | bytes[7]; }
  [[nodiscard]] int routable_lid() const { return bytes[4] << 8U | bytes[5]; }
};

/// The index of the entry to use, among `entries`.
int choose_gid(const Settings& settings, bool roce, int entries, const std::function<Gid(int)>& entry_at);

/// A lost packet is sent again so many times. Soft-RoCE takes the usual 7 for no limit.
inline constexpr int kRetries = 6;

/// The exponent of the wait for an acknowledgement, at which a dead link gives up well within the timeout.
int ack_timeout_for(double timeout_s);

/// Into how many pieces each queue pair's share of an operation is cut. Each is acknowledged by itself, which shows
/// progress on a slow link, and lets a lossy one resend without waiting for its timeout. `operation_s` is the time
/// that the last operation took, or 0.
std::uint64_t pieces_for(std::uint64_t bytes, std::uint64_t queue_pairs, std::uint64_t longest_message,
                         double operation_s);

/// How long a dead link may take to give up. A NIC may wait twice as long as it is asked to.
double seconds_to_give_up(int ack_timeout);

}  // namespace fabricvet::verbs

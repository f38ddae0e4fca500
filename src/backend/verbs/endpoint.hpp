#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "verbs/port.hpp"

namespace fabricvet::verbs {

/// The work requests that each queue pair keeps under way, as in perftest.
inline constexpr std::uint64_t kQueueDepth = 128;

/// One end of a transfer: its memory, and reliable connections to the other end.
class Endpoint {
 public:
  Endpoint(const Port& port, Region region, const Task& task, bool source);

  /// What the other end needs to know. `connect` takes those of both ends, joined in any order.
  [[nodiscard]] std::string invitation() const;
  void connect(const std::string& invitations, int ack_timeout);

  /// Moves a stretch between the two ends' memories.
  void post(int queue_pair, ibv_wr_opcode opcode, std::uint64_t offset, std::uint64_t bytes);
  /// Makes room on the first queue pair for one write with immediate data.
  void post_receive();

  /// What has completed since the last call, with its queue pair as `wr_id`. Throws at a failure, in plain words.
  std::span<const ibv_wc> completions();

  [[nodiscard]] const Port& port() const { return *port_; }
  [[nodiscard]] const Region& region() const { return region_; }
  [[nodiscard]] int queue_pairs() const { return static_cast<int>(queue_pairs_.size()); }

 private:
  /// The numbers of the end's queue pairs follow it. All ranks run the same program, so it travels as it lies in
  /// memory.
  struct Address {
    Gid gid;
    std::uint32_t source;
    std::uint64_t memory;
    std::uint32_t key;
    std::uint32_t queue_pairs;
    std::uint32_t lid;
    ibv_mtu mtu;
    std::int32_t reads_served;
    std::uint32_t roce;
  };

  [[nodiscard]] ibv_ah_attr path_to(int flow_label) const;
  void connect_pair(ibv_qp* own, std::uint32_t other, int flow_label, int ack_timeout) const;

  const Port* port_;
  Region region_;
  bool source_;
  int flow_label_;
  std::uint32_t most_inline_ = 0;
  Address other_{};
  Owned<ibv_cq> queue_;
  std::vector<Owned<ibv_qp>> queue_pairs_;  ///< Last, so that the NIC has stopped before the rest ends.
  std::array<ibv_wc, 16> completed_{};
};

}  // namespace fabricvet::verbs

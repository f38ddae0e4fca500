#pragma once

// A libibverbs whose ports fake0 and fake1 copy inside the process. It refuses what a NIC would: a stretch outside its
// region, a queue that is too full, and a peer that is not connected to the sender.

#include <infiniband/verbs.h>

#include <cstdint>
#include <vector>

namespace fake_verbs {

struct Controls {
  std::uint8_t link_layer = IBV_LINK_LAYER_INFINIBAND;
  ibv_transport_type transport = IBV_TRANSPORT_IB;
  std::vector<ibv_mtu> mtus{IBV_MTU_4096, IBV_MTU_4096};  ///< By port, as is the next.
  std::vector<std::uint8_t> subnets{0, 0};
  std::uint32_t longest_message = 1U << 30U;
  int registration_error = 0;
  bool has_dma_buf = true;
  ibv_wc_status status = IBV_WC_SUCCESS;  ///< Of every request.
  bool damages = false;                   ///< The last byte of every request.

  std::vector<ibv_qp_attr> connections;  ///< As each queue pair was made ready to send.
  std::vector<std::uint16_t> partitions;
  std::vector<std::uint64_t> bytes_sent;  ///< By queue pair, in the order in which they were made.
  int objects = 0;                        ///< Made and not yet destroyed.
};

Controls& controls();

}  // namespace fake_verbs

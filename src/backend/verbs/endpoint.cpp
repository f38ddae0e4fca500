#include "verbs/endpoint.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <utility>

#include "measure/stopwatch.hpp"

namespace fabricvet::verbs {
namespace {

// A write this small travels in its work request, which spares the NIC a read over PCIe. Every NIC has room for it.
constexpr std::uint32_t kInlineBytes = 16;

std::uint8_t byte_of(int value) { return static_cast<std::uint8_t>(std::clamp(value, 0, 255)); }

}  // namespace

Endpoint::Endpoint(const Port& port, Region region, const Task& task, bool source)
    : port_(&port),
      region_(std::move(region)),
      source_(source),
      flow_label_(std::max(1, task.flow_label)),
      // The CPU copies inline data, so that cannot lie in a GPU.
      most_inline_(task.what.memory == Memory::device ? 0 : kInlineBytes),
      queue_(nullptr, port.api().destroy_cq) {
  const Api& api = port.api();
  const int count = std::max(1, task.what.queue_pairs);
  queue_.reset(api.create_cq(port.domain()->context, static_cast<int>((count + 1) * kQueueDepth), nullptr, nullptr, 0));
  port.require(queue_ ? 0 : errno, "make a completion queue");
  for (int i = 0; i < count; ++i) {
    ibv_qp_init_attr wanted{.send_cq = queue_.get(),
                            .recv_cq = queue_.get(),
                            .cap = {kQueueDepth, kQueueDepth, 1, 1, most_inline_},
                            .qp_type = IBV_QPT_RC,
                            .sq_sig_all = 1};
    ibv_qp* made = queue_pairs_.emplace_back(api.create_qp(port.domain(), &wanted), api.destroy_qp).get();
    port.require(made != nullptr ? 0 : errno, "make a reliable connection");
    ibv_qp_attr state{.qp_state = IBV_QPS_INIT,
                      .qp_access_flags = IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_READ,
                      .pkey_index = static_cast<std::uint16_t>(port.settings().pkey_index),
                      .port_num = port.number()};
    port.require(api.modify_qp(made, &state, IBV_QP_STATE | IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_ACCESS_FLAGS),
                 "join the partition that NCCL_IB_PKEY names");
  }
}

std::string Endpoint::invitation() const {
  static_assert(std::has_unique_object_representations_v<Address>, "padding would travel uninitialised");
  const Address address{.gid = port_->gid(),
                        .source = source_ ? 1U : 0U,
                        .memory = reinterpret_cast<std::uintptr_t>(region_.data),
                        .key = region_.handle->rkey,
                        .queue_pairs = static_cast<std::uint32_t>(queue_pairs_.size()),
                        .lid = port_->state().lid,
                        .mtu = port_->state().active_mtu,
                        .reads_served = port_->device().max_qp_rd_atom,
                        .roce = port_->is_roce() ? 1U : 0U};
  std::string bytes(reinterpret_cast<const char*>(&address), sizeof address);
  for (const Owned<ibv_qp>& each : queue_pairs_)
    bytes.append(reinterpret_cast<const char*>(&each->qp_num), sizeof each->qp_num);
  return bytes;
}

void Endpoint::connect(const std::string& invitations, int ack_timeout) {
  std::size_t at = 0;
  const auto take = [&](auto& value) { at += invitations.copy(reinterpret_cast<char*>(&value), sizeof value, at); };
  take(other_);
  if ((other_.source != 0) == source_) {
    at += other_.queue_pairs * sizeof(std::uint32_t);
    take(other_);
  }
  if ((other_.roce != 0) != port_->is_roce()) throw Unsupported("one port is on InfiniBand, and the other on Ethernet");
  for (int i = 0; i < queue_pairs(); ++i) {
    std::uint32_t number = 0;
    take(number);
    connect_pair(queue_pairs_[i].get(), number, 1 + (flow_label_ - 1 + i) % kFlowLabels, ack_timeout);
  }
}

ibv_ah_attr Endpoint::path_to(int flow_label) const {
  const Address& other = other_;
  const Settings& settings = port_->settings();
  ibv_ah_attr path{.dlid = static_cast<std::uint16_t>(other.lid),
                   .sl = byte_of(settings.service_level),
                   .port_num = port_->number()};
  const bool routed = !port_->is_roce() && other.gid.subnet() != port_->gid().subnet();
  if (routed && other.gid.routable_lid() != 0) path.dlid = static_cast<std::uint16_t>(other.gid.routable_lid());
  if (!port_->is_roce() && !routed && (port_->state().flags & IBV_QPF_GRH_REQUIRED) == 0) return path;
  path.is_global = 1;
  path.grh = {.sgid_index = byte_of(port_->gid_index()), .hop_limit = 255};
  std::memcpy(&path.grh.dgid, other.gid.bytes.data(), sizeof path.grh.dgid);
  if (port_->is_roce()) {
    path.grh.flow_label = flow_label;
    path.grh.traffic_class = byte_of(settings.traffic_class);
  }
  return path;
}

void Endpoint::connect_pair(ibv_qp* own, std::uint32_t other, int flow_label, int ack_timeout) const {
  constexpr int kReadyAgainIn640Us = 12;
  constexpr int kWithoutLimit = 7;
  ibv_qp_attr state{.qp_state = IBV_QPS_RTR,
                    .path_mtu = std::min(port_->state().active_mtu, other_.mtu),
                    .dest_qp_num = other,
                    .ah_attr = path_to(flow_label),
                    .max_rd_atomic = byte_of(std::min(port_->device().max_qp_init_rd_atom, other_.reads_served)),
                    .max_dest_rd_atomic = byte_of(port_->device().max_qp_rd_atom),
                    .min_rnr_timer = kReadyAgainIn640Us,
                    .timeout = byte_of(ack_timeout),
                    .retry_cnt = kRetries,
                    .rnr_retry = kWithoutLimit};
  const auto modify = port_->api().modify_qp;
  // On RoCE this resolves the neighbour, which in a busy fabric may not answer the first time. The wait blocks, and a
  // rank may have several transfers to connect.
  const measure::Stopwatch waited;
  int error = ETIMEDOUT;
  while (error == ETIMEDOUT && waited.seconds() < seconds_to_give_up(ack_timeout) / 4) {
    error = modify(own, &state,
                   IBV_QP_STATE | IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN |
                       IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER);
  }
  port_->require(error, "find a way to the other port's address");
  state.qp_state = IBV_QPS_RTS;
  port_->require(modify(own, &state,
                        IBV_QP_STATE | IBV_QP_SQ_PSN | IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY |
                            IBV_QP_MAX_QP_RD_ATOMIC),
                 "begin to send");
}

void Endpoint::post(int queue_pair, ibv_wr_opcode opcode, std::uint64_t offset, std::uint64_t bytes) {
  ibv_sge stretch{reinterpret_cast<std::uintptr_t>(region_.data + offset), static_cast<std::uint32_t>(bytes),
                  region_.handle->lkey};
  ibv_send_wr request{};
  request.wr_id = queue_pair;
  request.sg_list = &stretch;
  request.num_sge = bytes > 0 ? 1 : 0;  // To some NICs a length of 0 means 2 GiB.
  request.opcode = opcode;
  request.send_flags = opcode != IBV_WR_RDMA_READ && bytes <= most_inline_ ? IBV_SEND_INLINE : 0;
  request.wr.rdma = {other_.memory + offset, other_.key};  // NOLINT(cppcoreguidelines-pro-type-union-access)
  ibv_send_wr* refused = nullptr;
  port_->require(ibv_post_send(queue_pairs_[queue_pair].get(), &request, &refused), "take a transfer");
}

void Endpoint::post_receive() {
  ibv_recv_wr request{};
  ibv_recv_wr* refused = nullptr;
  port_->require(ibv_post_recv(queue_pairs_.front().get(), &request, &refused), "prepare to receive");
}

std::span<const ibv_wc> Endpoint::completions() {
  const int count = ibv_poll_cq(queue_.get(), static_cast<int>(completed_.size()), completed_.data());
  port_->require(count < 0 ? EIO : 0, "tell what it has completed");
  const std::span<const ibv_wc> done(completed_.data(), count);
  for (const ibv_wc& each : done) {
    if (each.status != IBV_WC_SUCCESS)
      throw std::runtime_error(fmt::format("at {}, {}", port_->name(), words_for_completion(each.status)));
  }
  return done;
}

}  // namespace fabricvet::verbs

#include "fake_verbs.hpp"

#include <array>
#include <cerrno>
#include <cstring>
#include <deque>
#include <map>
#include <string>

#undef ibv_query_port

// NOLINTBEGIN(performance-no-int-to-ptr,cppcoreguidelines-pro-type-union-access,cppcoreguidelines-owning-memory)
namespace fake_verbs {
namespace {

struct Pair : ibv_qp {
  ibv_qp_cap cap{};
  std::uint32_t peer = 0;
  std::uint32_t sends = 0;
  std::uint32_t receives = 0;
};

struct Queue : ibv_cq {
  std::deque<ibv_wc> done;
};

struct World {
  std::array<ibv_device, 2> devices{};
  std::map<std::uint32_t, Pair> pairs;
  std::map<std::uint32_t, ibv_mr> regions;
  std::uint32_t last_key = 0;
};

World& world() {
  static World one;
  return one;
}

std::size_t port_of(const ibv_context* context) { return context->device - world().devices.data(); }

bool holds(std::uint32_t key, std::uint64_t address, std::uint64_t bytes) {
  const auto region = world().regions.find(key);
  if (region == world().regions.end()) return false;
  const auto start = reinterpret_cast<std::uintptr_t>(region->second.addr);
  return address >= start && address + bytes <= start + region->second.length;
}

void complete(Pair& pair, ibv_wc completion) {
  completion.qp_num = pair.qp_num;
  static_cast<Queue*>(pair.send_cq)->done.push_back(completion);
}

ibv_wc_status carry_out(Pair& pair, const ibv_send_wr& request) {
  const auto peer = world().pairs.find(pair.peer);
  if (peer == world().pairs.end() || peer->second.peer != pair.qp_num) return IBV_WC_RETRY_EXC_ERR;
  if (controls().status != IBV_WC_SUCCESS) return controls().status;
  if (request.num_sge == 1) {
    const ibv_sge& own = *request.sg_list;
    if (own.length == 0 || own.length > controls().longest_message) return IBV_WC_LOC_LEN_ERR;
    if (!holds(own.lkey, own.addr, own.length)) return IBV_WC_LOC_PROT_ERR;
    if (!holds(request.wr.rdma.rkey, request.wr.rdma.remote_addr, own.length)) return IBV_WC_REM_ACCESS_ERR;
    auto* from = reinterpret_cast<unsigned char*>(own.addr);
    auto* to = reinterpret_cast<unsigned char*>(request.wr.rdma.remote_addr);
    if (request.opcode == IBV_WR_RDMA_READ) std::swap(from, to);
    std::memcpy(to, from, own.length);
    if (controls().damages) to[own.length - 1] ^= 1U;
    controls().bytes_sent.at(pair.qp_num - 1) += own.length;
  }
  if (request.opcode != IBV_WR_RDMA_WRITE_WITH_IMM) return IBV_WC_SUCCESS;
  if (peer->second.receives == 0) return IBV_WC_RNR_RETRY_EXC_ERR;
  --peer->second.receives;
  complete(peer->second, {.opcode = IBV_WC_RECV_RDMA_WITH_IMM});
  return IBV_WC_SUCCESS;
}

int post_send(ibv_qp* own, ibv_send_wr* request, ibv_send_wr** /*refused*/) {
  Pair& pair = *static_cast<Pair*>(own);
  const bool in_line = (request->send_flags & IBV_SEND_INLINE) != 0 && request->num_sge == 1;
  if (pair.state != IBV_QPS_RTS || (in_line && request->sg_list->length > pair.cap.max_inline_data)) return EINVAL;
  if (++pair.sends > pair.cap.max_send_wr) return ENOMEM;
  complete(pair, {.wr_id = request->wr_id, .status = carry_out(pair, *request), .opcode = IBV_WC_RDMA_WRITE});
  return 0;
}

int post_recv(ibv_qp* own, ibv_recv_wr* /*request*/, ibv_recv_wr** /*refused*/) {
  Pair& pair = *static_cast<Pair*>(own);
  return ++pair.receives > pair.cap.max_recv_wr ? ENOMEM : 0;
}

/// Completions show at one call in many, so that queues fill up.
int poll_cq(ibv_cq* own, int most, ibv_wc* into) {
  std::deque<ibv_wc>& done = static_cast<Queue*>(own)->done;
  int count = 0;
  for (const bool shows = ++own->comp_events_completed % 200 == 0; shows && count < most && !done.empty(); ++count) {
    into[count] = done.front();
    if (done.front().opcode != IBV_WC_RECV_RDMA_WITH_IMM) --world().pairs.at(done.front().qp_num).sends;
    done.pop_front();
  }
  return count;
}

template <class Object>
Object* made(Object* object) {
  ++controls().objects;
  return object;
}

int destroyed() {
  --controls().objects;
  return 0;
}

ibv_mr* add_region(std::uint64_t address, std::size_t bytes) {
  const std::uint32_t key = ++world().last_key;
  return made(
      &(world().regions[key] = {.addr = reinterpret_cast<void*>(address), .length = bytes, .lkey = key, .rkey = key}));
}

}  // namespace

Controls& controls() {
  static Controls one;
  return one;
}

}  // namespace fake_verbs

using namespace fake_verbs;

ibv_device** ibv_get_device_list(int* num_devices) {
  *num_devices = 2;
  for (ibv_device& device : world().devices) {
    ("fake" + std::to_string(&device - world().devices.data())).copy(std::begin(device.name), sizeof device.name);
    device.transport_type = controls().transport;
  }
  return made(new ibv_device* [2] { &world().devices.front(), &world().devices.back() });
}

void ibv_free_device_list(ibv_device** list) {
  delete[] list;
  destroyed();
}

ibv_context* ibv_open_device(ibv_device* device) {
  return made(
      new ibv_context{.device = device, .ops = {.poll_cq = poll_cq, .post_send = post_send, .post_recv = post_recv}});
}

int ibv_close_device(ibv_context* context) {
  delete context;
  return destroyed();
}

int ibv_query_device(ibv_context* /*context*/, ibv_device_attr* device_attr) {
  *device_attr = {.max_qp_rd_atom = 16, .max_qp_init_rd_atom = 8};
  return 0;
}

int ibv_query_port(ibv_context* context, std::uint8_t port_num, _compat_ibv_port_attr* port_attr) {
  *reinterpret_cast<ibv_port_attr*>(port_attr) = {.state = IBV_PORT_ACTIVE,
                                                  .active_mtu = controls().mtus.at(port_of(context)),
                                                  .gid_tbl_len = 4,
                                                  .max_msg_sz = controls().longest_message,
                                                  .lid = static_cast<std::uint16_t>(10 + port_of(context)),
                                                  .link_layer = controls().link_layer};
  return port_num == 1 ? 0 : EINVAL;
}

/// Entry 0 is link-local, and on Ethernet entry 2 is an IPv4 address.
int ibv_query_gid(ibv_context* context, std::uint8_t /*port_num*/, int index, ibv_gid* gid) {
  const auto last = static_cast<std::uint8_t>(1 + port_of(context));
  *gid = {};
  if (index == 0)
    *gid = {{0xfe, 0x80, 0, 0, 0, 0, 0, controls().subnets.at(port_of(context)), 0, 0, 0, 0, 0, 0, 0, last}};
  if (index == 2 && controls().link_layer == IBV_LINK_LAYER_ETHERNET)
    *gid = {{0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0xff, 0xff, 10, 0, 0, last}};
  return 0;
}

ibv_pd* ibv_alloc_pd(ibv_context* context) { return made(new ibv_pd{.context = context}); }

int ibv_dealloc_pd(ibv_pd* pd) {
  delete pd;
  return destroyed();
}

ibv_mr* ibv_reg_mr_iova2(ibv_pd* /*pd*/, void* /*addr*/, std::size_t length, std::uint64_t iova, unsigned /*access*/) {
  errno = controls().registration_error;
  return errno != 0 ? nullptr : add_region(iova, length);
}

ibv_mr* ibv_reg_dmabuf_mr(ibv_pd* /*pd*/, std::uint64_t offset, std::size_t length, std::uint64_t iova, int /*fd*/,
                          int /*access*/) {
  constexpr std::uint64_t kPage = 4096;
  errno = EOPNOTSUPP;
  return controls().has_dma_buf && offset % kPage == iova % kPage ? add_region(iova, length) : nullptr;
}

int ibv_dereg_mr(ibv_mr* mr) {
  world().regions.erase(std::uint32_t{mr->lkey});
  return destroyed();
}

ibv_cq* ibv_create_cq(ibv_context* context, int /*cqe*/, void* /*cq_context*/, ibv_comp_channel* /*channel*/,
                      int /*comp_vector*/) {
  return made(new Queue{{.context = context}});
}

int ibv_destroy_cq(ibv_cq* cq) {
  delete static_cast<Queue*>(cq);
  return destroyed();
}

ibv_qp* ibv_create_qp(ibv_pd* pd, ibv_qp_init_attr* qp_init_attr) {
  controls().bytes_sent.push_back(0);
  const auto number = static_cast<std::uint32_t>(controls().bytes_sent.size());
  return made(&(world().pairs[number] = {{.context = pd->context, .send_cq = qp_init_attr->send_cq, .qp_num = number},
                                         qp_init_attr->cap}));
}

int ibv_modify_qp(ibv_qp* qp, ibv_qp_attr* attr, int /*attr_mask*/) {
  if (attr->qp_state != qp->state + 1) return EINVAL;
  qp->state = attr->qp_state;
  if (qp->state == IBV_QPS_INIT) controls().partitions.push_back(attr->pkey_index);
  if (qp->state == IBV_QPS_RTR) static_cast<Pair*>(qp)->peer = attr->dest_qp_num;
  if (qp->state == IBV_QPS_RTS) controls().connections.push_back(*attr);
  return 0;
}

int ibv_destroy_qp(ibv_qp* qp) {
  world().pairs.erase(std::uint32_t{qp->qp_num});
  return destroyed();
}
// NOLINTEND(performance-no-int-to-ptr,cppcoreguidelines-pro-type-union-access,cppcoreguidelines-owning-memory)

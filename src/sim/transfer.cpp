#include <algorithm>
#include <cmath>

#include "sim/inventory.hpp"
#include "sim/random.hpp"
#include "sim/traffic.hpp"

namespace fabricvet::sim {
namespace {

constexpr double kThreadGbps = 11;  // One thread's memcpy.

/// The path of one transfer. The shares give the unevenness of healthy machines, which no `spread` removes.
class TransferModel {
 public:
  TransferModel(const Fabric& fabric, Measurement& row)
      : fabric_(fabric),
        cluster_(fabric.cluster()),
        design_(fabric.design()),
        row_(row),
        what_(row.task.what),
        src_(row.task.src),
        dst_(row.task.dst) {}

  Traffic traffic() && {
    traffic_.bytes = static_cast<double>(what_.bytes);
    traffic_.startup_us = design_.copy_latency_us * (by_kernel() ? 1.2 : 1);
    if (what_.test == Test::net) {
      between_nodes();
    } else if (src_ != dst_) {
      between_gpus();
    } else if (source_is_host(what_) && destination_is_host(what_)) {
      inside_host();
    } else if (source_is_host(what_) || destination_is_host(what_)) {
      with_host();
    } else {
      inside_gpu();
    }
    if (is_latency(what_)) traffic_.startup_us *= latency_scatter();
    return std::move(traffic_);
  }

 private:
  void use(Hop hop, Way way, int rank, double share = 1) { traffic_.use(fabric_.resource(hop, way, rank), share); }
  [[nodiscard]] bool by_kernel() const { return what_.engine == Engine::sm || what_.engine == Engine::tma; }
  [[nodiscard]] bool is_a100() const { return cluster_.node_type == NodeType::hgx_a100; }

  [[nodiscard]] double pair_scatter(double deviation) const {
    return Random(cluster_.seed, Stream::pair, src_, dst_, what_.route).around_one(deviation);
  }

  [[nodiscard]] double latency_scatter() const {
    const double level = is_a100() && what_.test == Test::latency && cluster_.socket_of(src_) == 0 ? 1.17 : 1;
    return level * Random(cluster_.seed, Stream::gpu_latency, src_).around_one(0.04) * pair_scatter(0.03);
  }

  /// Now and then a healthy GPU reads host memory much faster than its neighbours.
  [[nodiscard]] bool is_odd_gpu() const { return Random(cluster_.seed, Stream::odd_gpu, src_).below(16) == 0; }

  void inside_gpu() {
    if (what_.op == Op::launch) {
      traffic_.startup_us *= 0.7;
      return;
    }
    if (what_.op == Op::chase) traffic_.startup_us = 0.35;
    use(Hop::device_memory, Way::out, src_, by_kernel() ? 0.96 : 1);
  }

  [[nodiscard]] bool is_far() const { return what_.numa >= 0 && what_.numa != cluster_.socket_of(src_); }

  /// A rank on the socket whose memory is used.
  [[nodiscard]] int memory_rank() const {
    return is_far() ? src_ - cluster_.gpu_of(src_) + what_.numa % kSockets * cluster_.gpus_per_socket() : src_;
  }

  [[nodiscard]] double memcpy_gbps() const {
    return std::min(kThreadGbps * std::pow(std::max(1, what_.threads), 0.75), design_.memory_write / 3) *
           (is_far() ? 0.7 : 1);
  }

  void inside_host() {
    double gbps = memcpy_gbps();
    if (what_.op == Op::first_touch) gbps *= 0.25;
    if (what_.op == Op::pin) gbps = 14;
    if (what_.op == Op::unpin) gbps = 36;
    traffic_.startup_us = what_.op == Op::pin || what_.op == Op::unpin ? 40 : 0.05;
    traffic_.flow.limit = gbps * pair_scatter(0.03);
    use(Hop::host_memory, Way::out, memory_rank());
  }

  [[nodiscard]] double host_link_share(Way way) const {
    double share = 1;
    if (by_kernel()) share = way == Way::in ? std::min(0.98, design_.sm_h2d_share * (is_odd_gpu() ? 1.35 : 1)) : 0.955;
    if (what_.duplex) share *= way == Way::in ? 0.95 : is_odd_gpu() ? 0.91 : 0.63;
    return is_far() ? 0.88 * share : share;
  }

  void with_host() {
    const Way way = source_is_host(what_) ? Way::in : Way::out;
    use(Hop::pcie, way, src_, host_link_share(way));
    use(Hop::pcie_switch, way, src_, what_.duplex ? 0.8 : 1);
    use(Hop::host_memory, way, memory_rank());
    if (is_far()) use(Hop::socket_link, way, src_);
    if (what_.op == Op::chase) traffic_.startup_us = 0.9;

    double& limit = traffic_.flow.limit;
    if (what_.memory == Memory::pageable) limit = std::min(memcpy_gbps(), 0.8 * design_.h2d) * pair_scatter(0.04);
    if (what_.memory == Memory::staged) limit = std::min(memcpy_gbps(), 0.94 * design_.h2d) * pair_scatter(0.03);
    if (what_.memory == Memory::registered) {
      limit = pair_scatter(0.03) / (1 / 14.0 + 1 / design_.h2d + 1 / 36.0);
      traffic_.startup_us += 80;
    }
  }

  void between_gpus() {
    const bool linked = nvlinks_between(design_, cluster_.gpu_of(src_), cluster_.gpu_of(dst_)) > 0;
    bool staged = what_.route == Route::staged || what_.engine == Engine::mpi;
    if (what_.engine == Engine::nccl) {
      staged = !linked && !fabric_.shares(Hop::pcie_switch, src_, dst_);
      row_.transport = staged ? "SHM" : what_.test == Test::rack ? "P2P/MNNVL" : "P2P/CUMEM";
      row_.algorithm = "P2P";
      row_.channels = design_.wiring == Wiring::nvswitch ? 32 : linked ? 4 : 2;
    }
    if (staged) {
      through_host();
    } else if (linked) {
      over_nvlink();
    } else {
      over_pcie();
    }
    if (what_.engine == Engine::nccl) traffic_.startup_us = staged ? 14 : 9;
    if (what_.op == Op::chase) traffic_.startup_us = linked ? 0.8 : 1.4;
  }

  [[nodiscard]] double engine_share() const {
    const double of_engine = what_.engine == Engine::nccl ? 0.85 : by_kernel() ? 0.94 : 1;
    return of_engine * (what_.initiator == Initiator::dst ? design_.read_share : design_.write_share);
  }

  void over_nvlink() {
    double share = engine_share();
    if (what_.duplex || what_.load == Load::together) share *= 0.98;
    if (is_a100() && what_.duplex)
      share *= cluster_.socket_of(src_) == 1 && cluster_.socket_of(dst_) == 1 ? 0.96 : 0.765;
    if (is_a100() && !what_.duplex && cluster_.gpu_of(dst_) < 2) share *= 0.97;
    if (design_.wiring == Wiring::cube_mesh) {
      traffic_.use(fabric_.mesh_link(src_, dst_), share);
    } else {
      use(Hop::nvlink, Way::out, src_, share);
      use(Hop::nvlink, Way::in, dst_, share);
    }
  }

  void use_both(Hop hop, double share) {
    use(hop, Way::out, src_, share);
    use(hop, Way::in, dst_, share);
  }

  void over_pcie() {
    double share = engine_share() * (what_.duplex ? 0.95 : 1);
    if (!fabric_.shares(Hop::pcie_switch, src_, dst_)) {
      const bool crossing = !fabric_.shares(Hop::socket_link, src_, dst_);
      share *= crossing ? design_.cross_socket_share : 0.88;
      use_both(Hop::pcie_switch, share);
      if (crossing) use_both(Hop::socket_link, share);
      traffic_.startup_us *= crossing ? 1.25 : 1.1;
    }
    use_both(Hop::pcie, share);
  }

  void through_host() {
    double share = design_.staged_share * pair_scatter(0.025);
    if (what_.engine == Engine::nccl) share *= 0.85;
    const bool neighbours = fabric_.shares(Hop::pcie_switch, src_, dst_);
    if (neighbours) share *= 0.87;
    if (what_.duplex) share *= neighbours ? 0.5 : 0.72;
    use_both(Hop::pcie, share);
    use_both(Hop::pcie_switch, share);
    use(Hop::host_memory, Way::out, src_);
    use(Hop::host_memory, Way::in, src_);
    if (!fabric_.shares(Hop::socket_link, src_, dst_)) use_both(Hop::socket_link, 1);
    traffic_.startup_us = 20;
  }

  /// GPUDirect traffic turns round in the PCIe switch, so it loads the GPU's link and not the switch's uplink.
  void between_nodes() {
    const bool nccl = what_.engine == Engine::nccl;
    // The routes between some nodes are a little slower than the rest.
    const bool lower =
        Random(cluster_.seed, Stream::level, Hop::mesh, std::min(cluster_.node_of(src_), cluster_.node_of(dst_)),
               std::max(cluster_.node_of(src_), cluster_.node_of(dst_)))
            .below(2) == 0;
    const bool verbs = what_.engine == Engine::verbs;
    const bool loopback = what_.route == Route::loopback;
    const bool on_gpu = nccl || what_.memory == Memory::device;
    const bool reads = what_.initiator == Initiator::dst;
    const double share = (what_.engine == Engine::mpi ? 0.96
                          : reads                     ? 0.99
                                                      : 1) *
                         (lower && !loopback ? 1 - cluster_.spread / 2 : 1);
    if (on_gpu) {
      use_both(Hop::pcie, 1);
      use_both(Hop::gpudirect, share);
    } else {
      use(Hop::host_memory, Way::in, src_);
      use(Hop::host_memory, Way::out, dst_);
    }
    if (verbs && !on_gpu) {
      use(Hop::pcie_switch, Way::in, src_);
      use(Hop::pcie_switch, Way::out, dst_);
    }
    use_both(Hop::adapter, share);
    if (!loopback) use_both(Hop::nic, share);
    traffic_.startup_us = nccl ? 12 : (on_gpu ? 3.5 : 1.8) * (verbs && !reads ? 0.7 : 1);
    traffic_.cross_leaves(fabric_, src_, dst_, share, row_.task.flow_label, std::max(1, what_.queue_pairs));
    if (cluster_.leaf_of(src_) != cluster_.leaf_of(dst_)) traffic_.startup_us += 0.6;
    // Victims share only switches with the load, and wait behind a packet or two in each.
    if (what_.load == Load::congested)
      traffic_.startup_us += cluster_.leaf_of(src_) == cluster_.leaf_of(dst_) ? 0.1 : 0.5;
    if (verbs)
      row_.transport = std::string(cluster_.routing == Routing::ecmp ? "VERBS/RoCE" : "VERBS/IB") +
                       (on_gpu ? "/GDRDMA/DMABUF" : "/HOST");
    if (!nccl) return;
    use_both(Hop::nccl, share);
    row_.transport = "NET/IB/GDRDMA";
    row_.algorithm = "P2P";
    row_.channels = 8;
    row_.src_nic = nic_name(design_, cluster_.gpu_of(src_));
    row_.dst_nic = nic_name(design_, cluster_.gpu_of(dst_));
  }

  const Fabric& fabric_;
  const Cluster& cluster_;
  const Design& design_;
  Measurement& row_;
  const Case& what_;
  int src_;
  int dst_;
  Traffic traffic_;
};

}  // namespace

Traffic transfer_traffic(const Fabric& fabric, Measurement& row) { return TransferModel(fabric, row).traffic(); }

}  // namespace fabricvet::sim

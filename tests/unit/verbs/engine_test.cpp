#include "verbs/engine.hpp"

#include <gmock/gmock.h>
#include <sys/resource.h>

#include <random>

#include "unit/verbs/rig.hpp"
#include "verbs/port.hpp"

namespace fabricvet::verbs {
namespace {

using fake_verbs::controls;
using testing::AllOf;
using testing::HasSubstr;

TEST_F(Verbs, EveryByteArrivesWhateverTheSizeQueuePairsAndDirection) {
  std::mt19937 random(1);  // NOLINT(cert-msc32-c,cert-msc51-cpp): the same cases every time.
  for (int trial = 0; trial < 40; ++trial) {
    controls().longest_message = static_cast<std::uint32_t>(1 + random() % 3000);
    Task task = write_of(1 + static_cast<int>(random() % (trial % 2 == 0 ? 8 : 20000)));
    task.what.queue_pairs = 1 + static_cast<int>(random() % 5);
    task.what.initiator = random() % 2 == 0 ? Initiator::src : Initiator::dst;
    task.dst_port = static_cast<int>(random() % 2);
    const Measurement row = measure(task);
    EXPECT_EQ(std::pair(row.status, row.wrong_bytes), std::pair(Status::ok, std::int64_t{0}))
        << describe(task.what) << " " << task.what.bytes << ": " << row.reason;
    EXPECT_GT(row.gbps, 0);
  }
}

TEST_F(Verbs, ADamagedDestinationIsWrongData) {
  controls().damages = true;
  for (const Initiator initiator : {Initiator::src, Initiator::dst}) {
    Task task = write_of(4099);
    task.what.initiator = initiator;
    const Measurement row = measure(task);
    EXPECT_EQ(row.status, Status::corrupt);
    EXPECT_GT(row.wrong_bytes, 0);
  }
}

TEST_F(Verbs, QueuePairsShareTheBytesAndHaveLabelsOfTheirOwn) {
  controls().link_layer = IBV_LINK_LAYER_ETHERNET;
  controls().mtus = {IBV_MTU_4096, IBV_MTU_1024};
  settings.traffic_class = 41;
  settings.service_level = 3;
  settings.pkey_index = 2;
  Task task = write_of(30000);
  task.what.queue_pairs = 3;
  task.what.initiator = Initiator::dst;
  task.flow_label = kFlowLabels - 1;
  EXPECT_EQ(measure(task).transport, "VERBS/RoCE/HOST");
  const std::vector<std::uint64_t>& sent = controls().bytes_sent;
  EXPECT_THAT(sent, testing::ElementsAre(0, 0, 0, testing::Gt(0), sent[3], sent[3]));
  EXPECT_THAT(controls().partitions, testing::Each(2));
  std::vector<int> labels;
  for (const ibv_qp_attr& each : controls().connections) {
    labels.push_back(static_cast<int>(each.ah_attr.grh.flow_label));
    EXPECT_EQ(std::tuple(each.ah_attr.is_global, each.ah_attr.grh.sgid_index, each.ah_attr.grh.traffic_class,
                         each.ah_attr.sl),
              std::tuple(1, 2, 41, 3));
    EXPECT_EQ(std::tuple(each.path_mtu, each.max_rd_atomic), std::tuple(IBV_MTU_1024, 8));
  }
  EXPECT_THAT(labels, testing::ElementsAre(kFlowLabels - 1, kFlowLabels, 1, kFlowLabels - 1, kFlowLabels, 1));
}

TEST_F(Verbs, InfinibandGoesByLidAndAddsAHeaderAcrossSubnets) {
  EXPECT_EQ(measure(write_of(64)).transport, "VERBS/IB/HOST");
  EXPECT_EQ(std::tuple(controls().connections[0].ah_attr.dlid, controls().connections[0].ah_attr.is_global),
            std::tuple(11, 0));
  controls().subnets = {1, 2};
  measure(write_of(64));
  EXPECT_EQ(controls().connections.back().ah_attr.is_global, 1);
}

TEST_F(Verbs, AFailedCompletionIsToldInWords) {
  controls().status = IBV_WC_RETRY_EXC_ERR;
  const Measurement row = measure(write_of(64));
  EXPECT_EQ(row.status, Status::error);
  EXPECT_THAT(row.reason, AllOf(HasSubstr("at fake0, the other port did not answer"), HasSubstr("status 12")));
}

TEST_F(Verbs, GpuMemoryGoesByDmaBufElsePeermemElseNotAtAll) {
  Task task = write_of(5000);
  task.what.memory = Memory::device;
  EXPECT_EQ(measure(task).src_transport, "VERBS/IB/GDRDMA/DMABUF");
  EXPECT_EQ(try_gpudirect(settings, "fake0", backend), "");
  controls().has_dma_buf = false;
  EXPECT_EQ(measure(task).src_transport, "VERBS/IB/GDRDMA/PEERMEM");
  controls().registration_error = EFAULT;
  const Measurement row = measure(task);
  EXPECT_EQ(row.status, Status::skipped);
  EXPECT_THAT(row.reason, testing::StartsWith(kNotTested));
  EXPECT_THAT(try_gpudirect(settings, "fake0", backend),
              testing::StartsWith("fake0 cannot register 1 MiB of GPU memory"));
}

TEST(Registration, ThatFailsNamesTheLimitOrTheModule) {
  EXPECT_THAT(why_unregistered(ENOMEM, 32 * kMiB, false, 8 * kMiB, false), HasSubstr("the memlock limit is 8 MiB"));
  EXPECT_THAT(why_unregistered(EFAULT, kMiB, true, 8 * kMiB, false), HasSubstr("nvidia-peermem is not loaded"));
  EXPECT_THAT(why_unregistered(ENOMEM, kMiB, true, RLIM_INFINITY, true), HasSubstr("Cannot allocate memory"));
}

TEST_F(Verbs, APingPongIsAnsweredAndEachTripTimed) {
  for (const Initiator initiator : {Initiator::src, Initiator::dst}) {
    controls().bytes_sent.clear();
    Task task = write_of(8);
    task.what.op = Op::pingpong;
    task.what.initiator = initiator;
    std::array<std::uint64_t, 2> words{0x1234, 0};
    const auto made = make_engine(settings, {{"fake0"}, {"fake1"}}, comm, backend);
    const Leg sending{{task}, reinterpret_cast<std::byte*>(&words.front())};
    const Leg receiving{{task}, nullptr, reinterpret_cast<std::byte*>(&words.back())};
    const std::array ends{made->transfer({{sending}}), made->transfer({{receiving}})};
    const std::string invitations = ends[1]->invitation() + ends[0]->invitation();
    for (const auto& end : ends) end->connect(invitations);
    for (const auto& end : ends) end->arm({.first = 1, .lead = 1, .timed = 5, .tail = 1});
    for (const auto& end : ends) end->release();
    std::array<std::optional<Timing>, 2> timings;
    ASSERT_TRUE(comm.wait_until(
        [&] {
          for (const int end : {0, 1}) timings.at(end) = timings.at(end) ? timings.at(end) : ends.at(end)->poll();
          return timings[0] && timings[1];
        },
        Polling::spin));
    Measurement row;
    for (const auto& end : ends) end->annotate({}, row);
    const double timed_s = timings.at(initiator == Initiator::src ? 0 : 1).value_or(Timing{}).timed_s;
    EXPECT_GT(timed_s, 0);
    EXPECT_GE(row.p99_us, 0.999e6 * timed_s / 5 / steps_in(task.what));
    EXPECT_EQ(words[1], 0x1234U);
    EXPECT_EQ(controls().bytes_sent[0] + controls().bytes_sent[1], 7U * 8 * steps_in(task.what));
  }
}

TEST_F(Verbs, PortsThatCannotBeUsedSayWhy) {
  const auto examined = [&](Nic nic) {
    nic.rdma = true;
    if (nic.state.empty()) nic.state = "up";
    examine_ports(settings, std::span(&nic, 1));
    return nic.mtu > 0 ? std::to_string(nic.mtu) : nic.no_verbs;
  };
  EXPECT_EQ(examined({.name = "fake1"}), "4096");
  EXPECT_EQ(examined({.name = "fake1", .state = "down"}), "");
  EXPECT_EQ(examined({.name = "fake1", .choice = PortChoice::excluded}), "");
  EXPECT_THAT(examined({.name = "fake0", .link_layer = "EFA"}), HasSubstr("EFA has no reliable connections"));
  EXPECT_THAT(examined({.name = "cxi0", .link_layer = "Slingshot"}), HasSubstr("Slingshot has no reliable"));
  EXPECT_THAT(examined({.name = "mlx5_9"}), HasSubstr("does not list mlx5_9"));
  controls().link_layer = IBV_LINK_LAYER_ETHERNET;
  settings.gid_index = 3;
  EXPECT_THAT(examined({.name = "fake0"}), HasSubstr("has no GID 3"));
  controls().transport = IBV_TRANSPORT_IWARP;
  EXPECT_THAT(examined({.name = "fake0"}), HasSubstr("iWARP"));
  settings.library = "libnone.so";
  EXPECT_EQ(examined({.name = "fake0"}), "libnone.so cannot be loaded");
}

}  // namespace
}  // namespace fabricvet::verbs

#include <unistd.h>

#include <set>

#include "cuda/copy_transfer.hpp"
#include "cuda/gpu_buffer.hpp"
#include "cuda/staged_transfer.hpp"
#include "model/units.hpp"
#include "rig.hpp"

namespace fabricvet::cuda {
namespace {

constexpr std::uint64_t kSeed = 11;
constexpr std::uint64_t kFourGiB = 4 * kGiB;

Slots slots_of(std::uint64_t bytes, std::uint64_t count) { return {bytes, (bytes + 255) / 256 * 256, count}; }

/// Runs one burst on all the transfers.
void run_burst(Comm& comm, std::vector<Transfer*> transfers, const Burst& burst) {
  for (Transfer* transfer : transfers) transfer->arm(burst);
  for (Transfer* transfer : transfers) transfer->release();
  const auto finished = [](Transfer* transfer) {
    const std::optional<Timing> timing = transfer->poll();
    EXPECT_FALSE(timing && timing->gate_broke);
    return timing.has_value();
  };
  const auto all_finished = [&] {
    std::erase_if(transfers, finished);
    return transfers.empty();
  };
  if (!comm.wait_until(all_finished, Polling::spin)) throw Stalled("the burst did not end");
}

}  // namespace

/// What a NIC's driver would be handed. It tells its size by seeking, as every dma-buf does.
TEST_F(OnGpu, WholePagesOfAnArenaAreExportedAsADmaBuf) {
  constexpr auto kHasDmaBuf = static_cast<cudaDeviceAttr>(124);  // The runtime's header leaves it unnamed.
  int supported = 0;
  FABRICVET_CUDA(cudaDeviceGetAttribute(&supported, kHasDmaBuf, 0));
  const DeviceMemory arena = allocate_device(8 * kMiB);
  const std::int64_t page = sysconf(_SC_PAGESIZE);
  EXPECT_EQ(dma_buf_of(arena.get() + 256, page), -1) << "it is not aligned";
  const int file = dma_buf_of(arena.get() + 3 * page, 4 * kMiB + page);
  if (supported == 0) {
    EXPECT_EQ(file, -1);
    GTEST_SKIP() << "this driver exports no dma-buf";
  }
  ASSERT_GE(file, 0);
  EXPECT_EQ(lseek(file, 0, SEEK_END), 4 * kMiB + page);
  EXPECT_EQ(close(file), 0);
}

class CopyOnGpu : public OnGpu, public testing::WithParamInterface<std::uint64_t> {
 protected:
  void check_copy(const Case& what, std::byte* from, std::byte* to, const Slots& slots) {
    SCOPED_TRACE(describe(what));
    GpuBuffer(gpu, from).fill(0, extent(slots), kSeed, false);
    GpuBuffer destination(gpu, to);
    destination.fill(0, extent(slots), kSeed, true);
    EXPECT_EQ(destination.count_wrong(0, slots, 1, kSeed), slots.bytes) << "nothing has moved yet";
    const auto transfer = make_copy_transfer(gpu, {{{{.task = {what}, .slots = slots}, from, to}}, {0}}, nullptr);
    run_burst(comm, {transfer.get()}, {});
    EXPECT_EQ(destination.count_wrong(0, slots, 1, kSeed), 0U);
    destination.fill(0, extent(slots), kSeed, true);
    run_burst(comm, {transfer.get()}, {.first = 1, .gated = true});
    EXPECT_EQ(destination.count_wrong(0, slots, 1, kSeed), 0U);
    // The last of these lies just past the payload.
    std::set<std::uint64_t> damaged{0, slots.bytes / 2, slots.bytes - 1, slots.bytes};
    if (slots.bytes > kFourGiB) damaged.insert(kFourGiB + 1);
    for (const std::uint64_t at : damaged) flip(to + at);
    EXPECT_EQ(destination.count_wrong(0, slots, 1, kSeed), damaged.size());
  }
};

TEST_P(CopyOnGpu, IsCleanAndThenShowsExactlyTheDamagedBytes) {
  const Slots slots = slots_of(GetParam(), 1);
  std::size_t free = 0;
  std::size_t total = 0;
  FABRICVET_CUDA(cudaMemGetInfo(&free, &total));
  if (free < 2 * extent(slots) + 64 * kMiB) GTEST_SKIP() << "too little GPU memory for two buffers of this size";
  const DeviceMemory first = allocate_device(extent(slots));
  const DeviceMemory second = allocate_device(extent(slots));
  const PinnedMemory host(measure::Mapping::anonymous(extent(slots)));
  for (const Engine engine : {Engine::ce, Engine::sm}) {
    check_copy({fabricvet::Test::local, Op::copy, engine}, first.get(), second.get(), slots);
    check_copy({fabricvet::Test::host, Op::d2h, engine}, first.get(), host.data(), slots);
    check_copy({fabricvet::Test::host, Op::h2d, engine}, host.data(), second.get(), slots);
  }
}

INSTANTIATE_TEST_SUITE_P(Sizes, CopyOnGpu, testing::Values<std::uint64_t>(1, 4099, kFourGiB + 4099));

TEST_F(OnGpu, TheTwoEndsOfAStagedCopyMoveTheRightBytes) {
  // The largest goes round the ring of chunks more than once, and ends in a partial chunk.
  for (const std::uint64_t bytes : {std::int64_t{1}, std::int64_t{4099}, 21 * kMiB + 3}) {
    const Slots slots = slots_of(bytes, 5);
    const DeviceMemory from = allocate_device(extent(slots));
    const DeviceMemory to = allocate_device(extent(slots));
    GpuBuffer(gpu, from.get()).fill(0, extent(slots), kSeed, false);
    GpuBuffer destination(gpu, to.get());
    destination.fill(0, extent(slots), kSeed, true);
    const PlacedTask placed_task{.slots = slots};
    const auto sender = make_staged_transfer(gpu, {{{placed_task, from.get(), nullptr}}, {0, 1}, 0, 2});
    const auto receiver = make_staged_transfer(gpu, {{{placed_task, nullptr, to.get()}}, {0, 1}, 1, 2});
    const std::string invitation = sender->invitation();
    EXPECT_EQ(receiver->invitation(), "");
    sender->connect(invitation);
    receiver->connect(invitation);
    run_burst(comm, {sender.get(), receiver.get()}, {});
    EXPECT_EQ(destination.count_wrong(0, slots, 1, kSeed), 0U) << bytes;
    run_burst(comm, {sender.get(), receiver.get()}, {1, 1, 1, 1});
    EXPECT_EQ(destination.count_wrong(0, slots, 4, kSeed), 0U) << bytes;
  }
}

}  // namespace fabricvet::cuda

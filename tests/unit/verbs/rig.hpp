#pragma once

#include <fcntl.h>
#include <gtest/gtest.h>
#include <unistd.h>

#include "measure/host_buffer.hpp"
#include "measure/placement.hpp"
#include "measure/runner.hpp"
#include "model/units.hpp"
#include "support/lone_comm.hpp"
#include "unit/verbs/fake_verbs.hpp"
#include "verbs/engine.hpp"

namespace fabricvet::verbs {

/// Host memory that passes for a GPU's. Each buffer begins inside a page.
class PretendGpu : public Backend {
 public:
  std::string offer() override { return {}; }
  bool can_reach(const std::string& /*offer*/) override { return false; }
  std::string reserve(const Footprint& /*footprint*/) override { return {}; }
  void meet(const std::map<int, std::string>& /*handles*/) override {}
  void exercise() override {}
  std::unique_ptr<Transfer> transfer(const Assignment& /*assignment*/) override { throw Unsupported("only verbs"); }

  std::unique_ptr<Buffer> buffer(const BufferPlace& place, const Case& /*what*/) override {
    return std::make_unique<measure::HostBuffer>(pages_.data() + place.offset + 256);
  }

  int export_dma_buf(std::byte* pages, std::uint64_t bytes) override {
    const auto page = static_cast<std::uint64_t>(sysconf(_SC_PAGESIZE));
    EXPECT_EQ(reinterpret_cast<std::uintptr_t>(pages) % page + bytes % page, 0U);
    return open("/dev/null", O_RDONLY);  // NOLINT(cppcoreguidelines-pro-type-vararg)
  }

 private:
  measure::Mapping pages_ = measure::Mapping::anonymous(2 * kMiB);
};

class NoTelemetry : public Telemetry {
 public:
  Clocks clocks() override { return {}; }
};

/// One rank with both of the fake ports.
class Verbs : public testing::Test {
 protected:
  void SetUp() override { fake_verbs::controls() = {}; }
  void TearDown() override { EXPECT_EQ(fake_verbs::controls().objects, 0); }

  static Task write_of(int bytes) {
    return {.what = {.test = fabricvet::Test::net,
                     .engine = Engine::verbs,
                     .initiator = Initiator::src,
                     .route = Route::direct,
                     .memory = Memory::pinned,
                     .load = Load::alone,
                     .bytes = bytes},
            .src = 0,
            .dst = 0,
            .src_port = 0,
            .dst_port = 1};
  }

  /// Through the runner, as a job would.
  Measurement measure(const Task& task) {
    const Layout layout({0}, {0});
    const Round round{{task}};
    NoTelemetry telemetry;
    const auto engine = make_engine(settings, {{"fake0"}, {"fake1"}}, comm, backend);
    const measure::Bench bench{&comm, &backend, nullptr, &telemetry, &layout, measure::kFunctionalEffort, engine.get()};
    return measure::join(round, measure::run_order(measure::deal(round, layout, kMiB).front(), bench)).front();
  }

  Settings settings{.library = FABRICVET_FAKE_VERBS};
  LoneComm comm;
  PretendGpu backend;
};

}  // namespace fabricvet::verbs

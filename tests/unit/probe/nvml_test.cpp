#include "probe/nvml.hpp"

#include <gtest/gtest.h>

namespace fabricvet::probe {
namespace {

TEST(Nvml, WithoutADriverAllIsUnknown) {
  const Nvml nvml("libfabricvet-no-such-library.so");
  EXPECT_FALSE(nvml.available());
  EXPECT_EQ(nvml.driver_version() + nvml.pci_of("GPU-a"), "");
  EXPECT_TRUE(nvml.uuids().empty());
  EXPECT_FALSE(nvml.is_mig("GPU-a"));
  EXPECT_EQ(nvml.telemetry("GPU-a")->clocks().sm_mhz, -1);
}

TEST(Nvml, ReadsAnOldDriverByUuid) {
#ifndef FABRICVET_FAKE_NVML
  GTEST_SKIP() << "built without nvml.h";
#else
  const Nvml nvml(FABRICVET_FAKE_NVML);
  ASSERT_TRUE(nvml.available());
  EXPECT_EQ(nvml.driver_version(), "525.60");
  EXPECT_EQ(nvml.uuids(), (std::vector<std::string>{"GPU-a", "GPU-c"}));
  EXPECT_EQ(nvml.pci_of("GPU-a"), "0000:1b:00.0");
  EXPECT_EQ(nvml.pci_of("GPU-m"), "0000:9a:00.0");
  EXPECT_EQ(nvml.pci_of("GPU-unknown"), "");
  EXPECT_FALSE(nvml.is_mig("GPU-a"));
  EXPECT_TRUE(nvml.is_mig("GPU-c"));
  EXPECT_TRUE(nvml.is_mig("GPU-m"));

  const auto outlives_its_source = Nvml(FABRICVET_FAKE_NVML).telemetry("GPU-a");
  const Clocks clocks = outlives_its_source->clocks();
  EXPECT_EQ(clocks.sm_mhz, 1980);
  EXPECT_EQ(clocks.mem_mhz, -1);
  EXPECT_EQ(clocks.throttle, 4);
#endif
}

}  // namespace
}  // namespace fabricvet::probe

#pragma once

#include <gtest/gtest.h>

#include <thread>

#include "cuda/gpu.hpp"
#include "measure/stopwatch.hpp"

namespace fabricvet::cuda {

class LoneComm : public Comm {
 public:
  [[nodiscard]] int rank() const override { return 0; }
  std::vector<Ballot> agree(BarrierGroup /*barrier_group*/, std::vector<Ballot> ballots) override { return ballots; }
  bool wait_until(const std::function<bool()>& done, Polling /*polling*/) override {
    for (const measure::Stopwatch waited; !done(); std::this_thread::yield()) {
      if (waited.seconds() > 60) return false;
    }
    return true;
  }
  void renew_wait() override {}
  [[nodiscard]] double timeout_s() const override { return 60; }
};

class OnGpu : public testing::Test {
 protected:
  /// Either side may be GPU or host memory. It has finished on return.
  void copy_bytes(void* to, const void* from, std::size_t bytes) {
    FABRICVET_CUDA(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, gpu.service_stream()));
    gpu.finish_service();
  }

  void flip(std::byte* at) {
    std::byte value{};
    copy_bytes(&value, at, 1);
    value ^= std::byte{0x10};
    copy_bytes(at, &value, 1);
  }

  LoneComm comm;
  Gpu gpu{0, comm};
};

}  // namespace fabricvet::cuda

#pragma once

#include <gtest/gtest.h>

#include "cuda/gpu.hpp"
#include "support/lone_comm.hpp"

namespace fabricvet::cuda {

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

#include <gtest/gtest.h>

#include <iostream>

#include "cuda/backend.hpp"
#include "cuda/device.hpp"

int main(int argc, char** argv) {
  constexpr int kSkipped = 77;
  testing::InitGoogleTest(&argc, argv);
  const fabricvet::cuda::Process process({});
  try {
    fabricvet::cuda::visible_devices();
  } catch (const std::runtime_error& error) {
    std::cout << "skipped, for want of a GPU: " << error.what() << '\n';
    return kSkipped;
  }
  fabricvet::cuda::open_device(0);
  return RUN_ALL_TESTS();
}

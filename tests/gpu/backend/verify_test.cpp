#include <algorithm>
#include <array>
#include <bit>
#include <cstring>

#include "cuda/gpu_buffer.hpp"
#include "measure/host_buffer.hpp"
#include "model/case.hpp"
#include "rig.hpp"

namespace fabricvet::cuda {
namespace {

template <class T>
std::string image_of(T value) {
  return {reinterpret_cast<const char*>(&value), sizeof value};
}

/// A small whole number as an element of that type.
std::string element_of(DataType type, std::uint32_t value) {
  const auto bits = std::bit_cast<std::uint32_t>(static_cast<float>(value));
  switch (type) {
    case DataType::half: return image_of(static_cast<std::uint16_t>(value == 0 ? 0 : (bits >> 13U) - (112U << 10U)));
    case DataType::bfloat16: return image_of(static_cast<std::uint16_t>(bits >> 16U));
    case DataType::float32: return image_of(bits);
    case DataType::float64: return image_of(static_cast<double>(value));
    default: return image_of(std::uint64_t{value}).substr(0, size_of(type));
  }
}

std::uint32_t reduce_pair(RedOp op, std::uint32_t a, std::uint32_t b) {
  if (op == RedOp::sum) return a + b;
  if (op == RedOp::prod) return a * b;
  return op == RedOp::max ? std::max(a, b) : std::min(a, b);
}

}  // namespace

TEST_F(OnGpu, FillsAndCountsAsTheHostDoes) {
  const PinnedMemory memory(measure::Mapping::anonymous(1 << 16));
  GpuBuffer by_gpu(gpu, memory.data());
  measure::HostBuffer by_host(memory.data());
  for (const Slots slots : {Slots{1, 1, 1}, Slots{4099, 4099, 1}, Slots{1, 256, 5}, Slots{4099, 4352, 3}}) {
    by_gpu.fill(8, extent(slots), 3, true);
    EXPECT_EQ(by_host.count_wrong(8, slots, 0, 3), 0U);
    by_host.fill(8, slots.bytes, 3, false);
    EXPECT_EQ(by_gpu.count_wrong(8, slots, 1, 3), 0U);
    for (const std::uint64_t seed : {3, 4}) {
      for (std::uint64_t written = 0; written <= slots.count; ++written) {
        EXPECT_EQ(by_gpu.count_wrong(8, slots, written, seed), by_host.count_wrong(8, slots, written, seed));
      }
    }
  }
}

TEST_F(OnGpu, ReductionsOfEveryTypeHaveTheRightOperandsAndResults) {
  constexpr std::uint64_t kElements = 1001;
  const DeviceMemory memory = allocate_device(8 * kElements);
  GpuBuffer buffer(gpu, memory.get());
  for (const DataType type : all_values<DataType>()) {
    for (const RedOp op : {RedOp::sum, RedOp::prod, RedOp::max, RedOp::min}) {
      SCOPED_TRACE(std::string(name_of(type)) + " " + std::string(name_of(op)));
      const Reduction reduction{5, type, op, 2};
      std::string operands;
      std::string results;
      for (std::uint64_t i = 0; i < kElements; ++i) {
        operands += element_of(type, operand(reduction, 1, i));
        results += element_of(type, reduce_pair(op, operand(reduction, 0, i), operand(reduction, 1, i)));
      }
      buffer.fill_operands(0, kElements, reduction, 1);
      std::string found(operands.size(), '\0');
      copy_bytes(found.data(), memory.get(), found.size());
      EXPECT_TRUE(found == operands);
      copy_bytes(memory.get(), results.data(), results.size());
      EXPECT_EQ(buffer.count_wrong_results(0, kElements, reduction, 0), 0U);
      EXPECT_EQ(buffer.count_wrong_results(8UL * size_of(type), kElements - 8, reduction, 8), 0U);
      flip(memory.get() + results.size() - 1);
      EXPECT_EQ(buffer.count_wrong_results(0, kElements, reduction, 0), 1U);
      buffer.poison_results(0, results.size());
      EXPECT_EQ(buffer.count_wrong_results(0, kElements, reduction, 0), kElements);
    }
  }
}

}  // namespace fabricvet::cuda

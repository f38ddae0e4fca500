#include "measure/host_buffer.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cstring>

namespace fabricvet::measure {
namespace {

static_assert(std::endian::native == std::endian::little, "a pattern's words are laid out lowest byte first");

/// Calls `use` with a value of the C++ type for `type`.
void with_host_type(DataType type, auto&& use) {
  switch (type) {
    case DataType::int8: return use(std::int8_t{});
    case DataType::uint8: return use(std::uint8_t{});
    case DataType::int32: return use(std::int32_t{});
    case DataType::uint32: return use(std::uint32_t{});
    case DataType::int64: return use(std::int64_t{});
    case DataType::uint64: return use(std::uint64_t{});
    case DataType::float32: return use(float{});
    case DataType::float64: return use(double{});
    default: throw Unsupported(fmt::format("the CPU has no arithmetic for {}", name_of(type)));
  }
}

/// Wrong bytes in `bytes` at `at`, which begin at word `index` of the pattern and of which `payload` were written.
std::uint64_t wrong_in_slot(const std::byte* at, std::uint64_t bytes, std::uint64_t payload, std::uint64_t seed,
                            std::uint64_t index) {
  std::uint64_t wrong = 0;
  for (std::uint64_t done = 0; done < bytes; done += 8, ++index) {
    const std::uint64_t expected = expected_word(seed, index, payload - std::min(payload, done));
    std::uint64_t found = expected;
    if (bytes - done >= 8) {
      std::memcpy(&found, at + done, 8);  // A constant length makes it one load.
    } else {
      std::memcpy(&found, at + done, bytes - done);
    }
    wrong += nonzero_bytes(found ^ expected);
  }
  return wrong;
}

}  // namespace

Mapping map_for(const Case& what, std::uint64_t bytes, Affinity& affinity) {
  // The staging test is about ordinary memory, so it gets the pages that malloc would.
  Mapping mapping = Mapping::anonymous(bytes, what.test != Test::staging || what.memory == Memory::pinned);
  if (what.numa >= 0 && !affinity.bind_area(mapping.data(), mapping.size(), what.numa)) {
    throw Unsupported(fmt::format("this job may not place memory on NUMA node {}", what.numa));
  }
  return mapping;
}

void HostBuffer::fill(std::uint64_t offset, std::uint64_t bytes, std::uint64_t seed, bool complement) {
  const std::uint64_t flip = complement ? ~0ULL : 0;
  std::byte* at = data_ + offset;
  for (std::uint64_t index = 0; index < bytes / 8; ++index, at += 8) {
    const std::uint64_t word = pattern_word(seed, index) ^ flip;
    std::memcpy(at, &word, 8);
  }
  const std::uint64_t last = pattern_word(seed, bytes / 8) ^ flip;
  std::memcpy(at, &last, bytes % 8);
}

std::uint64_t HostBuffer::count_wrong(std::uint64_t offset, const Slots& slots, std::uint64_t written,
                                      std::uint64_t seed) {
  std::uint64_t wrong = 0;
  for (std::uint64_t slot = 0; slot < slots.count; ++slot) {
    const std::uint64_t start = slot * slots.stride;
    wrong += wrong_in_slot(data_ + offset + start, slots.stride, slot < written ? slots.bytes : 0, seed, start / 8);
  }
  return wrong;
}

void HostBuffer::fill_operands(std::uint64_t offset, std::uint64_t elements, const Reduction& reduction, int position) {
  with_host_type(reduction.type, [&]<class T>(T) {
    auto* values = reinterpret_cast<T*>(data_ + offset);
    for (std::uint64_t i = 0; i < elements; ++i) values[i] = static_cast<T>(operand(reduction, position, i));
  });
}

void HostBuffer::poison_results(std::uint64_t offset, std::uint64_t bytes) { std::memset(data_ + offset, 0xff, bytes); }

std::uint64_t HostBuffer::count_wrong_results(std::uint64_t offset, std::uint64_t elements, const Reduction& reduction,
                                              std::uint64_t first) {
  std::uint64_t wrong = 0;
  with_host_type(reduction.type, [&]<class T>(T) {
    const auto* values = reinterpret_cast<const T*>(data_ + offset);
    for (std::uint64_t i = 0; i < elements; ++i) {
      wrong += is_result(reduction, first + i, static_cast<double>(values[i])) ? 0 : 1;
    }
  });
  return wrong;
}

}  // namespace fabricvet::measure

#include "measure/host_buffer.hpp"

#include <fmt/format.h>
#include <sched.h>

#include <algorithm>
#include <atomic>
#include <bit>
#include <cstring>

#include "measure/thread_transfer.hpp"
#include "model/units.hpp"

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
  std::uint64_t done = 0;
  // The words that are all payload, or in an unused slot all poison.
  const std::uint64_t flip = payload == 0 ? ~0ULL : 0;
  for (const std::uint64_t end = payload == 0 ? bytes : std::min(payload, bytes); done + 8 <= end; done += 8, ++index) {
    std::uint64_t found = 0;
    std::memcpy(&found, at + done, 8);
    wrong += nonzero_bytes(found ^ pattern_word(seed, index) ^ flip);
  }
  for (; done < bytes; done += 8, ++index) {
    const std::uint64_t expected = expected_word(seed, index, payload - std::min(payload, done));
    std::uint64_t found = expected;
    std::memcpy(&found, at + done, std::min<std::uint64_t>(8, bytes - done));
    wrong += nonzero_bytes(found ^ expected);
  }
  return wrong;
}

/// Calls `work(start, length)` on stretches of whole words that cover `bytes`; for a large buffer, on all of the rank's
/// cores, since one would take far longer over it than the transfer did.
void in_stretches(std::uint64_t bytes, const std::function<void(std::uint64_t, std::uint64_t)>& work) {
  constexpr std::uint64_t kShortest = 16 * kMiB;
  cpu_set_t allowed;
  const int cores =
      bytes >= 2 * kShortest && sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed) : 1;
  const auto threads = static_cast<int>(std::clamp<std::uint64_t>(bytes / kShortest, 1, std::min(cores, 8)));
  const auto edge = [&](int thread) { return thread == threads ? bytes : bytes / 8 * thread / threads * 8; };
  time_in_parallel(threads, [&](int thread) { work(edge(thread), edge(thread + 1) - edge(thread)); });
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
  in_stretches(bytes, [data = data_ + offset, seed, flip](std::uint64_t start, std::uint64_t length) {
    const std::uint64_t end = (start + length) / 8;
    for (std::uint64_t index = start / 8; index < end; ++index) {
      const std::uint64_t word = pattern_word(seed, index) ^ flip;
      std::memcpy(data + index * 8, &word, 8);
    }
    const std::uint64_t last = pattern_word(seed, end) ^ flip;
    std::memcpy(data + end * 8, &last, length % 8);
  });
}

std::uint64_t HostBuffer::count_wrong(std::uint64_t offset, const Slots& slots, std::uint64_t written,
                                      std::uint64_t seed) {
  std::atomic<std::uint64_t> wrong = 0;
  in_stretches(extent(slots), [&](std::uint64_t start, std::uint64_t length) {
    for (std::uint64_t at = start; at < start + length;) {
      const std::uint64_t inside = at % slots.stride;
      const std::uint64_t bytes = std::min(slots.stride - inside, start + length - at);
      const std::uint64_t payload = at / slots.stride < written ? slots.bytes - std::min(slots.bytes, inside) : 0;
      wrong += wrong_in_slot(data_ + offset + at, bytes, payload, seed, at / 8);
      at += bytes;
    }
  });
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

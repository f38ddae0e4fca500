#pragma once

// The bytes that transfers carry. Compiled for both host and device, so it keeps to C++17 and to plain functions.

#include <cstdint>

#ifdef __CUDACC__
#define FABRICVET_PORTABLE __host__ __device__ inline
#else
#define FABRICVET_PORTABLE inline
#endif

namespace fabricvet {

/// A bijection that scatters neighbouring values over all 64 bits.
FABRICVET_PORTABLE std::uint64_t scramble(std::uint64_t x) {
  x = (x ^ (x >> 31U)) * 0x9e3779b97f4a7c15ULL;
  x = (x ^ (x >> 29U)) * 0xd6e8feb86659fd93ULL;
  return x ^ (x >> 32U);
}

/// Differs for each round, sender and receiver, so that stale or misdelivered data is wrong data.
FABRICVET_PORTABLE std::uint64_t pattern_seed(int round, int source, int destination) {
  const auto wide = [](int value) { return static_cast<std::uint64_t>(static_cast<std::uint32_t>(value) + 2U); };
  return scramble(scramble(scramble(wide(round)) + wide(source)) + wide(destination));
}

/// Bytes 8 * index to 8 * index + 7 of a pattern, lowest first. It never repeats, so shifted data is wrong data too.
FABRICVET_PORTABLE std::uint64_t pattern_word(std::uint64_t seed, std::uint64_t index) {
  return scramble(seed + index);
}

/// The seed of the pattern that continues this one from `offset`, a multiple of 8.
FABRICVET_PORTABLE std::uint64_t seed_at(std::uint64_t seed, std::uint64_t offset) { return seed + offset / 8; }

/// A buffer cut into equal slots. Successive operations use successive slots, so that none finds its data in a cache.
struct Slots {
  std::uint64_t bytes = 0;   ///< Payload at the start of each slot.
  std::uint64_t stride = 0;  ///< A multiple of 8, unless there is one slot.
  std::uint64_t count = 1;
};

FABRICVET_PORTABLE std::uint64_t extent(const Slots& slots) { return slots.stride * slots.count; }

FABRICVET_PORTABLE std::uint64_t slot_offset(const Slots& slots, std::uint64_t operation) {
  return operation % slots.count * slots.stride;
}

/// Bytes from one load of a pointer chase to the next: a cache line.
inline constexpr std::uint64_t kChaseStride = 128;

/// A mask of the lowest `count` bytes of a word.
FABRICVET_PORTABLE std::uint64_t low_bytes(std::uint64_t count) {
  return count >= 8 ? ~0ULL : (1ULL << (8 * count)) - 1;
}

/// What word `index` of a destination should hold, where `payload` of its bytes were written. The others still hold the
/// poison, which is the pattern's complement: a byte that was missed and a byte written out of bounds are both wrong.
FABRICVET_PORTABLE std::uint64_t expected_word(std::uint64_t seed, std::uint64_t index, std::uint64_t payload) {
  return pattern_word(seed, index) ^ ~low_bytes(payload);
}

FABRICVET_PORTABLE unsigned nonzero_bytes(std::uint64_t word) {
  unsigned count = 0;
  for (; word != 0; word >>= 8U) count += (word & 0xffU) != 0 ? 1 : 0;
  return count;
}

}  // namespace fabricvet

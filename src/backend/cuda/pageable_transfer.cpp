#include "cuda/pageable_transfer.hpp"

#include <algorithm>
#include <array>
#include <cstring>
#include <vector>

#include "measure/chunks.hpp"
#include "measure/stopwatch.hpp"
#include "measure/thread_transfer.hpp"

namespace fabricvet::cuda {
namespace {

Registration register_pages(std::byte* pages, std::uint64_t bytes) {
  FABRICVET_CUDA(cudaHostRegister(pages, bytes, cudaHostRegisterDefault));
  return Registration(pages);
}

/// One blocking copy at a time, with or without registering; or the registering alone.
class DriverTransfer : public measure::ThreadTransfer {
 public:
  DriverTransfer(Gpu& gpu, const Assignment& assignment)
      : leg_(assignment.legs.front()),
        ordinal_(gpu.ordinal()),
        stream_(gpu.station(assignment.transfer).stream.get()) {}

 private:
  void start_thread() override { FABRICVET_CUDA(cudaSetDevice(ordinal_)); }

  double operate(std::uint64_t first, std::uint64_t count) override {
    double seconds = 0;
    for (std::uint64_t operation = first; operation < first + count; ++operation) {
      seconds += once(slot_offset(leg_.placed_task.slots, operation));
    }
    return seconds;
  }

  double once(std::uint64_t offset) {
    const Case& what = leg_.placed_task.task.what;
    const std::uint64_t bytes = leg_.placed_task.slots.bytes;
    const bool copying = what.op == Op::h2d || what.op == Op::d2h;
    measure::Stopwatch watch;
    Registration registration;
    if (!copying || what.memory == Memory::registered) {
      registration = register_pages((what.op == Op::d2h ? leg_.destination : leg_.source) + offset, bytes);
    }
    if (what.op == Op::pin) return watch.seconds();
    if (what.op == Op::unpin) watch.lap();
    if (copying) {
      FABRICVET_CUDA(
          cudaMemcpyAsync(leg_.destination + offset, leg_.source + offset, bytes, cudaMemcpyDefault, stream_));
      FABRICVET_CUDA(cudaStreamSynchronize(stream_));
    }
    registration.reset();
    return watch.seconds();
  }

  Leg leg_;
  int ordinal_;
  cudaStream_t stream_;
};

/// Each thread has two pinned chunks, and copies one by the CPU while the GPU copies the other.
class ChunkedTransfer : public measure::ThreadTransfer {
 public:
  ChunkedTransfer(Gpu& gpu, const Assignment& assignment)
      : leg_(assignment.legs.front()),
        ordinal_(gpu.ordinal()),
        workers_(std::max(1, leg_.placed_task.task.what.threads)),
        chunk_bytes_(measure::Chunks::largest(workers_.size())),
        pinned_(measure::Mapping::anonymous(workers_.size() * 2 * chunk_bytes_)) {}

 private:
  struct Worker {
    Stream stream = make_stream();
    std::array<Event, 2> copied{make_event(cudaEventDisableTiming), make_event(cudaEventDisableTiming)};
  };
  struct Piece {
    std::uint64_t offset = 0;
    std::uint64_t bytes = 0;
  };

  double operate(std::uint64_t first, std::uint64_t count) override {
    const Slots& slots = leg_.placed_task.slots;
    measure::Chunks chunks(count, slots.bytes, workers_.size(), leg_.placed_task.task.what.op == Op::h2d);
    const auto take = [&]() -> Piece {
      const measure::Chunks::Chunk chunk = chunks.next();
      return {slot_offset(slots, first + chunk.operation) + chunk.offset, chunk.bytes};
    };
    return measure::time_in_parallel(
        static_cast<int>(workers_.size()), [&] { FABRICVET_CUDA(cudaSetDevice(ordinal_)); },
        [&](int worker) { work(worker, take); });
  }

  void work(std::size_t index, const std::function<Piece()>& take) {
    const Worker& worker = workers_[index];
    const bool to_gpu = leg_.placed_task.task.what.op == Op::h2d;
    std::array<Piece, 2> in_flight{};
    for (std::size_t side = 0, idle = 0; idle < 2; side ^= 1U) {
      std::byte* chunk = pinned_.data() + (2 * index + side) * chunk_bytes_;
      Piece& piece = in_flight.at(side);
      if (piece.bytes > 0) FABRICVET_CUDA(cudaEventSynchronize(worker.copied.at(side).get()));
      if (!to_gpu) std::memcpy(leg_.destination + piece.offset, chunk, piece.bytes);
      piece = take();
      if (piece.bytes == 0) {
        ++idle;
        continue;
      }
      if (to_gpu) std::memcpy(chunk, leg_.source + piece.offset, piece.bytes);
      FABRICVET_CUDA(cudaMemcpyAsync(to_gpu ? leg_.destination + piece.offset : chunk,
                                     to_gpu ? chunk : leg_.source + piece.offset, piece.bytes, cudaMemcpyDefault,
                                     worker.stream.get()));
      FABRICVET_CUDA(cudaEventRecord(worker.copied.at(side).get(), worker.stream.get()));
    }
  }

  Leg leg_;
  int ordinal_;
  std::vector<Worker> workers_;
  std::uint64_t chunk_bytes_;
  PinnedMemory pinned_;
};

}  // namespace

std::unique_ptr<Transfer> make_pageable_transfer(Gpu& gpu, const Assignment& assignment) {
  if (assignment.legs.front().placed_task.task.what.memory == Memory::staged)
    return std::make_unique<ChunkedTransfer>(gpu, assignment);
  return std::make_unique<DriverTransfer>(gpu, assignment);
}

}  // namespace fabricvet::cuda

#pragma once

#include <memory>
#include <utility>

#include "cuda/gpu.hpp"
#include "measure/home.hpp"
#include "ports/backend.hpp"

namespace fabricvet::cuda {

/// GPU memory or pinned host memory, which kernels fill and check.
class GpuBuffer : public Buffer {
 public:
  /// `owner` keeps the memory alive, unless it is part of an arena.
  GpuBuffer(Gpu& gpu, std::byte* data, std::shared_ptr<void> owner = {}, measure::Home home = {})
      : gpu_(&gpu), data_(data), owner_(std::move(owner)), home_(home) {}

  std::byte* data() override { return data_; }
  void require_in_place(std::uint64_t bytes) override { home_.require(data_, bytes); }
  void fill(std::uint64_t offset, std::uint64_t bytes, std::uint64_t seed, bool complement) override;
  std::uint64_t count_wrong(std::uint64_t offset, const Slots& slots, std::uint64_t written,
                            std::uint64_t seed) override;
  void fill_operands(std::uint64_t offset, std::uint64_t elements, const Reduction& reduction, int position) override;
  void poison_results(std::uint64_t offset, std::uint64_t bytes) override;
  std::uint64_t count_wrong_results(std::uint64_t offset, std::uint64_t elements, const Reduction& reduction,
                                    std::uint64_t first) override;

 private:
  Gpu* gpu_;
  std::byte* data_;
  std::shared_ptr<void> owner_;
  measure::Home home_;
};

}  // namespace fabricvet::cuda

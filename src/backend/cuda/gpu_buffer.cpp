#include "cuda/gpu_buffer.hpp"

#include "kernels/verify.hpp"

namespace fabricvet::cuda {

void GpuBuffer::fill(std::uint64_t offset, std::uint64_t bytes, std::uint64_t seed, bool complement) {
  FABRICVET_CUDA(kernels::fill(data_ + offset, bytes, seed, complement, gpu_->service_stream()));
  gpu_->finish_service();
}

std::uint64_t GpuBuffer::count_wrong(std::uint64_t offset, const Slots& slots, std::uint64_t written,
                                     std::uint64_t seed) {
  FABRICVET_CUDA(kernels::count_wrong(data_ + offset, slots, written, seed, gpu_->counter(), gpu_->service_stream()));
  return gpu_->take_count();
}

void GpuBuffer::fill_operands(std::uint64_t offset, std::uint64_t elements, const Reduction& reduction, int position) {
  FABRICVET_CUDA(kernels::fill_operands(data_ + offset, elements, reduction, position, gpu_->service_stream()));
  gpu_->finish_service();
}

void GpuBuffer::poison_results(std::uint64_t offset, std::uint64_t bytes) {
  FABRICVET_CUDA(cudaMemsetAsync(data_ + offset, 0xff, bytes, gpu_->service_stream()));
  gpu_->finish_service();
}

std::uint64_t GpuBuffer::count_wrong_results(std::uint64_t offset, std::uint64_t elements, const Reduction& reduction,
                                             std::uint64_t first) {
  FABRICVET_CUDA(kernels::count_wrong_results(data_ + offset, elements, reduction, first, gpu_->counter(),
                                              gpu_->service_stream()));
  return gpu_->take_count();
}

}  // namespace fabricvet::cuda

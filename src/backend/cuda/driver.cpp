#include "cuda/driver.hpp"

#include <dlfcn.h>
#include <fmt/format.h>

#include "model/error.hpp"

namespace fabricvet::cuda {

void* driver_symbol(const char* name) {
  static void* const kDriver = dlopen("libcuda.so.1", RTLD_NOW | RTLD_NOLOAD);
  return kDriver == nullptr ? nullptr : dlsym(kDriver, name);
}

std::string driver_message(CUresult code) {
  const char* text = nullptr;
  FABRICVET_DRIVER(cuGetErrorString, code, &text);
  return fmt::format("{}, error {}", text != nullptr ? text : "unknown", static_cast<int>(code));
}

void check_driver(CUresult code, const char* call, const char* file, int line) {
  if (code != CUDA_SUCCESS) throw std::runtime_error(failed_call(call, driver_message(code), file, line));
}

CUdevice current_device() {
  CUdevice device = 0;
  FABRICVET_CU(cuCtxGetDevice, &device);
  return device;
}

}  // namespace fabricvet::cuda

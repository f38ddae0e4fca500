#pragma once

// CUDA's driver API, for what the runtime lacks. To link it would keep the program from starting where there is no
// driver, so it is looked up in the one that the runtime has loaded.

#include <cuda.h>

#include <string>

namespace fabricvet::cuda {

/// Null if the driver lacks it.
void* driver_symbol(const char* name);

/// Calls a function of the driver. Not for those that cuda.h renames, such as to a "_v2".
#define FABRICVET_DRIVER(function, ...) ::fabricvet::cuda::call_driver<decltype(function)>(#function, __VA_ARGS__)

/// The same, but throws with the call, its place and the driver's message unless it succeeds.
#define FABRICVET_CU(function, ...) \
  ::fabricvet::cuda::check_driver(FABRICVET_DRIVER(function, __VA_ARGS__), #function, __FILE__, __LINE__)

template <class Function>
CUresult call_driver(const char* name, auto... arguments) {
  auto* function = reinterpret_cast<Function*>(driver_symbol(name));
  return function == nullptr ? CUDA_ERROR_NOT_SUPPORTED : function(arguments...);
}

void check_driver(CUresult code, const char* call, const char* file, int line);

/// "operation not permitted, error 800".
std::string driver_message(CUresult code);

/// That of this thread's context, which `open_device` has made.
CUdevice current_device();

}  // namespace fabricvet::cuda

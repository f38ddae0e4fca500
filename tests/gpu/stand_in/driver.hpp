#pragma once

// What all the stand-in's CUDA calls share.

#include <cuda_runtime_api.h>

#include <functional>
#include <initializer_list>
#include <map>
#include <mutex>
#include <string>

#include "gpu/stand_in/rules.hpp"

#define STAND_IN_TEXT(word) #word

/// Declares `real::function` and `wrap::function` under the names that the linker's --wrap gives them.
#define STAND_IN_DECLARE(function, symbol)                 \
  namespace real {                                         \
  decltype(::function) function __asm__("__real_" symbol); \
  }                                                        \
  namespace wrap {                                         \
  decltype(::function) function __asm__("__wrap_" symbol); \
  }

/// Begins the definition of a call's stand-in. CMakeLists.txt finds the calls to wrap by this macro's name.
#define STAND_IN(function) STAND_IN_DECLARE(function, STAND_IN_TEXT(function)) cudaError_t wrap::function

namespace fabricvet::stand_in {

/// There is one in a process, as there is one CUDA runtime. Beside the machine's settings it reads:
///
///   STAND_IN_BOARD   the folder that the job's processes share
///   STAND_IN_FAILS   CALL:N, for an uncorrectable error in the Nth such call, which every later call then repeats
///   STAND_IN_FULL    if set, large allocations fail
///   STAND_IN_DAMAGES if set, this GPU's large copies leave wrong bytes
class Driver {
 public:
  static Driver& get();

  [[nodiscard]] const Machine& machine() const { return machine_; }

  /// Runs `call` unless the GPU has failed, or the rules refuse this thread a context or the streams and events.
  cudaError_t pass(const std::string& name, std::initializer_list<const void*> handles,
                   const std::function<cudaError_t()>& call);
  /// For calls that release something. They run on a failed GPU too, since its context would have lost all that.
  cudaError_t release(const std::function<cudaError_t()>& call);

  /// Asks or tells the rules about the calling thread.
  cudaError_t ask(const std::function<Answer(Rules&, Thread&)>& question);
  void tell(const std::function<void(Rules&, Thread&)>& news);

  /// cudaSuccess, or the error that sticks. Counts a call of that name.
  cudaError_t health(const std::string& name = "");

  /// Keeps an error for the calling thread's cudaGetLastError, and returns it.
  static cudaError_t note(cudaError_t code);
  static cudaError_t take_noted();

 private:
  Driver();

  Settings settings_ = process_settings();
  Machine machine_ = Machine::of_this_process();
  std::mutex mutex_;
  Rules rules_;
  std::map<std::string, int> calls_;
  bool failed_ = false;
};

}  // namespace fabricvet::stand_in

#include "gpu/stand_in/driver.hpp"

#include <fmt/format.h>
#include <nccl.h>
#include <unistd.h>

#include <cstdlib>
#include <stdexcept>
#include <utility>

#include "nccl_log/settings.hpp"
#include "probe/node.hpp"

namespace fabricvet::stand_in {
namespace {

struct ThreadState {
  Thread thread;
  cudaError_t last_error = cudaSuccess;
};

ThreadState& this_thread() {
  thread_local ThreadState state;
  return state;
}

cudaError_t code_of(Answer answer) {
  switch (answer) {
    case Answer::success: return cudaSuccess;
    case Answer::invalid_value: return cudaErrorInvalidValue;
    case Answer::invalid_device: return cudaErrorInvalidDevice;
    case Answer::devices_unavailable: return cudaErrorDevicesUnavailable;
    case Answer::invalid_resource_handle: return cudaErrorInvalidResourceHandle;
    case Answer::peer_access_unsupported: return cudaErrorPeerAccessUnsupported;
    case Answer::too_many_peers: return cudaErrorTooManyPeers;
  }
  return cudaErrorUnknown;
}

Board board_of(const Settings& settings) {
  if (!settings.contains("BOARD")) throw std::invalid_argument("set STAND_IN_BOARD to a new folder");
  return Board(settings.at("BOARD"));
}

/// NCCL has a runtime of its own and sees the real GPU, so it gets the settings of --share-gpu.
// NOLINTBEGIN(concurrency-mt-unsafe): this runs before main.
[[gnu::constructor]] void let_nccl_ranks_share() {
  int version = 0;
  ncclGetVersion(&version);
  const auto nothing_chosen = [](const char*) { return std::string(); };
  for (const auto& [name, value] :
       nccl_log::shared_gpu_settings(version, probe::host_name(), std::to_string(getpid()), nothing_chosen))
    setenv(name.c_str(), value.c_str(), 1);
}
// NOLINTEND(concurrency-mt-unsafe)

}  // namespace

Driver::Driver() : rules_(machine_, board_of(settings_), std::to_string(getpid())) {}

Driver& Driver::get() {
  static Driver driver;
  // `run` ends so.
  [[maybe_unused]] static const int kRegistered =
      std::at_quick_exit([] { driver.tell([](Rules& rules, Thread&) { rules.finish(); }); });
  return driver;
}

cudaError_t Driver::pass(const std::string& name, std::initializer_list<const void*> handles,
                         const std::function<cudaError_t()>& call) {
  cudaError_t code = ask([&](Rules& rules, Thread& thread) {
    Answer answer = rules.need_context(thread);
    for (const void* handle : handles) {
      if (answer == Answer::success) answer = rules.use(thread, handle);
    }
    return answer;
  });
  if (code == cudaSuccess) code = health(name);
  return code == cudaSuccess ? call() : code;
}

cudaError_t Driver::release(const std::function<cudaError_t()>& call) {
  cudaError_t code = ask([](Rules& rules, Thread& thread) { return rules.need_context(thread); });
  if (code == cudaSuccess) code = call();
  return code == cudaSuccess ? health() : code;
}

cudaError_t Driver::ask(const std::function<Answer(Rules&, Thread&)>& question) {
  const std::lock_guard lock(mutex_);
  return note(code_of(question(rules_, this_thread().thread)));
}

void Driver::tell(const std::function<void(Rules&, Thread&)>& news) {
  const std::lock_guard lock(mutex_);
  news(rules_, this_thread().thread);
}

cudaError_t Driver::health(const std::string& name) {
  const std::lock_guard lock(mutex_);
  const auto fails = settings_.find("FAILS");
  if (fails != settings_.end() && fails->second == fmt::format("{}:{}", name, ++calls_[name])) failed_ = true;
  return failed_ ? cudaErrorECCUncorrectable : cudaSuccess;
}

cudaError_t Driver::note(cudaError_t code) {
  if (code != cudaSuccess) this_thread().last_error = code;
  return code;
}

cudaError_t Driver::take_noted() { return std::exchange(this_thread().last_error, cudaSuccess); }

}  // namespace fabricvet::stand_in

// Preloaded into one rank by test_faults.py, and linked into nothing: its first communicator takes $CONNECT_SECONDS to
// connect. With $CONNECT_ALOUD, NCCL's log shows a new connection twice a second meanwhile.

#include <dlfcn.h>
#include <nccl.h>
#include <unistd.h>

#include <chrono>
#include <cstdlib>
#include <filesystem>
#include <string>
#include <string_view>
#include <tuple>

namespace {

/// Through NCCL's own descriptor, which it opened after the program's, so that neither writes over the other.
void log_a_connection() {
  int descriptor = -1;
  for (const auto& entry : std::filesystem::directory_iterator("/proc/self/fd")) {
    std::error_code gone;
    if (read_symlink(entry, gone).string().find("nccl-log") != std::string::npos)
      descriptor = std::max(descriptor, std::stoi(entry.path().filename()));
  }
  constexpr std::string_view kLine = "host:1:1 [0] NCCL INFO Channel 00/1 : 900[0] -> 901[0] via P2P/IPC\n";
  std::ignore = write(descriptor, kLine.data(), kLine.size());
}

}  // namespace

// NOLINTBEGIN(concurrency-mt-unsafe,readability-identifier-naming): one thread calls it, and the name is NCCL's.
ncclResult_t ncclCommGetAsyncError(ncclComm_t comm, ncclResult_t* asyncError) {
  static const auto began = std::chrono::steady_clock::now();
  static int lines = 0;
  const auto real = reinterpret_cast<decltype(&ncclCommGetAsyncError)>(dlsym(RTLD_NEXT, "ncclCommGetAsyncError"));
  const ncclResult_t code = real(comm, asyncError);
  const double seconds = std::chrono::duration<double>(std::chrono::steady_clock::now() - began).count();
  const char* slow = std::getenv("CONNECT_SECONDS");
  if (slow == nullptr || seconds > std::stod(slow)) return code;
  for (; std::getenv("CONNECT_ALOUD") != nullptr && lines < 2 * seconds; ++lines) log_a_connection();
  *asyncError = ncclInProgress;
  return code;
}
// NOLINTEND(concurrency-mt-unsafe,readability-identifier-naming)

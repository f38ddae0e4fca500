#include "nccl_log/settings.hpp"

#include <fmt/format.h>

#include <cstdlib>
#include <fstream>
#include <sstream>

#include "nccl_log/text.hpp"

namespace fabricvet::nccl_log {
namespace {

// NOLINTBEGIN(concurrency-mt-unsafe): the caller has one thread.
std::string environment_value(const char* variable) {
  const char* value = std::getenv(variable);
  return value != nullptr ? value : "";
}

}  // namespace

std::string users_setting(const char* variable) {
  if (const char* value = std::getenv(variable)) return value;
  auto own_file = environment_value("NCCL_CONF_FILE");
  if (own_file.empty()) own_file = environment_value("HOME") + "/.nccl.conf";
  for (const char* path : {own_file.c_str(), "/etc/nccl.conf"}) {
    std::ostringstream text;
    text << std::ifstream(path).rdbuf();
    if (auto value = configured_value(text.str(), variable); !value.empty()) return value;
  }
  return "";
}
// NOLINTEND(concurrency-mt-unsafe)

std::string configured_value(std::string_view text, std::string_view variable) {
  const auto start = fmt::format("{}=", variable);
  for (auto line : split(text, '\n')) {
    if (line.ends_with('\r')) line.remove_suffix(1);
    if (line.starts_with(start)) return std::string(line.substr(start.size()));
  }
  return "";
}

Settings needed_settings(int version, const Chosen& chosen) {
  // It overrides a communicator's own setting, and no wait on a blocking one could be given up. Merely to remove it
  // from the environment would leave an nccl.conf in force.
  Settings settings{{"NCCL_COMM_BLOCKING", "0"}};
  // Older versions give a pair of nodes one or two channels, of about 14 GB/s each, and a sound NIC would look slow.
  // The variable holds for every communicator, so it asks for no more than fills 400 Gb/s.
  if (version < kChannelsPerCommunicatorSince && chosen("NCCL_NCHANNELS_PER_NET_PEER").empty()) {
    settings.emplace("NCCL_NCHANNELS_PER_NET_PEER", "4");
  }
  return settings;
}

Settings shared_gpu_settings(int version, const std::string& node, const std::string& process, const Chosen& chosen) {
  constexpr int kSeveralRanksOnGpuSince = 23000;
  // An older version accepts them only if it takes each for a host of its own, and then joins them by sockets.
  const bool in_node = version >= kSeveralRanksOnGpuSince;
  Settings settings{{"NCCL_HOSTID", "fabricvet-" + (in_node ? node : process)}};
  Settings defaults{{"NCCL_SOCKET_IFNAME", "lo"}, {"NCCL_IB_DISABLE", "1"}};
  if (in_node) {
    settings.insert({{"NCCL_MULTI_RANK_GPU_ENABLE", "1"}, {"NCCL_NVLS_ENABLE", "0"}});
    defaults.emplace("NCCL_MAX_CTAS", "8");  // The GPU must hold the channels of all its ranks.
  }
  std::erase_if(defaults, [&](const auto& each) { return !chosen(each.first.c_str()).empty(); });
  settings.merge(defaults);
  return settings;
}

bool is_ruled_out_by_settings(std::string_view message) { return contains(message, "o algorithm/protocol available"); }

}  // namespace fabricvet::nccl_log

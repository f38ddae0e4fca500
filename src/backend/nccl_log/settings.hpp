// NCCL's settings: what the user has chosen, and what this program needs.
#pragma once

#include <functional>
#include <map>
#include <string>
#include <string_view>

namespace fabricvet::nccl_log {

using Settings = std::map<std::string, std::string>;
using Chosen = std::function<std::string(const char*)>;

/// What a run's options ask of NCCL.
struct Needs {
  std::string nics;            ///< For NCCL_IB_HCA; empty to leave the user's.
  std::string shared_on_node;  ///< The node's name if its ranks share a GPU, else empty.
};

/// The value that the text of an nccl.conf gives to a variable; empty if none.
std::string configured_value(std::string_view text, std::string_view variable);

/// Looks where NCCL does, in its order: the environment, the user's file, the system's. Empty if none has the variable.
/// Only while there is one thread.
std::string users_setting(const char* variable);

/// The first version, as ncclGetVersion gives it, whose communicators can each have their own channels per net peer.
inline constexpr int kChannelsPerCommunicatorSince = 22800;

/// The variables to put in the environment, where they win over the files. `version` is the older of the header's and
/// the library's, and `chosen` tells the user's settings.
Settings needed_settings(int version, const Chosen& chosen);

/// The same for ranks that share a GPU. `version` is the library's, and `process` is unlike that of any other.
Settings shared_gpu_settings(int version, const std::string& node, const std::string& process, const Chosen& chosen);

/// Whether NCCL's message says that NCCL_ALGO or NCCL_PROTO has left it no way to run a collective.
bool is_ruled_out_by_settings(std::string_view message);

}  // namespace fabricvet::nccl_log

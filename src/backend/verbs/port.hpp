#pragma once

#include <cstddef>
#include <cstdint>
#include <string>

#include "ports/backend.hpp"
#include "verbs/api.hpp"
#include "verbs/settings.hpp"

namespace fabricvet::verbs {

/// Memory that a port may read and write.
struct Region {
  Owned<ibv_mr> handle;
  std::byte* data;
  const char* kind;  ///< As a row's transport ends: "HOST", "GDRDMA/DMABUF" or "GDRDMA/PEERMEM".
};

/// An open RDMA port.
class Port {
 public:
  /// `name` is as Nic::name. Throws Unsupported if the job cannot use the device.
  Port(const Api& api, const Settings& settings, std::string name);

  /// Reads the port's state and address again. Throws Unsupported if it is up and has no address to use.
  void refresh();

  /// `gpu` owns the memory, or is null for the host's. Throws Unsupported with the likely cause.
  [[nodiscard]] Region register_memory(std::byte* data, std::uint64_t bytes, Backend* gpu) const;

  [[nodiscard]] const Api& api() const { return *api_; }
  [[nodiscard]] const Settings& settings() const { return *settings_; }
  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] std::uint8_t number() const { return number_; }
  [[nodiscard]] ibv_pd* domain() const { return domain_.get(); }
  [[nodiscard]] const ibv_device_attr& device() const { return device_; }
  [[nodiscard]] const ibv_port_attr& state() const { return state_; }
  [[nodiscard]] bool is_up() const { return state_.state == IBV_PORT_ACTIVE || state_.state == IBV_PORT_ACTIVE_DEFER; }
  [[nodiscard]] bool is_roce() const { return state_.link_layer == IBV_LINK_LAYER_ETHERNET; }
  [[nodiscard]] int gid_index() const { return gid_index_; }
  [[nodiscard]] const Gid& gid() const { return gid_; }

  /// Throws with the port's name unless `error` is 0.
  void require(int error, const char* doing) const;

 private:
  [[nodiscard]] Gid gid_at(int index) const;

  const Api* api_;
  const Settings* settings_;
  std::string name_;
  std::uint8_t number_ = 1;
  Owned<ibv_context> context_;
  Owned<ibv_pd> domain_;
  ibv_device_attr device_{};
  ibv_port_attr state_{};
  int gid_index_ = 0;
  Gid gid_;
};

/// Why memory could not be registered. `memlock` is the limit in bytes, and `peermem` whether that module is loaded.
std::string why_unregistered(int error, std::uint64_t bytes, bool on_gpu, std::uint64_t memlock, bool peermem);

}  // namespace fabricvet::verbs

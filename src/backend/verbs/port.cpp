#include "verbs/port.hpp"

#include <fmt/format.h>
#include <sys/resource.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <utility>

#include "model/units.hpp"

namespace fabricvet::verbs {
namespace {

ibv_context* open_by_name(const Api& api, const std::string& name) {
  int count = 0;
  const std::unique_ptr<ibv_device*, void (*)(ibv_device**)> devices(api.get_device_list(&count), api.free_device_list);
  for (int i = 0; devices && i < count; ++i) {
    ibv_device* device = devices.get()[i];
    if (name != device->name) continue;
    if (device->transport_type == IBV_TRANSPORT_IWARP)
      throw Unsupported("iWARP connects only through a connection manager, which the verbs engine does not use");
    if (ibv_context* context = api.open_device(device)) return context;
    throw Unsupported(fmt::format("the job cannot open {}: {}", name, words_for_errno(errno)));
  }
  throw Unsupported(fmt::format("libibverbs does not list {}: the job lacks /dev/infiniband or its provider", name));
}

}  // namespace

Port::Port(const Api& api, const Settings& settings, std::string name)
    : api_(&api),
      settings_(&settings),
      name_(std::move(name)),
      context_(open_by_name(api, name_.substr(0, name_.find(':'))), api.close_device),
      domain_(api.alloc_pd(context_.get()), api.dealloc_pd) {
  require(domain_ ? 0 : errno, "make a protection domain");
  if (const std::size_t colon = name_.find(':'); colon != std::string::npos)
    number_ = static_cast<std::uint8_t>(std::stoi(name_.substr(colon + 1)));
  require(api.query_device(context_.get(), &device_), "tell its limits");
}

void Port::require(int error, const char* doing) const {
  if (error != 0) throw std::runtime_error(fmt::format("{} cannot {}: {}", name_, doing, words_for_errno(error)));
}

Gid Port::gid_at(int index) const {
  Gid gid;
  ibv_gid entry{};
  if (api_->query_gid(context_.get(), number_, index, &entry) != 0) return gid;
  std::memcpy(gid.bytes.data(), &entry, sizeof entry);
  if (!is_roce() || !gid.is_set()) return gid;
  // In a container, the entries of other namespaces have no type that can be read.
  std::string type;
  std::getline(
      std::ifstream(fmt::format("{}/ports/{}/gid_attrs/types/{}", context_->device->ibdev_path, number_, index)), type);
  gid.roce_version = type.ends_with("v2") ? 2 : type.ends_with("v1") ? 1 : 0;
  return gid;
}

void Port::refresh() {
  require(api_->query_port(context_.get(), number_, &state_), "tell its state");
  if (!is_up() || (gid_.is_set() && gid_at(gid_index_).bytes == gid_.bytes)) return;
  gid_index_ = choose_gid(*settings_, is_roce(), state_.gid_tbl_len, [&](int index) { return gid_at(index); });
  gid_ = gid_at(gid_index_);
  if (!gid_.is_set())
    throw Unsupported(fmt::format("{} has no GID {}: check its address and NCCL_IB_GID_INDEX", name_, gid_index_));
}

Region Port::register_memory(std::byte* data, std::uint64_t bytes, Backend* gpu) const {
  const unsigned access = IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_READ |
                          (settings_->relaxed_ordering ? IBV_ACCESS_RELAXED_ORDERING : 0);
  const auto address = reinterpret_cast<std::uintptr_t>(data);
  if (gpu != nullptr && api_->reg_dmabuf_mr != nullptr) {
    const auto page = static_cast<std::uint64_t>(sysconf(_SC_PAGESIZE));
    const std::uint64_t offset = address % page;
    if (const int file = gpu->export_dma_buf(data - offset, (offset + bytes + page - 1) / page * page); file >= 0) {
      ibv_mr* region = api_->reg_dmabuf_mr(domain(), offset, bytes, address, file, static_cast<int>(access));
      close(file);
      if (region != nullptr) return {{region, api_->dereg_mr}, data, "GDRDMA/DMABUF"};
    }
  }
  if (ibv_mr* region = api_->reg_mr_iova2(domain(), data, bytes, address, access))
    return {{region, api_->dereg_mr}, data, gpu != nullptr ? "GDRDMA/PEERMEM" : "HOST"};
  const int error = errno;
  rlimit limit{RLIM_INFINITY, RLIM_INFINITY};
  getrlimit(RLIMIT_MEMLOCK, &limit);
  std::error_code absent;
  const bool peermem = std::filesystem::exists("/sys/module/nvidia_peermem", absent);
  throw Unsupported(fmt::format("{}{} {}", kNotTested, name_,
                                why_unregistered(error, bytes, gpu != nullptr, limit.rlim_cur, peermem)));
}

std::string why_unregistered(int error, std::uint64_t bytes, bool on_gpu, std::uint64_t memlock, bool peermem) {
  std::string cause = words_for_errno(error);
  if ((error == ENOMEM || error == EPERM) && memlock != RLIM_INFINITY) {
    cause = fmt::format("the memlock limit is {} (ulimit -l)", format_size(static_cast<std::int64_t>(memlock)));
  } else if (on_gpu && !peermem) {
    cause = "dma-buf is not available, and the module nvidia-peermem is not loaded";
  }
  return fmt::format("cannot register {} of {} memory: {}", format_size(static_cast<std::int64_t>(bytes)),
                     on_gpu ? "GPU" : "host", cause);
}

}  // namespace fabricvet::verbs

#include "verbs/api.hpp"

#include <dlfcn.h>
#include <fmt/format.h>

#include <system_error>

#include "ports/transfer.hpp"

namespace fabricvet::verbs {

Api::Api(const std::string& file) {
  const std::string name = file.empty() ? "libibverbs.so.1" : file;
  // Never closed: MPI and NCCL may use the same library and its providers.
  void* library = dlopen(name.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr) throw Unsupported(fmt::format("{} cannot be loaded", name));
  const auto find = [&]<class Function>(Function& function, const char* symbol, bool needed = true) {
    function = reinterpret_cast<Function>(dlsym(library, symbol));
    if (function == nullptr && needed) throw Unsupported(fmt::format("{} is too old: it lacks {}", name, symbol));
  };
  find(get_device_list, "ibv_get_device_list");
  find(free_device_list, "ibv_free_device_list");
  find(open_device, "ibv_open_device");
  find(close_device, "ibv_close_device");
  find(query_device, "ibv_query_device");
  find(query_port, "ibv_query_port");
  find(query_gid, "ibv_query_gid");
  find(alloc_pd, "ibv_alloc_pd");
  find(dealloc_pd, "ibv_dealloc_pd");
  find(reg_mr_iova2, "ibv_reg_mr_iova2");
  find(reg_dmabuf_mr, "ibv_reg_dmabuf_mr", false);
  find(dereg_mr, "ibv_dereg_mr");
  find(create_cq, "ibv_create_cq");
  find(destroy_cq, "ibv_destroy_cq");
  find(create_qp, "ibv_create_qp");
  find(modify_qp, "ibv_modify_qp");
  find(destroy_qp, "ibv_destroy_qp");
}

std::string words_for_errno(int error) { return std::generic_category().message(error); }

std::string words_for_completion(ibv_wc_status status) {
  const auto words = [&]() -> const char* {
    switch (status) {
      case IBV_WC_RETRY_EXC_ERR:
        return "the other port did not answer: one of the two, or the path between them, carries nothing, or their "
               "GIDs or partitions differ";
      case IBV_WC_LOC_PROT_ERR:
        return "the NIC could not reach its own node's memory; with GPU memory, ACS or the IOMMU is the usual cause";
      case IBV_WC_REM_OP_ERR: return "the other NIC could not reach its node's memory";
      case IBV_WC_REM_INV_REQ_ERR: return "the other NIC refused the request";
      case IBV_WC_REM_ACCESS_ERR: return "the other NIC refused access to its memory";
      case IBV_WC_RNR_RETRY_EXC_ERR: return "the other end was not ready to receive";
      case IBV_WC_WR_FLUSH_ERR: return "the connection was closed by an earlier error";
      case IBV_WC_FATAL_ERR: return "the NIC has failed";
      default: return "the NIC could not complete a transfer";
    }
  };
  return fmt::format("{} (completion status {})", words(), static_cast<int>(status));
}

}  // namespace fabricvet::verbs

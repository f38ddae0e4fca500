// A libibverbs whose device rxe3 puts every byte of a large buffer one page from its place.

#include <dlfcn.h>
#include <infiniband/verbs.h>

#include <cstddef>
#include <cstdint>
#include <string_view>

ibv_mr* ibv_reg_mr_iova2(ibv_pd* pd, void* addr, std::size_t length, std::uint64_t iova, unsigned access) {
  constexpr std::size_t kPage = 4096;
  const auto real = reinterpret_cast<decltype(&ibv_reg_mr_iova2)>(dlsym(RTLD_NEXT, "ibv_reg_mr_iova2"));
  const std::size_t shift =
      std::string_view(std::data(pd->context->device->name)) == "rxe3" && length > kPage ? kPage : 0;
  ibv_mr* region = real(pd, static_cast<std::byte*>(addr) + shift, length, iova, access);
  // No page may follow the last buffer.
  return region != nullptr ? region : real(pd, static_cast<std::byte*>(addr) - shift, length, iova, access);
}

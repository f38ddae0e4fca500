#include "html/checksum.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <openssl/evp.h>
#include <openssl/sha.h>

#include <array>
#include <fstream>
#include <memory>
#include <vector>

#include "model/error.hpp"

namespace fabricvet::html {

std::string checksum_of(const std::filesystem::path& path) {
  const std::unique_ptr<EVP_MD_CTX, decltype(&EVP_MD_CTX_free)> hash(EVP_MD_CTX_new(), EVP_MD_CTX_free);
  bool hashed = hash && EVP_DigestInit_ex(hash.get(), EVP_sha256(), nullptr) == 1;
  std::ifstream file(path, std::ios::binary);
  std::vector<char> block(std::size_t{1} << 20U);
  while (hashed && file.read(block.data(), std::ssize(block)).gcount() > 0)
    hashed = EVP_DigestUpdate(hash.get(), block.data(), file.gcount()) == 1;
  std::array<unsigned char, SHA256_DIGEST_LENGTH> digest{};
  if (!hashed || !file.eof() || EVP_DigestFinal_ex(hash.get(), digest.data(), nullptr) != 1)
    throw UsageError(fmt::format("cannot compute the SHA-256 checksum of '{}'.", path.string()));
  return fmt::format("{:02x}", fmt::join(digest, ""));
}

}  // namespace fabricvet::html

#include "input/file.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cerrno>
#include <cstdint>
#include <cstdio>
#include <memory>
#include <optional>
#include <system_error>

#include "input/encoding.hpp"
#include "model/error.hpp"
#include "model/units.hpp"

namespace fabricvet::input {
namespace {

struct CloseFile {
  void operator()(std::FILE* file) const { static_cast<void>(std::fclose(file)); }
};

std::optional<std::string> as_utf8(std::string_view bytes) {
  if (const char* wide = utf16_of(bytes)) return Decoder(wide).whole(bytes);
  if (auto text = Decoder("UTF-8").whole(bytes)) return text;
  return Decoder("WINDOWS-1252").whole(bytes);
}

}  // namespace

std::string plain_text(std::string_view bytes, const std::string& name) {
  const std::optional<std::string> utf8 = as_utf8(bytes);
  if (!utf8 || utf8->find('\0') != std::string::npos) {
    throw UsageError(fmt::format("{} is not a text file. Save it as plain text in UTF-8.", name));
  }
  return with_plain_spaces(with_each_replaced(with_each_replaced(*utf8, "\r\n", "\n"), "\r", "\n"));
}

std::string read_small_file(const std::filesystem::path& path, std::size_t limit) {
  const auto unreadable = [&](int code) {
    return UsageError(fmt::format("cannot read {}: {}.", path.string(), std::generic_category().message(code)));
  };
  const std::unique_ptr<std::FILE, CloseFile> file(std::fopen(path.c_str(), "rb"));
  if (!file) throw unreadable(errno);
  std::error_code no_size;
  const bool known_larger = std::filesystem::file_size(path, no_size) > limit && !no_size;
  std::string bytes;
  for (std::size_t had = 0; !known_larger && bytes.size() == had && had <= limit;) {
    const std::size_t wanted = std::min(kLargestFile, limit + 1 - had);
    bytes.resize(had + wanted);
    bytes.resize(had + std::fread(&bytes[had], 1, wanted, file.get()));
    had += wanted;
  }
  if (std::ferror(file.get()) != 0) throw unreadable(errno);
  if (known_larger || bytes.size() > limit) {
    throw UsageError(fmt::format("{} is larger than the limit of {}. Is it the right file?", path.string(),
                                 format_size(static_cast<std::int64_t>(limit))));
  }
  return plain_text(bytes, path.string());
}

}  // namespace fabricvet::input

#include "input/file.hpp"

#include <fmt/format.h>
#include <iconv.h>

#include <cerrno>
#include <cstdint>
#include <cstdio>
#include <memory>
#include <optional>
#include <system_error>

#include "model/error.hpp"
#include "model/units.hpp"

namespace fabricvet::input {
namespace {

struct CloseFile {
  void operator()(std::FILE* file) const { static_cast<void>(std::fclose(file)); }
};

struct CloseConverter {
  void operator()(void* converter) const { iconv_close(converter); }
};

/// Nothing if the bytes are not in that encoding.
std::optional<std::string> decoded(std::string bytes, const char* encoding) {
  iconv_t opened = iconv_open("UTF-8", encoding);
  if (reinterpret_cast<std::intptr_t>(opened) == -1) return std::nullopt;
  const std::unique_ptr<void, CloseConverter> converter(opened);
  std::string text(3 * bytes.size(), '\0');
  char* from = bytes.data();
  char* to = text.data();
  std::size_t unread = bytes.size();
  std::size_t room = text.size();
  if (iconv(converter.get(), &from, &unread, &to, &room) == static_cast<std::size_t>(-1)) return std::nullopt;
  text.resize(text.size() - room);
  return text;
}

std::optional<std::string> as_utf8(std::string_view bytes) {
  const std::string copy(bytes);
  // Without a byte order mark, UTF-16 shows by the zero half of its first character.
  if (bytes.starts_with("\xff\xfe") || bytes.find('\0') == 1) return decoded(copy, "UTF-16LE");
  if (bytes.starts_with("\xfe\xff") || bytes.find('\0') == 0) return decoded(copy, "UTF-16BE");
  if (auto text = decoded(copy, "UTF-8")) return text;
  return decoded(copy, "WINDOWS-1252");
}

std::string with_each_replaced(std::string_view text, std::string_view old, std::string_view replacement) {
  std::string result;
  for (auto at = text.find(old); at != std::string_view::npos; at = text.find(old)) {
    result.append(text.substr(0, at)).append(replacement);
    text.remove_prefix(at + old.size());
  }
  return result.append(text);
}

}  // namespace

std::string plain_text(std::string_view bytes, const std::string& name) {
  const std::optional<std::string> utf8 = as_utf8(bytes);
  if (!utf8 || utf8->find('\0') != std::string::npos) {
    throw UsageError(fmt::format("{} is not a text file. Save it as plain text in UTF-8.", name));
  }
  std::string text = with_each_replaced(with_each_replaced(*utf8, "\r\n", "\n"), "\r", "\n");
  // The byte order mark, a zero-width space, and the end-of-file mark of DOS.
  for (const std::string_view unseen : {"\ufeff", "\u200b", "\x1a"}) text = with_each_replaced(text, unseen, "");
  for (const std::string_view space : {"\u00a0", "\u202f"}) text = with_each_replaced(text, space, " ");
  return text;
}

std::string read_small_file(const std::filesystem::path& path, std::size_t limit) {
  const auto unreadable = [&](int code) {
    return UsageError(fmt::format("cannot read {}: {}.", path.string(), std::generic_category().message(code)));
  };
  const std::unique_ptr<std::FILE, CloseFile> file(std::fopen(path.c_str(), "rb"));
  if (!file) throw unreadable(errno);
  std::string bytes(limit + 1, '\0');
  bytes.resize(std::fread(bytes.data(), 1, bytes.size(), file.get()));
  if (std::ferror(file.get()) != 0) throw unreadable(errno);
  if (bytes.size() > limit) {
    throw UsageError(fmt::format("{} is larger than the limit of {}. Is it the right file?", path.string(),
                                 format_size(static_cast<std::int64_t>(limit))));
  }
  return plain_text(bytes, path.string());
}

}  // namespace fabricvet::input

#pragma once

#include <cstddef>
#include <filesystem>
#include <string>
#include <string_view>

namespace fabricvet::input {

inline constexpr std::size_t kLargestFile = std::size_t{1} << 20U;

/// The text of a file that a person wrote, as `plain_text` gives it. A pipe will do. Throws UsageError with the path
/// and the cause, and reads no more than `limit` bytes to find that the file is longer.
std::string read_small_file(const std::filesystem::path& path, std::size_t limit = kLargestFile);

/// UTF-8 with no byte order mark, '\n' line ends and ordinary spaces, from UTF-8, UTF-16 or Windows-1252. Throws
/// UsageError, which begins with `name`, for what is not text.
std::string plain_text(std::string_view bytes, const std::string& name);

}  // namespace fabricvet::input

#pragma once

#include <filesystem>
#include <span>

namespace fabricvet::store {

/// Puts the bytes at `path` in one step that survives a crash. Throws Problem.
void publish(std::span<const char> bytes, const std::filesystem::path& path);

}  // namespace fabricvet::store

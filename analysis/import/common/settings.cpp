#include "import/common/settings.hpp"

#include <algorithm>
#include <utility>

#include "import/common/words.hpp"
#include "model/utf8.hpp"

namespace fabricvet::import {
namespace {

constexpr std::size_t kMostSettings = 48;
constexpr std::size_t kLongestSetting = 80;

/// Not those that only say where messages go, or whom to call, which differ from job to job.
bool bears_on_speed(std::string_view name) {
  return name.size() <= kLongestSetting &&
         starts_with_any(name,
                         {"NCCL_", "RCCL_", "OFI_NCCL_", "FI_", "UCX_", "OMPI_MCA_", "MPICH_", "MV2_", "I_MPI_"}) &&
         !contains(name, "DEBUG") && !contains(name, "LOG_") && !contains(name, "DUMP") && !name.ends_with("COMM_ID");
}

}  // namespace

void ShellSettings::take(std::string_view line) {
  if (!contains(line, "_") || !(contains(line, "=") || contains(line, "unset ")) || line.starts_with("# ") ||
      contains(line, "CCL INFO"))
    return;
  const auto words = words_of(line);
  const auto has = [&](std::string_view word) { return std::find(words.begin(), words.end(), word) != words.end(); };
  const bool unsets = has("unset");
  Values& values = has("export") || words.size() == 1 ? exported_ : for_command_;
  for (std::string_view word : words) {
    word.remove_prefix(std::min(word.size(), word.find_first_not_of("'\"")));
    const std::string_view name = word.substr(0, word.find('='));
    if (!bears_on_speed(name)) continue;
    if (unsets) exported_.erase(std::string(name));
    if (unsets || name.size() == word.size() || (values.size() >= kMostSettings && !values.contains(name))) continue;
    std::string& value = values[std::string(name)] = cut_to(word.substr(name.size() + 1), kLongestSetting);
    std::erase_if(value, [](char c) { return c == '\'' || c == '"'; });
  }
}

std::string ShellSettings::use() {
  Values values = std::exchange(for_command_, {});
  values.insert(exported_.begin(), exported_.end());
  std::string text;
  for (const auto& [name, value] : values) text.append(text.empty() ? "" : "\n").append(name).append("=").append(value);
  return text;
}

}  // namespace fabricvet::import

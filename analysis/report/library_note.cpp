#include "report/library_note.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <set>

namespace fabricvet::report {

std::string library_note(const Figures& figures) {
  constexpr std::size_t kMostValues = 8;
  std::vector<std::string> items;
  const auto add = [&](std::string_view label, auto&& value_of) {
    std::set<std::string> seen;
    for (const Measurement* row : figures.rows) {
      const std::string text = value_of(*row);
      for (const std::string_view value : split(text, ',')) seen.emplace(value);
    }
    seen.erase("");
    if (seen.empty()) return;
    std::vector<std::string> values(seen.begin(), seen.end());
    values.resize(std::min(values.size(), kMostValues));
    if (seen.size() > kMostValues) values.push_back(fmt::format("{} more", seen.size() - kMostValues));
    items.push_back(fmt::format("{} {}", label, fmt::join(values, ", ")));
  };
  add("via", [](const Measurement& row) { return row.transport; });
  add("NIC", [](const Measurement& row) { return row.src_nic + "," + row.dst_nic; });
  add("algorithm", [](const Measurement& row) { return row.algorithm; });
  add("protocol", [](const Measurement& row) { return row.protocol; });
  add("channels", [](const Measurement& row) { return row.channels > 0 ? fmt::to_string(row.channels) : ""; });
  return fmt::format("{}", fmt::join(items, "; "));
}

}  // namespace fabricvet::report

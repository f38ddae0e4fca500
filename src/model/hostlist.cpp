#include "model/hostlist.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <tuple>

namespace fabricvet {
namespace {

constexpr std::string_view kDigits = "0123456789";

/// A name cut before its trailing number. `digits` is empty if it has none, or one too long for Slurm to count with.
struct NumberedName {
  std::string_view prefix;
  std::string_view digits;
  long long number = 0;
};

NumberedName cut_number(std::string_view name) {
  const std::size_t start = name.find_last_not_of(kDigits) + 1;
  if (start == name.size() || name.size() - start > 15) return {name, {}};
  return {name.substr(0, start), name.substr(start), std::stoll(std::string(name.substr(start)))};
}

}  // namespace

bool natural_less(std::string_view a, std::string_view b) {
  const NumberedName x = cut_number(a);
  const NumberedName y = cut_number(b);
  return std::tie(x.prefix, x.number, x.digits) < std::tie(y.prefix, y.number, y.digits);
}

std::string compress_hostlist(std::vector<std::string> names) {
  std::sort(names.begin(), names.end(), natural_less);
  names.erase(std::unique(names.begin(), names.end()), names.end());
  std::vector<std::string> items;
  for (std::size_t i = 0; i < names.size();) {
    const std::size_t start = i;
    const NumberedName head = cut_number(names[i]);
    std::vector<std::string> ranges;
    while (i < names.size() && !head.digits.empty() && cut_number(names[i]).prefix == head.prefix) {
      const NumberedName first = cut_number(names[i]);
      // Slurm pads every number of a range to the width of the first.
      const auto nth = [&](long long n) { return fmt::format("{:0{}}", first.number + n, first.digits.size()); };
      long long length = 1;
      for (++i; i < names.size() && names[i] == fmt::format("{}{}", first.prefix, nth(length)); ++i) ++length;
      ranges.push_back(length == 1 ? nth(0) : fmt::format("{}-{}", nth(0), nth(length - 1)));
    }
    i = std::max(i, start + 1);
    items.push_back(i == start + 1 ? names[start] : fmt::format("{}[{}]", head.prefix, fmt::join(ranges, ",")));
  }
  return fmt::format("{}", fmt::join(items, ","));
}

}  // namespace fabricvet

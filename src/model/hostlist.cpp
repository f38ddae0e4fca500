#include "model/hostlist.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <tuple>

#include "model/error.hpp"
#include "model/names.hpp"
#include "model/utf8.hpp"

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

[[noreturn]] void refuse_hostlist(std::string_view list) {
  throw UsageError(fmt::format("'{}' is not a host list such as node[01-16,20].", cut_to(list, 64)));
}

/// Each stem with each number of `ranges`, such as "01-16,20", behind it.
std::vector<std::string> with_numbers(const std::vector<std::string>& stems, std::string_view ranges,
                                      std::size_t most) {
  std::vector<std::string> names;
  for (const std::string& stem : stems) {
    for (const std::string_view range : split(ranges, ',')) {
      const NumberedName first = cut_number(range.substr(0, range.find('-')));
      const NumberedName last = cut_number(range.substr(range.find('-') + 1));
      if (!first.prefix.empty() || !last.prefix.empty() || first.digits.empty() || last.digits.empty() ||
          last.number < first.number) {
        refuse_hostlist(fmt::format("{}[{}]", stem, ranges));
      }
      if (names.size() + (last.number - first.number) >= most) throw UsageError("the host list has too many names.");
      for (long long n = first.number; n <= last.number; ++n)
        names.push_back(fmt::format("{}{:0{}}", stem, n, first.digits.size()));
    }
  }
  return names;
}

}  // namespace

std::vector<std::string> expand_hostlist(std::string_view list, std::size_t most) {
  constexpr std::size_t kLongestName = 255;
  std::vector<std::string> names;
  for (std::string_view rest = list; !rest.empty(); rest.remove_prefix(std::min<std::size_t>(1, rest.size()))) {
    std::vector<std::string> stems(1);
    while (!rest.empty() && rest.front() != ',') {
      const std::size_t end = std::min(rest.find_first_of("[],"), rest.size());
      if (stems.back().size() + end > kLongestName) refuse_hostlist(list);
      for (std::string& stem : stems) stem += trim(rest.substr(0, end));
      rest.remove_prefix(end);
      if (rest.empty() || rest.front() == ',') break;
      const std::size_t close = rest.find(']');
      if (close == 0 || close == std::string_view::npos) refuse_hostlist(list);
      stems = with_numbers(stems, rest.substr(1, close - 1), most - names.size());
      rest.remove_prefix(close + 1);
    }
    if (!stems.front().empty()) names.insert(names.end(), stems.begin(), stems.end());
    if (names.size() > most) throw UsageError("the host list has too many names.");
  }
  return names;
}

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

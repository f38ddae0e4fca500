#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cmath>

#include "input/tree.hpp"
#include "input/yaml.hpp"
#include "model/units.hpp"

namespace fabricvet::input {
namespace {

constexpr double kFastestGbps = 1e6;
constexpr double kLongestMicroseconds = 3600e6;

bool is_one_of(std::string_view word, std::initializer_list<std::string_view> choices) {
  return std::find(choices.begin(), choices.end(), word) != choices.end();
}

/// GB/s in one of the unit. Nothing for an unknown unit, or one whose letter case does not tell bits from bytes.
std::optional<double> gbps_in(std::string_view unit) {
  if (unit.empty()) return 1;
  const std::string lower = lowercase(unit);
  const std::size_t power = std::string_view("kmgt").find(lower.front());
  if (power == std::string_view::npos) return std::nullopt;
  const bool binary = lower.size() > 1 && lower[1] == 'i';
  const double scale = std::pow(binary ? 1024.0 : 1000.0, static_cast<double>(power + 1)) / 1e9;
  std::string_view rest = std::string_view(lower).substr(binary ? 2 : 1);
  for (const std::string_view per_second : {"/s", "/sec", "ps"}) {
    if (rest.ends_with(per_second)) rest.remove_suffix(per_second.size());
  }
  if (is_one_of(rest, {"bit", "bits"})) return scale / 8;
  if (is_one_of(rest, {"byte", "bytes"})) return scale;
  if (rest != "b" || unit.front() == lower.front()) return std::nullopt;
  return unit[binary ? 2 : 1] == 'B' ? scale : scale / 8;
}

std::optional<double> microseconds_in(const std::string& unit) {
  if (is_one_of(unit, {"ns", "nsec"})) return 1e-3;
  if (is_one_of(unit, {"", "us", "usec", "\u00b5s", "\u03bcs"})) return 1;
  if (is_one_of(unit, {"ms", "msec"})) return 1e3;
  if (is_one_of(unit, {"s", "sec"})) return 1e6;
  return std::nullopt;
}

}  // namespace

std::pair<double, std::string> Value::quantity(std::string_view wanted) const {
  const std::string typed = text();
  const char* const last = typed.data() + typed.size();
  double value = 0;
  const auto [end, error] = std::from_chars(typed.data() + (typed.starts_with('+') ? 1 : 0), last, value);
  if (error != std::errc{} || !std::isfinite(value)) refuse_as_not(wanted);
  const std::string_view rest = trim(std::string_view(end, last - end));
  if (rest == ",") refuse(fmt::format("'{}' ends with a comma. Remove it.", excerpt(typed)));
  if (rest.starts_with(',')) {
    refuse(fmt::format("'{}' has a comma in it. Write decimals with a point, and no thousands separator.",
                       excerpt(typed)));
  }
  return {value, std::string(rest)};
}

bool Value::boolean() const {
  const std::string typed = lowercase(text());
  if (is_one_of(typed, {"true", "yes", "y", "on", "1"})) return true;
  if (!is_one_of(typed, {"false", "no", "n", "off", "0"})) refuse_as_not("true or false");
  return false;
}

std::int64_t Value::count(std::int64_t least, std::int64_t most) const {
  const std::string wanted = fmt::format("a whole number from {} to {}", least, most);
  const auto [value, rest] = quantity(wanted);
  const std::string typed = text();
  // Read again as an integer, since a double drops the low bits of a large seed.
  std::int64_t whole = 0;
  const auto parsed =
      std::from_chars(typed.data() + (typed.starts_with('+') ? 1 : 0), typed.data() + typed.size(), whole);
  if (!rest.empty() || parsed.ec != std::errc{} || static_cast<double>(whole) != value) refuse_as_not(wanted);
  // "1.000" is a thousand in much of the world.
  if (whole < least || whole > most || typed.ends_with(".000")) refuse_as_not(wanted);
  return whole;
}

double Value::number(double least, double most) const {
  const std::string wanted = fmt::format("a number from {} to {}", least, most);
  const auto [value, rest] = quantity(wanted);
  if (!rest.empty() || value < least || value > most) refuse_as_not(wanted);
  return value;
}

double Value::ratio(double least, double most) const {
  const std::string wanted = fmt::format("a ratio from {} to {}, such as 2 or 2:1", least, most);
  auto [value, rest] = quantity(wanted);
  if (rest.starts_with(':')) {
    const std::string_view below = trim(std::string_view(rest).substr(1));
    double divisor = 0;
    const char* const last = below.data() + below.size();
    if (std::from_chars(below.data(), last, divisor).ptr != last || !(divisor > 0)) refuse_as_not(wanted);
    value /= divisor;
    rest.clear();
  }
  if (!rest.empty() || value < least || value > most) refuse_as_not(wanted);
  return value;
}

double Value::share(double most) const {
  const std::string wanted = fmt::format("a share from 0 to {:g}%, written as 10% or 0.1", 100 * most);
  const auto [value, unit] = quantity(wanted);
  const double part = unit.empty() ? value : value / 100;
  if (!is_one_of(lowercase(unit), {"", "%", "percent"}) || part < 0 || part > most) refuse_as_not(wanted);
  return part;
}

std::int64_t Value::size() const {
  const auto [value, unit] = quantity("a size such as 4096, 64K or 1GiB");
  try {
    return parse_size(unit.empty() ? fmt::to_string(value) : fmt::format("{} {}", value, excerpt(unit)));
  } catch (const UsageError& error) {
    refuse(fmt::format("{}: {}", key_, error.what()));
  }
}

double Value::gbps() const {
  constexpr std::string_view kWanted =
      "a rate above 0 and up to 1000 TB/s, such as 48, 48 GB/s (bytes) or 400 Gb/s (bits)";
  const auto [value, unit] = quantity(kWanted);
  const double rate = value * gbps_in(unit).value_or(0);
  if (rate <= 0 || rate > kFastestGbps) refuse_as_not(kWanted);
  return rate;
}

double Value::microseconds() const {
  constexpr std::string_view kWanted = "a time above 0 and up to an hour, such as 5, 5 us or 1.5 ms";
  const auto [value, unit] = quantity(kWanted);
  const double time = value * microseconds_in(lowercase(unit)).value_or(0);
  if (time <= 0 || time > kLongestMicroseconds) refuse_as_not(kWanted);
  return time;
}

}  // namespace fabricvet::input

#include "fabric/identity.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace fabricvet::fabric {
namespace {

constexpr std::size_t kGuidDigits = 16;

/// The number behind any of the prefixes, which a space, '-' or '_' may follow.
std::optional<int> number_after(std::string_view text, std::initializer_list<std::string_view> prefixes) {
  for (const std::string_view prefix : prefixes) {
    if (!text.starts_with(prefix)) continue;
    const std::string_view rest = text.substr(std::min(text.find_first_not_of(" -_", prefix.size()), text.size()));
    if (const auto number = whole_number(rest)) return number;
  }
  return std::nullopt;
}

}  // namespace

std::optional<int> whole_number(std::string_view text) {
  if (text.empty() || text.size() > 9 || text.find_first_not_of(kDigits) != std::string_view::npos) return std::nullopt;
  return std::stoi(std::string(text));
}

std::string guid_from(std::string_view text) {
  std::string digits = lowercase(text);
  if (digits.starts_with("0x")) digits.erase(0, 2);
  std::erase(digits, ':');
  if (digits.size() > kGuidDigits || digits.find_first_not_of("0123456789abcdef") != std::string::npos ||
      digits.find_first_not_of('0') == std::string::npos) {
    return "";
  }
  return std::string(kGuidDigits - digits.size(), '0') + digits;
}

std::string guid_in_name(std::string_view name) {
  if (name.size() < kGuidDigits) return "";
  const std::string prefix = lowercase(name.substr(0, name.size() - kGuidDigits));
  const bool marked =
      prefix.empty() || prefix == "0x" || prefix == "s" || prefix == "s-" || prefix == "h" || prefix == "h-";
  return marked ? guid_from(name.substr(prefix.size())) : "";
}

std::string device_key(std::string_view name, DeviceKind kind) {
  const bool is_address = name.find_first_not_of("0123456789.") == std::string_view::npos;
  return lowercase(kind == DeviceKind::host && !is_address ? name.substr(0, name.find('.', 1)) : name);
}

std::string port_key(std::string_view port, DeviceKind kind) {
  std::string key = lowercase(port);
  if (kind == DeviceKind::fabric_switch) {
    const auto number = number_after(key, {"", "p", "port", "u1/p"});
    return number ? std::to_string(*number) : key;
  }
  const std::size_t mark = std::min({key.find(':'), key.find('/'), key.size()});
  const std::optional<int> number = mark == key.size() ? 1 : number_after(key.substr(mark + 1), {"", "p"});
  if (!number) return key;
  key.resize(mark);
  if (const auto index = number_after(key, {"mlx4_"})) key = fmt::format("mlx5_{}", *index);
  if (const auto nth = number_after(key, {"", "hca", "u", "p", "port", "ib port"}); nth > 0)
    key = fmt::format("mlx5_{}", *nth - 1);
  return number == 1 ? key : fmt::format("{}:{}", key, *number);
}

std::string end_key(const CableEnd& end) {
  if (end.device.empty()) return "\t\t" + end.guid;
  return lowercase(end.device) + '\t' + port_key(end.port, end.kind);
}

std::string family_of(std::string_view name) {
  std::string family = lowercase(name);
  std::erase_if(family, [](char c) { return kDigits.find(c) != std::string_view::npos; });
  return family;
}

std::string name_of_end(const CableEnd& end) {
  if (end.device.empty()) return end.guid.empty() ? "an adapter without a name" : "adapter 0x" + end.guid;
  if (end.port.empty()) return end.device;
  return fmt::format("{} {}{}", end.device, whole_number(end.port) ? "port " : "", end.port);
}

}  // namespace fabricvet::fabric

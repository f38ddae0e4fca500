#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cctype>

#include "judge/contract/read.hpp"
#include "model/units.hpp"

namespace fabricvet::judge {
namespace {

constexpr int kMostExpectedNodes = 100'000;
constexpr int kMostExpectedPerNode = 1024;
constexpr int kFastestGbit = 100'000;
constexpr std::size_t kMostPortEntries = 16;
constexpr double kMostOversubscription = 64;
constexpr std::string_view kLeastPrefix = "min_";

std::vector<std::string_view> expect_keys() {
  std::vector<std::string_view> keys(kNames<ExpectKey>.begin(), kNames<ExpectKey>.end());
  keys.insert(keys.end(),
              {"min_driver", "min_cuda", "min_nccl", "min_kernel", "min_bios", "min_vbios", "min_nic_firmware"});
  return keys;
}

ExpectKey key_named(std::string_view word) {
  return named<ExpectKey>(word.substr(word.starts_with(kLeastPrefix) ? kLeastPrefix.size() : 0))
      .value_or(ExpectKey::nodes);
}

void read_versions(const input::Value& value, Expectation& term) {
  term.names = texts_of(value);
  for (std::string& version : term.names) {
    if (version.starts_with(">=")) {
      term.or_later = true;
      version = std::string(trim(std::string_view(version).substr(2)));
    }
    // NVIDIA calls its drivers' branches so.
    if (term.key == ExpectKey::driver && lowercase(version).starts_with('r')) version.erase(0, 1);
    if (version.ends_with(".*") || version.ends_with(".x")) version.resize(version.size() - 2);
    if (version.empty() || std::isalnum(static_cast<unsigned char>(version.front())) == 0 ||
        version.find_first_of("<>=*,") != std::string::npos || version.ends_with('+')) {
      value.refuse(fmt::format("write a version such as 550.54, a list such as [550, 570], or min_{} for a minimum.",
                               name_of(term.key)));
    }
  }
  if (term.or_later && term.names.size() > 1) value.refuse("a minimum version takes one value, not a list.");
}

void read_ports(const input::Value& section, const Expectation& model, Criteria& criteria) {
  const std::vector<input::Value> entries = section.list();
  if (entries.empty() || entries.size() > kMostPortEntries) {
    section.refuse(
        fmt::format("ports takes 1 to {} entries such as {{role: other, count: 2, gbit: 200}}.", kMostPortEntries));
  }
  for (const input::Value& entry : entries) {
    const input::Map map = entry.map(words("role", "count", "gbit"));
    Expectation& term = criteria.expectations.emplace_back(model);
    term.line = entry.line();
    term.role = map.at("role").word(words("fabric", "other")) == 0 ? PortRole::fabric : PortRole::other;
    if (const auto count = map.find("count")) term.value = static_cast<double>(count->count(1, kMostExpectedPerNode));
    if (const auto gbit = map.find("gbit")) term.gbit = static_cast<int>(gbit->count(1, kFastestGbit));
    if (map.entries().size() == 1) entry.refuse("this entry asks for nothing. Add count or gbit.");
    std::vector<std::string> pieces;
    for (const auto& [key, value] : map.entries()) pieces.push_back(fmt::format("{}: {}", key, as_written(value)));
    term.text = fmt::format("ports: {{{}}}", fmt::join(pieces, ", "));
  }
}

double seconds_in(const input::Value& value) {
  const std::string text = value.text();
  // "soak: 24" is as likely to mean hours as seconds.
  if (std::isdigit(static_cast<unsigned char>(text.back())) != 0) value.refuse("soak needs a unit, as in 30m or 2h.");
  try {
    return parse_seconds(text);
  } catch (const UsageError& error) {
    value.refuse(error.what());
  }
}

void read_value(const input::Value& value, Expectation& term) {
  const auto count = [&](int least, int most) { term.value = static_cast<double>(value.count(least, most)); };
  switch (term.key) {
    case ExpectKey::nodes: count(1, kMostExpectedNodes); break;
    case ExpectKey::gpus_per_node: count(1, kMostExpectedPerNode); break;
    case ExpectKey::nics_per_node: count(0, kMostExpectedPerNode); break;
    case ExpectKey::nic_gbit: count(1, kFastestGbit); break;
    case ExpectKey::gpu_model: term.names = {value.text()}; break;
    case ExpectKey::oversubscription: term.value = value.ratio(1, kMostOversubscription); break;
    case ExpectKey::soak: term.value = seconds_in(value); break;
    case ExpectKey::tests:
      for (const input::Value& test : value.list()) term.tests.push_back(test.name<Test>());
      break;
    default: read_versions(value, term);
  }
}

}  // namespace

ExpectKey read_expect_key(const input::Value& value) {
  const std::vector<std::string_view> keys = expect_keys();
  return key_named(keys[value.word(keys)]);
}

void read_expectations(const input::Value& section, int group, Criteria& criteria) {
  const input::Map map = section.map(expect_keys());
  for (const auto& [word, value] : map.entries()) {
    Expectation term{{value.line(), "", group}, key_named(word)};
    term.or_later = word.starts_with(kLeastPrefix);
    if (term.key == ExpectKey::ports) {
      read_ports(value, term, criteria);
      continue;
    }
    read_value(value, term);
    term.text = fmt::format("{}: {}", word, as_written(value));
    if (term.key == ExpectKey::oversubscription) {
      if (group >= 0) value.refuse("oversubscription applies to the whole fabric. Move it out of the group.");
      criteria.oversubscription = term.value;
      criteria.states_oversubscription = true;
    }
    criteria.expectations.push_back(std::move(term));
  }
}

}  // namespace fabricvet::judge

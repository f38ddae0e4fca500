#include "judge/criteria.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <functional>
#include <limits>
#include <map>

#include "input/yaml.hpp"
#include "model/columns.hpp"

namespace fabricvet::judge {
namespace {

constexpr std::size_t kMostLimits = 1000;
constexpr int kMostExpectedNodes = 100'000;
constexpr int kMostExpectedPerNode = 1024;
constexpr double kMostOversubscription = 64;
/// Below 1, so that a bare "1", meant as 1%, is refused.
constexpr double kWidestTolerance = 0.9;

struct BoundedFigure {
  std::string_view min_key;
  std::string_view max_key;
  double Measurement::*figure;
  std::string_view unit;
};

constexpr std::array kBoundedFigures{
    BoundedFigure{"min_gbps", "max_gbps", &Measurement::gbps, "GB/s"},
    BoundedFigure{"min_busbw_gbps", "max_busbw_gbps", &Measurement::busbw_gbps, "GB/s"},
    BoundedFigure{"min_time_us", "max_time_us", &Measurement::time_us, "us"},
    BoundedFigure{"min_p99_us", "max_p99_us", &Measurement::p99_us, "us"},
    BoundedFigure{"min_slowdown", "max_slowdown", &Measurement::slowdown, "times"},
    BoundedFigure{"min_p99_slowdown", "max_p99_slowdown", &Measurement::p99_slowdown, "times"},
    BoundedFigure{"min_enqueue_us", "max_enqueue_us", &Measurement::enqueue_us, "us"},
};

std::int64_t size_or_zero(const input::Value& value) { return value.text() == "0" ? 0 : value.size(); }

/// What the user wrote for a column of type T, spelled as the export spells it.
template <class T>
std::string wanted_cell(const input::Value& value, std::string_view unit) {
  if constexpr (std::is_enum_v<T>) {
    return as_cell(value.name<T>());
  } else if constexpr (std::is_same_v<T, bool>) {
    return as_cell(value.boolean());
  } else if constexpr (std::is_integral_v<T>) {
    return as_cell(unit == "B" ? size_or_zero(value) : value.count(0, std::numeric_limits<T>::max()));
  } else if constexpr (std::is_floating_point_v<T>) {
    return as_cell(value.number(0, 1e12));
  } else {
    return value.text();
  }
}

class LimitReader {
 public:
  LimitReader() {
    for (const BoundedFigure& each : kBoundedFigures) keys_.insert(keys_.end(), {each.min_key, each.max_key});
    keys_.insert(keys_.end(), {"min_bytes", "max_bytes"});
    visit_columns({}, {}, {}, [&]<class T>(const char* name, const T&, const char* unit) {
      keys_.emplace_back(name);
      columns_[name] = [unit](const input::Value& value) { return wanted_cell<T>(value, unit); };
    });
  }

  [[nodiscard]] Limit read(const input::Value& entry) const {
    const input::Map map = entry.map(keys_);
    Limit limit{.line = entry.line()};
    std::vector<std::string> pieces;
    for (const auto& [key, value] : map.entries()) {
      pieces.push_back(fmt::format("{}: {}", key, value.text()));
      if (columns_.contains(key)) limit.cells.emplace_back(key, columns_.at(key)(value));
    }
    limit.text = fmt::format("{{{}}}", fmt::join(pieces, ", "));
    if (const auto value = map.find("min_bytes")) limit.min_bytes = size_or_zero(*value);
    if (const auto value = map.find("max_bytes")) limit.max_bytes = size_or_zero(*value);
    if (map.find("max_bytes")) limit.min_bytes = std::max<std::int64_t>(limit.min_bytes, 0);
    if (limit.min_bytes > limit.max_bytes) entry.refuse("min_bytes is above max_bytes, so no row could match.");
    for (const BoundedFigure& each : kBoundedFigures) add_bounds(map, each, limit.bounds);
    if (limit.bounds.empty()) {
      entry.refuse(
          "this limit has no bound. Add min_ or max_ of gbps, busbw_gbps, time_us, p99_us, slowdown, p99_slowdown or "
          "enqueue_us, "
          "such as 'min_gbps: 48'.");
    }
    return limit;
  }

 private:
  static void add_bounds(const input::Map& map, const BoundedFigure& each, std::vector<Bound>& bounds) {
    double least = 0;
    for (const std::string_view key : {each.min_key, each.max_key}) {
      const std::optional<input::Value> value = map.find(key);
      if (!value) continue;
      const double bound = each.unit == "GB/s" ? value->gbps()
                           : each.unit == "us" ? value->microseconds()
                                               : value->number(0, 1e6);
      if (bound < least) value->refuse(fmt::format("{} is above {}, so no row could pass.", each.min_key, key));
      least = bound;
      bounds.push_back({each.figure, key == each.min_key, bound, std::string(each.unit)});
    }
  }

  std::vector<std::string_view> keys_;
  std::map<std::string, std::function<std::string(const input::Value&)>> columns_;
};

void read_expectations(const input::Value& section, Criteria& criteria) {
  const input::Map map =
      section.map(words("nodes", "gpus_per_node", "nics_per_node", "nic_gbit", "gpu_model", "oversubscription"));
  const auto count = [&](std::string_view key, int least, int most) -> std::optional<int> {
    if (const auto value = map.find(key)) return static_cast<int>(value->count(least, most));
    return std::nullopt;
  };
  criteria.nodes = count("nodes", 1, kMostExpectedNodes);
  criteria.gpus_per_node = count("gpus_per_node", 1, kMostExpectedPerNode);
  criteria.nics_per_node = count("nics_per_node", 0, kMostExpectedPerNode);
  constexpr int kFastestGbit = 100'000;
  criteria.nic_gbit = count("nic_gbit", 1, kFastestGbit);
  if (const auto value = map.find("gpu_model")) criteria.gpu_model = value->text();
  criteria.states_oversubscription = map.find("oversubscription").has_value();
  if (const auto value = map.find("oversubscription"))
    criteria.oversubscription = value->ratio(1, kMostOversubscription);
}

void read_tolerance(const input::Value& section, Criteria& criteria) {
  const input::Map map = section.map(words("warn", "fail"));
  if (const auto fail = map.find("fail")) criteria.fail = fail->share(kWidestTolerance);
  const auto warn = map.find("warn");
  criteria.states_tolerance = !map.entries().empty();
  criteria.warn = warn ? warn->share(kWidestTolerance) : std::min(criteria.warn, criteria.fail);
  if (criteria.warn > criteria.fail) {
    section.refuse(fmt::format("warn ({:g}%) is above fail ({:g}%). Lower warn, or raise fail.", 100 * criteria.warn,
                               100 * criteria.fail));
  }
}

void read_limits(const input::Value& section, Criteria& criteria) {
  const std::vector<input::Value> entries = section.list();
  if (entries.size() > kMostLimits) {
    section.refuse(fmt::format("there are {} limits, and at most {} are allowed.", entries.size(), kMostLimits));
  }
  const LimitReader reader;
  for (const input::Value& entry : entries) criteria.limits.push_back(reader.read(entry));
}

}  // namespace

Criteria parse_criteria(const std::string& text, const std::string& name) {
  const input::Map sections = input::load(text, name).map(words("expect", "tolerance", "limits"));
  Criteria criteria;
  if (const auto section = sections.find("expect")) read_expectations(*section, criteria);
  if (const auto section = sections.find("tolerance")) read_tolerance(*section, criteria);
  if (const auto section = sections.find("limits")) read_limits(*section, criteria);
  return criteria;
}

}  // namespace fabricvet::judge

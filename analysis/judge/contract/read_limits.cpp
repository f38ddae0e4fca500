#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <functional>
#include <limits>
#include <map>

#include "judge/contract/read.hpp"
#include "model/columns.hpp"

namespace fabricvet::judge {
namespace {

constexpr std::size_t kMostLimits = 1000;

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

struct RelativeBound {
  std::string_view key;
  BoundKind kind;
};

constexpr std::array kRelativeBounds{RelativeBound{"min_total_gbps", BoundKind::node_total},
                                     RelativeBound{"min_of_line_rate", BoundKind::of_line_rate},
                                     RelativeBound{"min_of_median", BoundKind::of_median}};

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
    for (const RelativeBound& each : kRelativeBounds) keys_.push_back(each.key);
    keys_.insert(keys_.end(), {"min_bytes", "max_bytes", "nic"});
    visit_columns({}, {}, {}, [&]<class T>(const char* name, const T&, const char* unit) {
      keys_.emplace_back(name);
      columns_[name] = [unit](const input::Value& value) { return wanted_cell<T>(value, unit); };
    });
  }

  [[nodiscard]] Limit read(const input::Value& entry) const {
    const input::Map map = entry.map(keys_);
    Limit limit{{entry.line()}};
    std::vector<std::string> pieces;
    for (const auto& [key, value] : map.entries()) {
      pieces.push_back(fmt::format("{}: {}", key, as_written(value)));
      if (columns_.contains(key)) limit.cells.emplace_back(key, columns_.at(key)(value));
    }
    limit.text = fmt::format("{{{}}}", fmt::join(pieces, ", "));
    if (const auto value = map.find("nic")) limit.nics = texts_of(*value);
    if (const auto value = map.find("min_bytes")) limit.min_bytes = size_or_zero(*value);
    if (const auto value = map.find("max_bytes")) limit.max_bytes = size_or_zero(*value);
    if (map.find("max_bytes")) limit.min_bytes = std::max<std::int64_t>(limit.min_bytes, 0);
    if (limit.min_bytes > limit.max_bytes) entry.refuse("min_bytes is above max_bytes, so no row could match.");
    for (const BoundedFigure& each : kBoundedFigures) add_bounds(map, each, limit.bounds);
    for (const auto& [key, kind] : kRelativeBounds) {
      if (const auto value = map.find(key)) {
        const double least = kind == BoundKind::node_total ? value->gbps() : value->share();
        limit.bounds.push_back({&Measurement::gbps, true, least, "GB/s", kind});
      }
    }
    if (limit.bounds.empty()) {
      entry.refuse(
          "this limit has no bound. Add min_ or max_ of gbps, busbw_gbps, time_us, p99_us, slowdown, p99_slowdown or "
          "enqueue_us, or min_total_gbps, min_of_line_rate or min_of_median, such as 'min_gbps: 48'.");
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

}  // namespace

void read_limits(const input::Value& section, int group, Criteria& criteria) {
  const std::vector<input::Value> entries = section.list();
  if (const std::size_t count = criteria.limits.size() + entries.size(); count > kMostLimits)
    section.refuse(fmt::format("there are {} limits, and at most {} are allowed.", count, kMostLimits));
  const LimitReader reader;
  for (const input::Value& entry : entries) criteria.limits.emplace_back(reader.read(entry)).group = group;
}

}  // namespace fabricvet::judge

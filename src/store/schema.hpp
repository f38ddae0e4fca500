#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <type_traits>

#include "model/run.hpp"

namespace fabricvet::store {

inline constexpr std::int32_t kFormatVersion = 1;
/// A reader that knows no history would judge the latest figures alone, and could pass what has failed.
inline constexpr std::int32_t kMergedFormatVersion = 2;

inline constexpr std::size_t kMostRows = 10'000'000;
inline constexpr std::size_t kMostSamples = 500'000'000;
inline constexpr std::size_t kLongestText = std::size_t{64} << 10U;       ///< Bytes in one cell.
inline constexpr std::size_t kLargestTextColumn = std::size_t{1} << 30U;  ///< Rows times width.

/// Each table with its essential columns. A table that has none may be absent, as any new table is from older files.
void tables(auto& run, auto&& visit) {
  visit("nodes", run.inventory.nodes, "name");
  visit("ranks", run.inventory.ranks, "node_index,gpu");
  visit("links", run.inventory.links, "");
  visit("nics", run.inventory.nics, "");
  visit("members", run.inventory.members, "");
  visit("cables", run.inventory.cables, "");
  visit("logs", run.logs, "");
  visit("log_events", run.log_events, "");
  visit("baseline_parts", run.baseline.parts, "");
  visit("baseline_figures", run.baseline.figures, "");
  visit("norms", run.norms, "");
  visit("soaked", run.soaked, "");
  visit("losses", run.losses, "");
  visit("stalls", run.stalls, "");
  visit("counter_history", run.counter_history, "");
  visit("time_spent", run.time_spent, "");
  visit("plan", run.plan, "test,op,engine,bytes,round,src_rank,dst_rank,group");
  visit("measurements", run.measurements, "test,op,engine,bytes,round,src_rank,dst_rank,group,status,wrong_bytes");
}

inline constexpr const char* kEssentialAttributes = "source,complete";

/// Calls visit(name, unit, member) for each field of Row, where member(row) is that field of any row. Walking the
/// list of fields once for each column, rather than for each cell, is what keeps large tables quick.
template <class Row>
void for_each_column(auto&& visit) {
  const Row model{};
  Row::fields(model, [&]<class T>(const char* name, const T& field, const char* unit) {
    // NOLINTBEGIN(cppcoreguidelines-pro-type-reinterpret-cast): `fields` gives references, not member pointers.
    const std::ptrdiff_t offset = reinterpret_cast<const char*>(&field) - reinterpret_cast<const char*>(&model);
    visit(
        name, unit, [offset]<class Any>(Any & row) -> auto& {
          using Byte = std::conditional_t<std::is_const_v<Any>, const char, char>;
          using Field = std::conditional_t<std::is_const_v<Any>, const T, T>;
          return *reinterpret_cast<Field*>(reinterpret_cast<Byte*>(&row) + offset);
        });
    // NOLINTEND(cppcoreguidelines-pro-type-reinterpret-cast)
  });
}

struct ProvenanceEntry {
  std::string key;
  std::string value;

  static void fields(auto& self, auto&& visit) {
    visit("key", self.key, "");
    visit("value", self.value, "");
  }
};

/// A measurement's place in /samples/time_us.
struct SampleRange {
  std::int64_t start = 0;
  std::int64_t count = 0;

  static void fields(auto& self, auto&& visit) {
    visit("sample_start", self.start, "");
    visit("sample_count", self.count, "");
  }
};

/// Throws Problem if a row refers to a rank, node or group that the inventory lacks, or a part that the baseline does.
void check_indices(const Run& run, const Batches& measurements);

/// The run's own measurements. It must outlive them.
Batches batches_of(const Run& run);

}  // namespace fabricvet::store

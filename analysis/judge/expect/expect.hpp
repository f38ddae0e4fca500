#pragma once

// What each row should read. Each yardstick gives a reading for every row that it can judge, good or bad.

#include <optional>
#include <string>
#include <vector>

#include "judge/reading.hpp"
#include "judge/run_index.hpp"

namespace fabricvet::judge {

/// The row's figure, not yet held against anything.
Reading reading_of(const RunIndex& index, std::size_t row, Yardstick by);

/// Whether it is a copy one way and alone between GPUs that have no peer access.
bool is_only_staged(const Inventory& inventory, const Task& task);

Readings against_peers(const RunIndex& index);
/// The rows, sorted into those that are each other's peers.
std::vector<std::vector<std::size_t>> peer_classes(const RunIndex& index, const std::vector<std::size_t>& rows);
/// The plain case against the line rate of its links.
Readings against_floors(const RunIndex& index);
/// Loaded transfers and collectives against what the same links carried alone.
Readings against_links_alone(const RunIndex& index);
Readings against_baseline(const RunIndex& index);
/// The last quarter of each of a soak's series against its first.
Readings against_soak_start(const RunIndex& index);

/// Holds each single timing against those beside it in its log. The shortfalls that none bears out are cleared, and the
/// grave ones added to `lone`.
void weigh_single_timings(const RunIndex& index, Readings& readings, std::vector<const Reading*>& lone);

/// For each rank, its index among the baseline's GPUs, or -1.
std::vector<int> match_baseline(const RunIndex& index);
/// Older drivers leave the maker's name out, and some logs the whole name.
bool is_other_model(std::string_view a, std::string_view b);

}  // namespace fabricvet::judge

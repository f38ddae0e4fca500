#include <algorithm>

#include "judge/criteria.hpp"
#include "model/columns.hpp"

namespace fabricvet::judge {

std::vector<std::size_t> selected_rows(const Run& run, const Limit& limit) {
  // By position, so that no row pays for comparing column names. Null where the limit takes any cell.
  std::vector<const std::string*> wanted;
  const std::string* wanted_test = nullptr;
  visit_columns(run, {}, {}, [&](const char* name, const auto&, const char*) {
    const auto cell =
        std::find_if(limit.cells.begin(), limit.cells.end(), [&](const auto& each) { return each.first == name; });
    wanted.push_back(cell == limit.cells.end() ? nullptr : &cell->second);
    if (std::string_view(name) == "test") wanted_test = wanted.back();
  });

  // A limit that is older than verbs, loopback, congestion, racks and buffers must go on selecting the rows that it
  // did.
  const auto names = [&](const char* column, auto value) {
    return std::count(limit.cells.begin(), limit.cells.end(), std::pair(std::string(column), as_cell(value))) > 0;
  };
  const bool takes_loopback = names("route", Route::loopback);
  const bool takes_verbs =
      takes_loopback || names("engine", Engine::verbs) || names("load", Load::congested) || !limit.nics.empty();
  const auto has_port = [&](const Measurement& row) {
    const auto is_named = [&](std::string_view port) { return std::ranges::count(limit.nics, port) > 0; };
    return row.task.what.test != Test::collective && (std::ranges::any_of(split(row.src_nic, '+'), is_named) ||
                                                      std::ranges::any_of(split(row.dst_nic, '+'), is_named));
  };

  std::vector<std::size_t> rows;
  for (std::size_t i = 0; i < run.measurements.size(); ++i) {
    const Measurement& row = run.measurements[i];
    if (row.task.what.bytes < limit.min_bytes || row.task.what.bytes > limit.max_bytes) continue;
    if (row.task.what.route == Route::loopback ? !takes_loopback
                                               : row.task.what.engine == Engine::verbs && !takes_verbs)
      continue;
    if (row.task.what.load >= Load::congested && !names("load", row.task.what.load)) continue;
    if (row.task.what.scope == Scope::rack && !names("scope", Scope::rack)) continue;
    if (row.task.what.buffers != Buffers::plain && !names("buffers", row.task.what.buffers)) continue;
    // nvbandwidth's figures between nodes are of the test `net` too, as in older imports.
    const bool as_net = row.task.what.test == Test::rack && row.task.what.tool != Tool::none;
    if (row.task.what.test == Test::rack && !as_net && !names("test", Test::rack)) continue;
    if (!limit.nics.empty() && !has_port(row)) continue;
    bool matches = true;
    std::size_t column = 0;
    visit_columns(run, row, ends_of(run.inventory, row.task), [&](const char*, const auto& value, const char*) {
      const std::string* cell = wanted[column++];
      if (cell != nullptr && matches)
        matches = as_cell(value) == *cell || (as_net && cell == wanted_test && *cell == "net");
    });
    if (matches) rows.push_back(i);
  }
  return rows;
}

}  // namespace fabricvet::judge

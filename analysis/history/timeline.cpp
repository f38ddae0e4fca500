#include "history/timeline.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <functional>
#include <tuple>

#include "model/error.hpp"

namespace fabricvet::history {
namespace {

std::string kind_of(const Run& run) {
  if (run.source == Source::simulated || run.source == Source::imported) return std::string(name_of(run.source));
  return fmt::format("of the {} backend{}", name_of(run.source), run.share_gpu ? " with --share-gpu" : "");
}

/// Tells apart copies of a run that has grown, or that someone has edited.
struct Digest {
  std::vector<std::size_t> rows;  ///< Of the measurements up to and including each.
  std::size_t rest = 0;
  std::size_t losses = 0;
  bool complete = false;

  explicit Digest(Run run) : losses(run.losses.size()), complete(run.complete) {
    run.criteria.clear();  // A merge may have given it others.
    std::size_t hash = 0;
    const auto add = [&]<class T>(const char* /*name*/, const T& value, const char* /*unit*/) {
      hash = hash * 1'000'003 + std::hash<T>()(value);
    };
    for (const Measurement& row : run.measurements) {
      Measurement::fields(row, add);
      rows.push_back(hash);
    }
    Run::fields(run, add);
    for (const Rank& rank : run.inventory.ranks) Rank::fields(rank, add);
    for (const Nic& nic : run.inventory.nics) Nic::fields(nic, add);
    for (const Node& node : run.inventory.nodes) Node::fields(node, add);
    rest = hash + run.stalls.size();
  }

  [[nodiscard]] auto order() const { return std::tuple(rows.size(), losses, complete, rest); }

  /// Whether this has all that the other has.
  [[nodiscard]] bool takes_in(const Digest& other) const {
    if (order() == other.order()) return true;
    return !other.complete && rows.size() >= other.rows.size() && losses >= other.losses &&
           (other.rows.empty() || rows[other.rows.size() - 1] == other.rows.back());
  }
};

/// `copies` have one id.
void add_distinct(std::vector<PastRun> copies, std::vector<PastRun>& runs) {
  const auto is_same = [](const PastRun& a, const PastRun& b) { return a.path == b.path && a.group == b.group; };
  copies.erase(std::unique(copies.begin(), copies.end(), is_same), copies.end());
  if (copies.size() == 1) return runs.push_back(std::move(copies.front()));
  std::vector<std::pair<Digest, PastRun>> read;
  for (PastRun& copy : copies) read.emplace_back(Digest(copy.read()), copy);
  std::ranges::stable_sort(read, std::greater<>(), [](const auto& each) { return each.first.order(); });
  for (auto each = read.begin(); each != read.end(); ++each) {
    if (std::none_of(read.begin(), each, [&](const auto& other) { return other.first.takes_in(each->first); }))
      runs.push_back(each->second);
  }
}

}  // namespace

void require_alike(const std::vector<Input>& inputs) {
  for (const Input& input : inputs) {
    if (kind_of(input.head) == kind_of(inputs.front().head)) continue;
    throw UsageError(fmt::format("these runs do not belong together: {} is {}, and {} is {}.", inputs.front().name,
                                 kind_of(inputs.front().head), input.name, kind_of(input.head)));
  }
}

std::vector<PastRun> timeline_of(const std::vector<Input>& inputs) {
  std::vector<PastRun> all;
  for (const Input& input : inputs) all.insert(all.end(), input.runs.begin(), input.runs.end());
  std::ranges::sort(all, {},
                    [](const PastRun& run) { return std::tie(run.began, run.id, run.file, run.path, run.group); });
  std::vector<PastRun> runs;
  for (auto first = all.begin(); first != all.end();) {
    const auto end = std::find_if(first, all.end(), [&](const PastRun& run) { return run.id != first->id; });
    add_distinct({first, end}, runs);
    first = end;
  }
  return runs;
}

}  // namespace fabricvet::history

#include "judge/expect/regularity.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <set>
#include <tuple>

#include "judge/thresholds.hpp"
#include "model/statistics.hpp"

namespace fabricvet::judge {
namespace {

/// A pair's figure as a level: its logarithm, the way round that makes more better.
struct Cell {
  Reading* reading;
  int run;  ///< Which log it is from. A live run is all one.
  int src;
  int dst;
  std::pair<int, int> position;  ///< Of its ends in their node.
  int node;
  double level;
  double expected = kUnknown;
  bool patterned = false;
  /// As its source and as its destination see it: it lies in a tier that has more pairs than it should.
  std::array<bool, 2> surplus{};
};

/// The pairs of one GPU that have about the same figure, of which `lacking` should be faster. It may be any of them.
struct Surplus {
  std::vector<Cell*> cells;
  std::vector<Cell*> slower;  ///< Its pairs below those that fit no pattern, and so may be the ones instead.
  std::size_t lacking = 0;
  double expected = kUnknown;
};

/// The level that most of the levels lie near, or NaN.
double shared_level(const std::vector<double>& levels, double near) {
  const double middle = median(levels);
  const auto count =
      std::count_if(levels.begin(), levels.end(), [&](double level) { return std::abs(level - middle) <= near; });
  return levels.size() > 1 &&
                 static_cast<double>(count) >= thresholds::kPatternShare * static_cast<double>(levels.size())
             ? middle
             : kUnknown;
}

class Tiers {
 public:
  Tiers(std::vector<Cell>& cells, double near) : cells_(&cells), near_(near) {}

  void find() {
    for (const std::size_t side : {0, 1}) hold_places_together(side);
    for (const Surplus& surplus : surpluses_) place_blame(surplus);
    expect_the_common_level();
    expect_the_other_node();
    expect_the_way_back();
  }

 private:
  /// The pattern has each level that most GPUs share for their n-th slowest pair. Side 0 goes by source.
  void hold_places_together(std::size_t side) {
    std::map<std::pair<int, int>, std::vector<Cell*>> of_gpu;
    for (Cell& cell : *cells_) of_gpu[{cell.run, side == 0 ? cell.src : cell.dst}].push_back(&cell);
    std::map<std::pair<std::size_t, std::size_t>, std::vector<double>> levels;
    for (auto& [gpu, own] : of_gpu) {
      std::stable_sort(own.begin(), own.end(), [](const Cell* a, const Cell* b) { return a->level < b->level; });
      for (std::size_t place = 0; place < own.size(); ++place) levels[{own.size(), place}].push_back(own[place]->level);
    }
    std::map<std::size_t, std::vector<double>> patterns;  // By the number of pairs that a GPU has.
    for (const auto& [place, each] : levels) {
      double level = shared_level(each, near_);
      // GPUs that have one partner each were paired on purpose, so even two such pairs should be alike.
      if (std::isnan(level) && place.first == 1) level = *std::max_element(each.begin(), each.end());
      if (!std::isnan(level)) patterns[place.first].push_back(level);
    }
    for (const auto& [gpu, own] : of_gpu) hold_against(patterns[own.size()], own, side);
  }

  /// Both lists rise. Pairs are matched by level and not by place, since one that has dropped shifts the others'
  /// places.
  void hold_against(const std::vector<double>& pattern, const std::vector<Cell*>& own, std::size_t side) {
    std::vector<double> lacking;
    std::vector<const Cell*> spare;
    auto level = pattern.begin();
    for (Cell* cell : own) {
      while (level != pattern.end() && *level < cell->level - near_) lacking.push_back(*level++);
      if (level == pattern.end() || *level > cell->level + near_) {
        spare.push_back(cell);
        continue;
      }
      cell->patterned = true;
      cell->expected = std::fmax(cell->expected, *level++);
    }
    lacking.insert(lacking.end(), level, pattern.end());
    // Where the pattern has gaps, more pairs are spare than lacking. The fastest ones stand in for what is lacking.
    const std::size_t before = surpluses_.size();
    for (; !spare.empty() && !lacking.empty(); spare.pop_back(), lacking.pop_back()) {
      const double stand_in = spare.back()->level;
      if (lacking.back() <= stand_in + near_) continue;
      if (surpluses_.size() == before || stand_in < surpluses_.back().cells.front()->level)
        surpluses_.push_back(surplus_at(stand_in, own, side));
      ++surpluses_.back().lacking;
      surpluses_.back().expected = lacking.back();
    }
  }

  [[nodiscard]] Surplus surplus_at(double level, const std::vector<Cell*>& own, std::size_t side) const {
    Surplus tier;
    for (Cell* cell : own) {
      const bool slower = cell->level < level - near_;
      if (cell->level > level + near_ || (slower && cell->patterned)) continue;
      (slower ? tier.slower : tier.cells).push_back(cell);
      cell->surplus.at(side) = true;
    }
    return tier;
  }

  /// A pair that has dropped into a lower tier is the one that both its ends miss. Else the GPU itself is the cause.
  static void place_blame(const Surplus& surplus) {
    std::vector<Cell*> blamed;
    for (const std::vector<Cell*>* cells : {&surplus.cells, &surplus.slower}) {
      if (blamed.size() >= surplus.lacking) break;
      blamed = *cells;
      std::erase_if(blamed, [](const Cell* cell) { return !cell->surplus[0] || !cell->surplus[1]; });
    }
    for (Cell* cell : blamed.size() >= surplus.lacking ? blamed : surplus.cells)
      cell->expected = std::fmax(cell->expected, surplus.expected);
  }

  /// Among few GPUs one slow pair touches half of them. It still stands out where most pairs are alike.
  void expect_the_common_level() {
    std::vector<double> levels;
    for (const Cell& cell : *cells_) levels.push_back(cell.level);
    const double common = shared_level(levels, near_);
    for (Cell& cell : *cells_) {
      if (std::isnan(cell.expected)) cell.expected = common;
    }
  }

  /// Of two like nodes, one that is slow throughout leaves no pattern that most GPUs have.
  void expect_the_other_node() {
    std::map<std::pair<int, int>, std::map<int, double>> best;  // By position and node.
    for (const Cell& cell : *cells_) {
      double& level = best[cell.position].try_emplace(cell.node, cell.level).first->second;
      level = std::max(level, cell.level);
    }
    for (Cell& cell : *cells_) {
      for (const auto& [node, level] : best[cell.position]) {
        if (node != cell.node && !cell.patterned) cell.expected = std::fmax(cell.expected, level);
      }
    }
  }

  /// A link is as fast one way as the other, unless one and the same difference runs through the whole machine.
  void expect_the_way_back() {
    std::map<std::tuple<int, int, int>, double> levels;
    std::set<std::pair<int, int>> gpus;
    for (const Cell& cell : *cells_) {
      levels[{cell.run, cell.src, cell.dst}] = cell.level;
      gpus.insert({cell.run, cell.src});
    }
    std::vector<std::pair<Cell*, double>> lopsided;
    std::vector<double> slow_ways;
    std::vector<double> fast_ways;
    std::set<std::pair<int, int>> touched;
    for (Cell& cell : *cells_) {
      const auto back = levels.find({cell.run, cell.dst, cell.src});
      if (cell.patterned || back == levels.end() || back->second <= cell.level + near_) continue;
      lopsided.emplace_back(&cell, back->second);
      slow_ways.push_back(cell.level);
      fast_ways.push_back(back->second);
      touched.insert({{cell.run, cell.src}, {cell.run, cell.dst}});
    }
    const bool alike = !std::isnan(shared_level(slow_ways, near_)) && !std::isnan(shared_level(fast_ways, near_));
    if (alike && static_cast<double>(touched.size()) > thresholds::kPatternShare * static_cast<double>(gpus.size()) &&
        gpus.size() >= thresholds::kGpusForPattern)
      return;
    for (const auto& [cell, back] : lopsided) cell->expected = std::fmax(cell->expected, back);
  }

  std::vector<Cell>* cells_;
  double near_;  ///< Levels that differ by no more are one tier.
  std::vector<Surplus> surpluses_;
};

}  // namespace

void expect_regularity(const std::vector<Reading*>& pairs, const RunIndex& index) {
  const std::size_t first = pairs.front()->row;
  const double sign = is_latency(index.task(first).what) ? -1 : 1;
  const Layout& layout = index.layout();
  std::vector<Cell> cells;
  for (Reading* reading : pairs) {
    if (!index.is_current(reading->row)) continue;
    const Task& task = index.task(reading->row);
    cells.push_back({reading,
                     index.log_of(reading->row),
                     task.src,
                     task.dst,
                     {layout.rail_of(task.src), layout.rail_of(task.dst)},
                     layout.node_of(task.src),
                     sign * std::log(reading->measured)});
  }
  double near = index.steadiness(first) >= Steadiness::uneven ? thresholds::kAlikeUneven : thresholds::kAlike;
  const auto is_only_path = [&](const Reading* each) {
    return is_only_staged(index.inventory(), index.task(each->row));
  };
  if (index.steadiness(first) == Steadiness::uneven && std::all_of(pairs.begin(), pairs.end(), is_only_path))
    near = thresholds::kOnlyStagedWarn / 2;
  Tiers(cells, near).find();
  // A pair's earlier attempts are to give what its latest is.
  std::map<int, double> of_series;
  for (const Cell& cell : cells)
    of_series[cell.reading->series] = cell.reading->expected = std::exp(sign * cell.expected);
  for (Reading* reading : pairs) {
    if (!index.is_current(reading->row) && of_series.contains(reading->series))
      reading->expected = of_series[reading->series];
  }
}

}  // namespace fabricvet::judge

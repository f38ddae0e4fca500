// The rows against the criteria's limits.

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>
#include <set>

#include "judge/contract/contract.hpp"
#include "judge/contract/tally.hpp"
#include "judge/expect/expect.hpp"
#include "model/hostlist.hpp"
#include "model/statistics.hpp"
#include "model/units.hpp"
#include "topology/totals.hpp"

namespace fabricvet::judge {
namespace {

bool has_same_rows(const Limit& a, const Limit& b) {
  return a.min_bytes == b.min_bytes && a.max_bytes == b.max_bytes && std::ranges::is_permutation(a.cells, b.cells) &&
         std::ranges::is_permutation(a.nics, b.nics);
}

/// The rows that a bound holds for. A group's bound replaces the same bound on the same rows outside the groups, and a
/// row between nodes with different ones is held to the laxer.
class BoundScope {
 public:
  BoundScope(const RunIndex& index, const Limit& limit, const Bound& bound) : index_(&index) {
    const Criteria& criteria = index.criteria();
    if (criteria.groups.empty()) return;
    std::vector<std::pair<const Limit*, bool>> rivals;  // Each with whether it is at least as strict.
    for (const Limit& other : criteria.limits) {
      if (other.group == limit.group || !has_same_rows(other, limit)) continue;
      for (const Bound& each : other.bounds) {
        if (each.figure == bound.figure && each.is_minimum == bound.is_minimum && each.kind == bound.kind)
          rivals.emplace_back(&other, bound.is_minimum ? each.value >= bound.value : each.value <= bound.value);
      }
    }
    for (const Node& node : index.inventory().nodes) {
      const auto is_here = [&](const auto& rival) { return is_in_group(criteria, *rival.first, node); };
      const bool replaced =
          std::ranges::any_of(rivals, [&](auto& each) { return each.first->group >= 0 && is_here(each); });
      const auto is_stricter = [&](const auto& rival) {
        return rival.second && is_here(rival) && (rival.first->group >= 0 || !replaced);
      };
      const bool own = limit.group < 0 ? !replaced : is_in_group(criteria, limit, node);
      stances_.push_back(own                                        ? Stance::own
                         : std::ranges::any_of(rivals, is_stricter) ? Stance::stricter
                                                                    : Stance::laxer);
    }
  }

  /// False for all where there are no groups.
  [[nodiscard]] bool is_own(int node) const { return !stances_.empty() && stances_[node] == Stance::own; }

  [[nodiscard]] bool holds_for(std::size_t row) const {
    if (stances_.empty()) return true;
    bool own = false;
    for (const int rank : index_->layout().members(index_->task(row))) {
      const Stance stance = stances_[index_->layout().node_of(rank)];
      if (stance == Stance::laxer) return false;
      own = own || stance == Stance::own;
    }
    return own;
  }

 private:
  enum class Stance : std::uint8_t { laxer, stricter, own };

  const RunIndex* index_;
  std::vector<Stance> stances_;  ///< By node; none without groups.
};

std::string bound_in_words(const Bound& bound) {
  const char* side = bound.is_minimum ? "least" : "most";
  switch (bound.kind) {
    case BoundKind::node_total: return fmt::format("at least {:g} GB/s for a node's total", bound.value);
    case BoundKind::of_line_rate: return fmt::format("at least {:g}% of line rate", 100 * bound.value);
    case BoundKind::of_median: return fmt::format("at least {:g}% of the peers' median", 100 * bound.value);
    default: return fmt::format("at {} {:g} {}", side, bound.value, bound.unit);
  }
}

bool is_share(const Bound& bound) { return bound.kind >= BoundKind::of_line_rate; }

/// Holds the rows of one limit against one of its bounds.
class BoundHolder {
 public:
  /// `cases` numbers each case of each bound, since it makes its own of every case that it selects.
  BoundHolder(const RunIndex& index, const Limit& limit, const Bound& bound, HeldLimits& held,
              std::map<std::pair<const Bound*, int>, int>& cases)
      : index_(&index),
        limit_(&limit),
        bound_(&bound),
        held_(&held),
        cases_(&cases),
        scope_(index, limit, bound),
        tally_(index.criteria(), limit, bound_in_words(bound), is_share(bound) ? "share" : bound.unit) {}

  TermTally hold(std::vector<std::size_t> rows) {
    keep_to_scope(rows);
    keep_to_whole_jobs(rows);
    if (bound_->kind == BoundKind::node_total) {
      hold_totals(rows);
    } else {
      hold_figures(rows);
    }
    hold_failures(rows);
    return std::move(tally_);
  }

 private:
  [[nodiscard]] std::string place_of(std::size_t row) const {
    return index_->machine().name_of_ends(index_->task(row));
  }

  /// A node's few partners may all have laxer terms, and then nothing shows that it meets its own.
  void keep_to_scope(std::vector<std::size_t>& rows) {
    std::map<int, bool> is_held;
    std::erase_if(rows, [&](std::size_t row) {
      const bool held = scope_.holds_for(row);
      const Task& task = index_->task(row);
      for (const int rank : {task.src, task.dst}) {
        if (rank >= 0 && scope_.is_own(index_->rank(rank).node)) is_held[index_->rank(rank).node] |= held;
      }
      return !held;
    });
    std::vector<std::string> left_out;
    for (const auto& [node, held] : is_held) {
      if (!held) left_out.push_back(index_->inventory().nodes[node].name);
    }
    if (left_out.empty()) return;
    tally_.lack(fmt::format("{:.200} met no node with the same requirement; use --node-pairs all",
                            compress_hostlist(left_out)));
  }

  /// In a merged file, the collective of a smaller job does not stand for that of all nodes.
  void keep_to_whole_jobs(std::vector<std::size_t>& rows) {
    if (index_->run().history.empty() || index_->run().source == Source::imported) return;
    std::map<std::pair<Scope, int>, bool> has_whole;
    std::erase_if(rows, [&](std::size_t row) {
      const Measurement& each = index_->row(row);
      if (each.task.what.test != Test::collective || each.task.what.scope == Scope::node) return false;
      const bool whole = each.status != Status::ok || each.ranks >= std::ssize(index_->layout().members(each.task));
      has_whole[{each.task.what.scope, each.task.group}] |= whole;
      return !whole;
    });
    for (const auto& [group, whole] : has_whole) {
      if (!whole) tally_.lack(fmt::format("no one job had all ranks of the scope {}", name_of(group.first)));
    }
  }

  void add_reading(std::size_t row, double measured, double expected, double ratio) {
    Reading& reading = held_->readings.emplace_back(reading_of(*index_, row, Yardstick::criteria));
    reading.case_id = cases_->try_emplace({bound_, reading.case_id}, std::ssize(*cases_)).first->second;
    reading.measured = measured;
    reading.expected = expected;
    reading.ratio = ratio;
    reading.warn_below = reading.fail_below = 1;
    reading.limit = limit_;
    reading.bound = bound_;
    if (ratio < 1) held_->outcomes.back().unmet_rows.push_back(row);
  }

  /// For each of the rows, the median figure of its peers, whether the limit selects those or not.
  [[nodiscard]] std::map<std::size_t, double> peer_medians(const std::vector<std::size_t>& rows) const {
    std::set<int> cases;
    for (const std::size_t row : rows) cases.insert(index_->case_id(row));
    std::vector<std::size_t> peers = index_->current();
    std::erase_if(peers,
                  [&](std::size_t row) { return !cases.contains(index_->case_id(row)) || !scope_.holds_for(row); });
    std::map<std::size_t, double> medians;
    for (const std::vector<std::size_t>& members : peer_classes(*index_, peers)) {
      const auto is_other = [&](std::size_t row) { return index_->series_id(row) != index_->series_id(members[0]); };
      std::vector<double> figures;
      figures.reserve(members.size());
      for (const std::size_t row : members) figures.push_back(figure_of(index_->row(row)));
      const double middle = std::ranges::any_of(members, is_other) ? median(std::move(figures)) : kUnknown;
      for (const std::size_t row : members) medians[row] = middle;
    }
    return medians;
  }

  void hold_figures(const std::vector<std::size_t>& rows) {
    const bool of_median = bound_->kind == BoundKind::of_median;
    const std::map<std::size_t, double> medians = of_median ? peer_medians(rows) : std::map<std::size_t, double>();
    for (const std::size_t row : rows) {
      const Measurement& each = index_->row(row);
      const double measured = of_median ? figure_of(each) : each.*bound_->figure;
      if (!index_->is_current(row) || std::isnan(measured)) continue;
      const double whole = of_median ? medians.at(row) : is_share(*bound_) ? line_rate_of(index_->machine(), each) : 1;
      if (!(whole > 0)) {
        tally_.lack(fmt::format("no {} is known for {}, {}", of_median ? "peer" : "line rate", describe(each.task.what),
                                place_of(row)));
        continue;
      }
      const bool is_time = of_median && is_latency(each.task.what);
      const double expected = is_time ? whole / bound_->value : whole * bound_->value;
      double ratio = bound_->is_minimum && !is_time ? measured / expected : expected / measured;
      if (std::isnan(ratio)) ratio = 1;
      add_reading(row, measured, expected, ratio);
      const double share = is_time ? whole / measured : measured / whole;
      tally_.add(ratio >= 1, ratio, share, [&] {
        const std::string figure = fmt::format("{} {}", format_figure(measured), is_time ? "us" : bound_->unit);
        return std::pair(is_share(*bound_) ? fmt::format("{}% ({})", format_figure(100 * share), figure) : figure,
                         place_of(row));
      });
    }
  }

  /// Where a total is short, so are the transfers that have less than an even share of the bound. The locator can then
  /// tell a slow sender from a slow receiver, and one port from all.
  void hold_totals(const std::vector<std::size_t>& rows) {
    const Run& run = index_->run();
    for (const topology::NodeTotal& total : topology::current_totals(run, topology::node_totals(run, rows))) {
      const std::string& node = run.inventory.nodes[total.node].name;
      const std::int32_t other = index_->rank(total.rows.front()->task.dst).node;
      const auto is_skipped = [](const Measurement* row) { return row->status == Status::skipped; };
      if (std::ranges::all_of(total.rows, is_skipped)) continue;
      if (std::isnan(total.gbps)) {
        tally_.lack(fmt::format("{} has no total for {}", node, describe(total.what)));
        continue;
      }
      const double ratio = total.gbps / bound_->value;
      tally_.add(ratio >= 1, ratio, total.gbps, [&] {
        return std::pair(format_figure(total.gbps) + " GB/s",
                         other == total.node ? node : fmt::format("{} to {}", node, run.inventory.nodes[other].name));
      });
      const auto route_of = [&](const Measurement* row) {
        return index_->traffic().path(row - run.measurements.data()).hops.front().part;
      };
      double sum = 0;
      std::map<topology::PartId, std::vector<double>> by_route;
      for (const Measurement* row : total.rows) {
        sum += row->gbps;
        by_route[route_of(row)].push_back(row->gbps);
      }
      // The medians need not add up to the total, so they are scaled to it.
      const double even = sum / ratio / static_cast<double>(total.rows.size());
      for (const Measurement* row : total.rows) {
        // Who got which share of one route means nothing.
        const std::vector<double>& shares = by_route.at(route_of(row));
        const double gbps = std::reduce(shares.begin(), shares.end()) / static_cast<double>(shares.size());
        add_reading(row - run.measurements.data(), gbps, even, ratio >= 1 ? ratio : gbps / even);
      }
    }
  }

  /// A part that hung or gave wrong data has no figure, and so has not met the limit.
  void hold_failures(const std::vector<std::size_t>& rows) {
    std::set<int> told;
    for (const std::size_t row : rows) {
      if (index_->is_current(row)) told.insert(index_->series_id(row));
    }
    for (const std::size_t row : rows) {
      const Measurement& each = index_->row(row);
      const bool wants_rate = bound_->unit == "GB/s" && bound_->kind != BoundKind::of_median;
      if (each.status <= Status::skipped || each.task.round < 0 || (wants_rate && is_latency(each.task.what)) ||
          (bound_->figure == &Measurement::busbw_gbps && each.task.what.test != Test::collective) ||
          !told.insert(index_->series_id(row)).second)
        continue;
      held_->outcomes.back().unmet_rows.push_back(row);
      tally_.add(false, 0, kUnknown, [&] { return std::pair(std::string(name_of(each.status)), place_of(row)); });
    }
  }

  const RunIndex* index_;
  const Limit* limit_;
  const Bound* bound_;
  HeldLimits* held_;
  std::map<std::pair<const Bound*, int>, int>* cases_;
  BoundScope scope_;
  TermTally tally_;
};

std::string advice_on_idle(const Run& run, const Limit& limit) {
  Limit sizeless = limit;
  sizeless.min_bytes = sizeless.max_bytes = -1;
  const bool for_size = limit.min_bytes >= 0 && !selected_rows(run, sizeless).empty();
  return for_size ? ". These logs do not give the message size: leave it out of the limit" : "";
}

}  // namespace

HeldLimits hold_limits(const RunIndex& index) {
  const Run& run = index.run();
  HeldLimits held;
  if (run.share_gpu && !index.criteria().limits.empty())
    held.gaps.emplace_back("the criteria's limits cannot be checked on a shared GPU");
  std::map<std::pair<const Bound*, int>, int> cases;
  for (const Limit& limit : index.criteria().limits) {
    const std::vector<std::size_t> rows = run.share_gpu ? std::vector<std::size_t>() : selected_rows(run, limit);
    held.outcomes.emplace_back();
    std::vector<TermTally> tallies;
    std::string gap;
    for (const Bound& bound : limit.bounds) {
      TermTally& tally = tallies.emplace_back(BoundHolder(index, limit, bound, held, cases).hold(rows));
      if (tally.is_idle()) {
        gap = fmt::format("matches no figure: {}{}", limit.text, advice_on_idle(run, limit));
        tally.lack(run.share_gpu ? "speeds are not judged on a shared GPU" : "it matches no figure");
      } else if (const std::string note = tally.requirement().note; !note.empty()) {
        gap = "could not be checked on all of its rows: " + note;
      }
    }
    if (!gap.empty() && !run.share_gpu)
      held.gaps.push_back(fmt::format("the limit at line {} of the criteria {}", limit.line, gap));
    held.outcomes.back().requirement = std::ranges::min(tallies, {}, &TermTally::standing).requirement();
  }
  return held;
}

std::string what_is_asked(const Reading& reading, const RunIndex& index) {
  const Bound& bound = *reading.bound;
  const bool is_time = bound.kind == BoundKind::of_median && is_latency(index.task(reading.row).what);
  const std::string figure = fmt::format("{} {}", format_figure(reading.expected), is_time ? "us" : bound.unit);
  if (bound.kind == BoundKind::figure) return fmt::format("at {} {}", bound.is_minimum ? "least" : "most", figure);
  return fmt::format("{}, which is {} {}", bound_in_words(bound), figure,
                     bound.kind == BoundKind::node_total ? "for each transfer" : "here");
}

}  // namespace fabricvet::judge

#include "judge/run_index.hpp"

#include <algorithm>
#include <charconv>
#include <map>
#include <set>
#include <unordered_map>

#include "judge/thresholds.hpp"
#include "model/statistics.hpp"

namespace fabricvet::judge {
namespace {

/// `time_us` is the case's median, and `by_kernel` whether the kernel's network stack carries it.
Steadiness steadiness_of(const Case& what, double time_us, Source source, bool by_kernel) {
  using namespace thresholds;
  // The tools that do not print their size copy 40 MB or more by default.
  const bool networked = what.test == Test::net || what.scope > Scope::node;
  const bool large = what.bytes < 0 || (streams_messages(what.tool) && what.bytes >= kStreamedBytes) ||
                     (networked && time_us >= kSlowLinkUs && what.bytes >= kSlowLinkBytes) ||
                     (what.bytes >= kLargeBytes && time_us >= kLargeUs);
  if (!large || is_latency(what)) return Steadiness::brief;
  // OSU's two ranks are wherever the launcher put them, which one slow pair may show as well as a fault.
  if (what.tool == Tool::osu) return Steadiness::loaded;
  if (what.tool == Tool::perftest) return Steadiness::plain;
  // MPI picks its own NIC, whichever GPU a rank has. In the kernel, each way's acknowledgements wait behind the other's
  // data.
  const bool aimless = (what.engine == Engine::mpi && source != Source::cpu) || (by_kernel && what.duplex);
  if (aimless || what.test == Test::staging || what.route == Route::staged || what.numa >= 0 ||
      what.load > Load::together) {
    return Steadiness::uneven;
  }
  if (what.test == Test::net)
    return what.load == Load::alone && !what.duplex && what.initiator != Initiator::dst ? Steadiness::plain
                                                                                        : Steadiness::loaded;
  // Copies by the CPU share caches and memory with whatever else the machine does.
  if (what.duplex || (source == Source::cpu && what.scope <= Scope::node)) return Steadiness::uneven;
  if (what.test == Test::host && what.engine != Engine::ce) return Steadiness::uneven;
  return what.engine == Engine::ce && what.load == Load::alone ? Steadiness::plain : Steadiness::loaded;
}

/// Adds the CPUs of a list such as "0-3,8".
void add_cpus(std::string_view list, std::set<int>& cpus) {
  constexpr int kMostCpus = 1 << 14;
  for (const std::string_view range : split(list, ',')) {
    const auto number = [](std::string_view text) {
      int value = -1;
      std::from_chars(text.data(), text.data() + text.size(), value);
      return value;
    };
    const auto ends = split(range, '-');
    for (int cpu = number(ends.front()); cpu >= 0 && cpu <= std::min(number(ends.back()), kMostCpus); ++cpu)
      cpus.insert(cpu);
  }
}

}  // namespace

RunIndex::RunIndex(const Run& run, const Criteria& criteria)
    : run_(&run), criteria_(&criteria), machine_(run), traffic_(machine_, run.measurements) {
  number_rows();
  find_current();
  find_crowding();
}

void RunIndex::number_rows() {
  std::map<Case, int> ids;
  std::vector<std::vector<double>> times;
  std::vector<std::unordered_map<std::int64_t, int>> series;  // By case, then by ends.
  for (std::size_t i = 0; i < run_->measurements.size(); ++i) {
    const Task& each = task(i);
    const bool as_before = i > 0 && each.what == task(i - 1).what;
    const int id = case_ids_.emplace_back(as_before ? case_ids_.back()
                                                    : ids.try_emplace(each.what, std::ssize(ids)).first->second);
    times.resize(ids.size());
    series.resize(ids.size());
    const std::int64_t ends = each.src < 0 ? std::max(each.group, each.first_node)
                                           : (std::int64_t{each.end(true).id()} << 24U | each.end(false).id()) << 14U |
                                                 (each.flow_label & kFlowLabels);
    series_ids_.push_back(series[id].try_emplace(ends, static_cast<int>(i)).first->second);
    if (row(i).status != Status::ok || !(figure_of(row(i)) > 0)) continue;
    if (row(i).time_us > 0) times[id].push_back(row(i).time_us);
    if (!run_->share_gpu) figures_.push_back(i);
  }
  steadiness_.resize(ids.size());
  for (const auto& [what, id] : ids) {
    const bool by_kernel = what.engine == Engine::mpi || on_software_port(series[id].begin()->second);
    steadiness_[id] = steadiness_of(what, median(std::move(times[id])), run_->source, by_kernel);
  }
}

void RunIndex::find_current() {
  is_current_.resize(run_->measurements.size());
  if (is_soak()) {
    series_.resize(run_->measurements.size());
    for (const std::size_t i : figures_) series_[series_id(i)].push_back(i);
    for (std::vector<std::size_t> rows : series_) {
      if (rows.empty()) continue;
      const auto middle = rows.begin() + std::ssize(rows) / 2;
      std::nth_element(rows.begin(), middle, rows.end(),
                       [&](std::size_t a, std::size_t b) { return figure_of(row(a)) < figure_of(row(b)); });
      is_current_[*middle] = true;
    }
  } else {
    std::vector<int> latest(run_->measurements.size());
    for (const std::size_t i : figures_) latest[series_id(i)] = std::max(latest[series_id(i)], task(i).attempt);
    for (const std::size_t i : figures_) is_current_[i] = task(i).attempt == latest[series_id(i)];
  }
  std::copy_if(figures_.begin(), figures_.end(), std::back_inserter(current_),
               [&](std::size_t i) { return is_current(i); });
}

bool RunIndex::is_repeated(std::size_t row) const {
  return task(row).attempt > 0 || (is_soak() && series_[series_id(row)].size() > 1);
}

bool RunIndex::is_sampled(std::size_t row) const { return takes_samples(task(row).what.tool); }

void RunIndex::find_crowding() {
  std::map<std::string, std::vector<int>> on_machine;
  for (int each = 0; each < layout().ranks(); ++each) {
    const Node& node = node_of(each);
    on_machine[node.boot_id.empty() ? node.name : node.boot_id].push_back(each);
  }
  crowded_.resize(inventory().nodes.size());
  if (run_->source != Source::cpu) return;
  for (const auto& [machine, ranks] : on_machine) {
    std::set<int> cpus;
    for (const int each : ranks) add_cpus(rank(each).cpus, cpus);
    for (const int each : ranks) crowded_[layout().node_of(each)] = !cpus.empty() && cpus.size() < ranks.size();
  }
}

bool RunIndex::on_software_port(std::size_t row) const {
  return task(row).src_port >= 0 && inventory().nics[task(row).src_port].software;
}

bool RunIndex::at_mercy_of_scheduler(std::size_t row) const {
  const Task& each = task(row);
  const int node = each.src >= 0 ? layout().node_of(each.src) : each.what.scope == Scope::node ? each.group : 0;
  if (each.what.load >= Load::congested) return true;
  if (each.what.test != Test::net) return crowded(node);
  const bool by_cpus = crowded(node) || on_software_port(row);
  return by_cpus && (steadiness(row) == Steadiness::brief || each.src == each.dst || traffic_.path(row).opaque);
}

}  // namespace fabricvet::judge

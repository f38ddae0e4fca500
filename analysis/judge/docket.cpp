#include "judge/docket.hpp"

#include <algorithm>
#include <charconv>
#include <map>
#include <set>

#include "judge/floors.hpp"
#include "judge/rules.hpp"
#include "model/statistics.hpp"
#include "model/units.hpp"

namespace fabricvet::judge {
namespace {

/// `time_us` is the case's median: a transfer that takes long is bound by its link, unless buffers can swallow it.
Steadiness steadiness_of(const Case& what, double time_us, Source source) {
  // The tools that do not print their size copy 40 MB or more by default.
  const bool large =
      what.bytes < 0 || (time_us >= 5000 && what.bytes >= 512 * kKiB) || (what.bytes >= 16 * kMiB && time_us >= 100);
  // MPI picks its own NIC, whichever GPU a rank has.
  const bool aimless = what.engine == Engine::mpi && source != Source::cpu;
  if (!large || aimless || is_latency(what) || what.test == Test::staging || what.route == Route::staged ||
      what.numa >= 0 || what.load > Load::together) {
    return Steadiness::erratic;
  }
  if (what.test == Test::net) return what.load == Load::alone && !what.duplex ? Steadiness::plain : Steadiness::loaded;
  // Copies by the CPU share caches and memory with whatever else the machine does.
  if (what.duplex || (source == Source::cpu && what.scope <= Scope::node)) return Steadiness::erratic;
  if (what.test == Test::host && what.engine != Engine::ce) return Steadiness::erratic;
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

Docket::Docket(const Run& run, const Criteria& criteria)
    : run_(&run), criteria_(&criteria), layout_(run.inventory), planned_alone_(kNames<Test>.size()) {
  sort_rows();
  find_nics_and_leaves();
  find_crowding();
  find_series();
  find_designed_links();
}

void Docket::sort_rows() {
  const std::vector<Measurement>& rows = run_->measurements;
  std::map<Case, int> ids;
  std::vector<std::vector<double>> times;
  std::map<std::tuple<int, int, int, int>, int> latest;
  const auto key = [&](std::size_t i) { return std::tuple(case_ids_[i], task(i).src, task(i).dst, task(i).group); };
  const auto has_figure = [&](std::size_t i) { return rows[i].status == Status::ok && figure_of(rows[i]) > 0; };
  for (std::size_t i = 0; i < rows.size(); ++i) {
    const Case& what = task(i).what;
    const bool as_before = i > 0 && what == task(i - 1).what;
    case_ids_.push_back(as_before ? case_ids_.back() : ids.try_emplace(what, std::ssize(ids)).first->second);
    times.resize(ids.size());
    if (!has_figure(i)) continue;
    if (rows[i].time_us > 0) times[case_ids_[i]].push_back(rows[i].time_us);
    if (task(i).attempt > 0) latest[key(i)] = std::max(latest[key(i)], task(i).attempt);
    if (task(i).attempt == 0 && what.load == Load::alone && !is_latency(what)) {
      planned_alone_[static_cast<std::size_t>(what.test)] = true;
    }
  }
  steadiness_.resize(ids.size());
  for (const auto& [what, id] : ids) steadiness_[id] = steadiness_of(what, median(std::move(times[id])), run_->source);
  is_current_.resize(rows.size());
  for (std::size_t i = 0; i < rows.size() && !run_->share_gpu; ++i) {
    const auto retest = latest.find(key(i));
    is_current_[i] = has_figure(i) && (retest == latest.end() || retest->second == task(i).attempt);
    if (is_current_[i]) current_.push_back(i);
  }
}

void Docket::find_series() {
  series_of_.assign(run_->measurements.size(), -1);
  if (!is_soak()) return;
  std::map<std::tuple<int, int, int, int>, int> ids;
  for (const std::size_t i : current_) {
    const auto key = std::tuple(case_ids_[i], task(i).src, task(i).dst, task(i).group);
    series_of_[i] = ids.try_emplace(key, std::ssize(ids)).first->second;
    series_.resize(ids.size());
    series_[series_of_[i]].push_back(i);
    is_current_[i] = false;
    // The copies of a soak take the cores that the network needs.
    if (task(i).src >= 0 && crowded(layout_.node_of(task(i).src))) steadiness_[case_ids_[i]] = Steadiness::erratic;
  }
  current_.clear();
  for (std::vector<std::size_t> rows : series_) {
    const auto middle = rows.begin() + std::ssize(rows) / 2;
    std::nth_element(rows.begin(), middle, rows.end(),
                     [&](std::size_t a, std::size_t b) { return figure_of(row(a)) < figure_of(row(b)); });
    is_current_[*middle] = true;
    current_.push_back(*middle);
  }
}

bool Docket::is_repeated(std::size_t index) const {
  return task(index).attempt > 0 || (series_of_[index] >= 0 && series_[series_of_[index]].size() > 1);
}

int Docket::round_of(std::size_t index) const {
  return task(series_of_[index] < 0 ? index : series_[series_of_[index]].front()).round;
}

void Docket::find_nics_and_leaves() {
  nics_on_node_.resize(inventory().nodes.size());
  for (const Nic& nic : inventory().nics) nics_on_node_[nic.node].push_back(&nic);
  std::map<std::string, int> indices;
  for (const Rank& each : inventory().ranks) {
    const Nic* nic = nics_.emplace_back(find_nic(each.node, each.nic));
    const std::string& leaf = nic != nullptr && !nic->leaf.empty() ? nic->leaf : inventory().nodes[each.node].leaf;
    if (!leaf.empty() && indices.try_emplace(leaf, std::ssize(leaves_)).second) leaves_.push_back(leaf);
    leaf_of_.push_back(leaf.empty() ? -1 : indices.at(leaf));
  }
}

void Docket::find_crowding() {
  std::map<std::string, std::vector<int>> on_machine;
  for (int index = 0; index < layout_.ranks(); ++index) {
    const Node& node = node_of(index);
    on_machine[node.boot_id.empty() ? node.name : node.boot_id].push_back(index);
  }
  crowded_.resize(inventory().nodes.size());
  if (run_->source != Source::cpu) return;
  for (const auto& [machine, ranks] : on_machine) {
    std::set<int> cpus;
    for (const int index : ranks) add_cpus(rank(index).cpus, cpus);
    for (const int index : ranks) crowded_[layout_.node_of(index)] = !cpus.empty() && cpus.size() < ranks.size();
  }
}

bool Docket::at_mercy_of_scheduler(const Task& task) const {
  const int node = task.src >= 0 ? layout_.node_of(task.src) : task.what.scope == Scope::node ? task.group : 0;
  return crowded(node) && (task.what.test != Test::net || is_latency(task.what) || task.what.bytes < 256 * kKiB);
}

const Nic* Docket::find_nic(int node, std::string_view name) const {
  const std::vector<const Nic*>& nics = nics_on_node_[node];
  const auto found = std::find_if(nics.begin(), nics.end(), [&](const Nic* nic) { return nic->name == name; });
  return found == nics.end() ? nullptr : *found;
}

void Docket::find_designed_links() {
  const auto position = [&](const PeerLink& link) {
    return std::tuple(std::string_view(rank(link.from).model), rank(link.from).gpu, rank(link.to).gpu);
  };
  std::map<decltype(position(PeerLink{})), std::map<int, int>> counts;
  for (const PeerLink& link : inventory().links) ++counts[position(link)][link.nvlinks];
  for (const PeerLink& link : inventory().links) {
    designed_nvlinks_.push_back(std::max(link.nvlinks, commonest(counts[position(link)])));
  }
  for (const Rank& each : inventory().ranks) {
    const GpuSpec* spec = each.nvlinks < 0 && !each.mig && !run_->share_gpu ? spec_of(each.model) : nullptr;
    on_unseen_board_.push_back(spec != nullptr && spec->mount == Mount::board);
  }
}

int Docket::designed_nvlinks(const Task& task) const {
  const PeerLink* link = find_link(inventory(), task.src, task.dst);
  return link == nullptr ? -1 : designed_nvlinks_[link - inventory().links.data()];
}

bool Docket::over_nvlink(const Task& task) const {
  if (task.what.route == Route::staged) return false;
  if (rank(task.src).nvswitch || rank(task.dst).nvswitch || presumes_nvlink(task.src, task.dst)) return true;
  return designed_nvlinks(task) > 0;
}

bool Docket::crosses_leaves(const Task& task) const {
  return task.what.test == Test::net && leaf_of(task.src) >= 0 && leaf_of(task.dst) >= 0 &&
         leaf_of(task.src) != leaf_of(task.dst);
}

}  // namespace fabricvet::judge

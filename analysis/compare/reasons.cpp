#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <optional>
#include <set>
#include <tuple>

#include "compare/steps.hpp"
#include "model/statistics.hpp"
#include "model/units.hpp"

namespace fabricvet::compare {
namespace {

// The lowest ratios that count as normal.
constexpr double kNormalDirect = 0.65;
constexpr double kNormalNetwork = 0.5;
constexpr double kNormalThroughHost = 0.4;  // Two copies, or a ring whose links share PCIe uplinks.
constexpr double kNormalMpi = 0.2;

constexpr double kSlowLink = 0.8;        // Of the bound with typical links.
constexpr double kSlowCpuLink = 0.5;     // Caches and other processes scatter memcpy far more.
constexpr double kChannelGbps = 45;      // More than one of NCCL's channels carries on any GPU.
constexpr double kStartupsToJudge = 20;  // In a shorter operation, start-up and ramp hide the rate.
constexpr double kUsualStartupUs = 15;   // For a file with no sweep, and a third as much for each further node.

bool has(const std::string& text, std::string_view word) { return lowercase(text).find(word) != std::string::npos; }

/// The library's figure beside what it is held against.
struct Gap {
  const Measurement* row = nullptr;
  double raw_gbps = kUnknown;
  std::string_view raw;  ///< An engine, or "ring bound".
  const Bound* bound = nullptr;

  [[nodiscard]] double ratio() const { return figure_of(*row) / raw_gbps; }
};

class Reasoner {
 public:
  Reasoner(const Run& run, const topology::Machine& machine, const Comparison& comparison)
      : run_(run),
        machine_(machine),
        layout_(machine.layout()),
        cpu_(run.source == Source::cpu),
        library_(cpu_ ? "MPI" : "NCCL") {
    for (const Curve& curve : comparison.curves) startups_[curve.what] = curve.startup_us;
  }

  /// `largest`: no larger size of this part was measured. Only that one is judged, since the others lie on the ramp.
  void consider(const Gap& gap, bool largest) {
    std::optional<Code> code = largest ? detour(gap) : std::nullopt;
    if (!code && is_latency_bound(*gap.row)) {
      if (gap.ratio() < kNormalDirect || (largest && gap.ratio() < 1)) code = Code::latency_bound;
    } else if (!code && largest) {
      code = judged(gap);
    }
    if (code) gaps_[{*code, gap.row->task.what.test}].push_back(gap);
  }

  void report(Comparison& comparison) const {
    for (const auto& [key, gaps] : gaps_) {
      Reason reason{key.first, key.second,
                    is_trouble(key.first) ? trouble(key.first, gaps) : explanation(key.first, gaps)};
      if (is_trouble(reason.code)) reason.nodes = nodes_of(reason.code, gaps);
      (is_trouble(reason.code) ? comparison.troubles : comparison.explanations).push_back(std::move(reason));
    }
  }

 private:
  [[nodiscard]] bool is_latency_bound(const Measurement& row) const {
    const auto found = startups_.find(without_size(row.task.what));
    const bool spans = row.task.what.scope > Scope::node;
    double startup = kUsualStartupUs * (1 + (spans ? (layout_.nodes() - 1) / 3.0 : 0));
    // A start-up far above the usual is a fault, and must not excuse itself.
    if (found != startups_.end() && !std::isnan(found->second)) startup = std::min(found->second, 4 * startup);
    return row.time_us < kStartupsToJudge * startup;
  }

  [[nodiscard]] const PeerLink* link_of(const Gap& gap) const {
    return gap.bound != nullptr ? find_link(run_.inventory, gap.bound->src, gap.bound->dst)
                                : find_link(run_.inventory, gap.row->task.src, gap.row->task.dst);
  }
  [[nodiscard]] bool has_access(const Gap& gap) const { return link_of(gap) != nullptr && link_of(gap)->peer_access; }
  [[nodiscard]] bool has_nvlink(const Gap& gap) const { return has_access(gap) && link_of(gap)->nvlinks > 0; }
  [[nodiscard]] bool through_switches(int src, int dst) const {
    return machine_.wiring(src, dst).by == topology::Wiring::By::nvswitch;
  }
  [[nodiscard]] bool has_rdma() const {
    const std::vector<Nic>& nics = run_.inventory.nics;
    return std::any_of(nics.begin(), nics.end(), [](const Nic& nic) { return nic.rdma && nic.state == "up"; });
  }

  /// The trouble that shows at any size.
  [[nodiscard]] std::optional<Code> detour(const Gap& gap) const {
    const Measurement& row = *gap.row;
    const bool spans = layout_.crosses_nodes(row.task);
    if (has(row.transport, "socket") && (spans ? has_rdma() : has_access(gap))) return Code::sockets;
    if (has(row.transport, "shm") && has_nvlink(gap)) return Code::shared_memory;
    return std::nullopt;
  }

  [[nodiscard]] double normal_ratio(const Gap& gap) const {
    if (cpu_) return kNormalMpi;
    const bool through_host =
        gap.bound != nullptr ? !has_nvlink(gap) && !gap.bound->network : has(gap.row->transport, "shm");
    if (through_host) return kNormalThroughHost;
    return gap.row->task.what.scope > Scope::node ? kNormalNetwork : kNormalDirect;
  }

  /// An exchange between all ranks meets a ring's bound only through a switch.
  [[nodiscard]] bool follows_bound(const Gap& gap) const {
    const Case& what = gap.row->task.what;
    if (cpu_ || what.op == Op::gather || what.op == Op::scatter) return false;
    if (what.op != Op::alltoall && what.op != Op::sendrecv) return true;
    return what.scope == Scope::node && through_switches(gap.bound->src, gap.bound->dst);
  }

  [[nodiscard]] std::optional<Code> judged(const Gap& gap) const {
    const Measurement& row = *gap.row;
    if (gap.bound != nullptr) {
      if (gap.bound->gbps < (cpu_ ? kSlowCpuLink : kSlowLink) * gap.bound->typical_gbps) return Code::slow_link;
      if (!follows_bound(gap)) return std::nullopt;
      const bool offloaded = has(row.algorithm, "nvls") || has(row.algorithm, "tree") ||
                             has(row.algorithm, "collnet") || has(row.algorithm, "symmetric") ||
                             (row.algorithm.empty() && has(row.transport, "nvls"));
      if (gap.ratio() > 1.02 && offloaded) return Code::above_wire;
      if (gap.ratio() > 1.1) return std::nullopt;
    }
    if (gap.ratio() >= normal_ratio(gap)) return Code::normal;
    // Under load and without switches, a pair's rate depends on how the other pairs fare.
    if (gap.bound == nullptr && row.task.what.load != Load::alone && !through_switches(row.task.src, row.task.dst))
      return std::nullopt;
    if (has(row.transport, "shm") && has_access(gap)) return Code::shared_memory;
    if (row.channels == 1 || (row.channels > 0 && channels_used(row) * kChannelGbps < gap.raw_gbps))
      return Code::few_channels;
    return Code::unexplained;
  }

  [[nodiscard]] std::string link_name(int src, int dst) const {
    return fmt::format("{} -> {}", machine_.name_of_ranks({src}), machine_.name_of_ranks({dst}));
  }
  [[nodiscard]] const std::string& node_name(int rank) const {
    return run_.inventory.nodes.at(layout_.node_of(rank)).name;
  }

  [[nodiscard]] std::string figures(const Gap& gap) const {
    const Task& task = gap.row->task;
    std::string part = fmt::format("{} over all ranks", name_of(task.what.op));
    if (gap.bound == nullptr) part = link_name(task.src, task.dst) + (task.what.duplex ? " duplex" : "");
    if (task.what.scope == Scope::rail) part = fmt::format("{} on rail {}", name_of(task.what.op), task.group);
    if (task.what.scope == Scope::rack)
      part = fmt::format("{} in rack {}", name_of(task.what.op), machine_.name_of_ends(task));
    if (task.what.scope == Scope::node)
      part = fmt::format("{} on {}", name_of(task.what.op), run_.inventory.nodes.at(task.group).name);
    if (task.what.buffers != Buffers::plain) part += fmt::format(" with {} buffers", name_of(task.what.buffers));
    return fmt::format("{} at {}, {} GB/s against {} ({})", part, format_size(task.what.bytes),
                       format_figure(figure_of(*gap.row)), format_figure(gap.raw_gbps), gap.raw);
  }

  [[nodiscard]] std::string explanation(Code code, const std::vector<Gap>& gaps) const {
    const bool pairs = gaps.front().bound == nullptr;
    std::vector<double> ratios;
    std::int64_t largest = 0;
    bool through_host = false;
    for (const Gap& gap : gaps) {
      ratios.push_back(gap.ratio());
      largest = std::max(largest, gap.row->task.what.bytes);
      through_host = through_host || has(gap.row->transport, "shm");
    }
    if (code == Code::latency_bound) {
      return fmt::format("{} of up to {} are latency-bound: their rate is not the link's.",
                         pairs ? library_ + "'s transfers" : "Collectives", format_size(largest));
    }
    if (code == Code::above_wire) {
      const Gap& best = gaps.at(std::max_element(ratios.begin(), ratios.end()) - ratios.begin());
      return fmt::format(
          "busbw is above the link rate: {}. It counts a ring's bytes, and {} sends fewer over the slowest link.",
          figures(best), best.row->algorithm.empty() ? "NVLS" : best.row->algorithm);
    }
    std::string_view cause =
        cpu_ ? "MPI matches messages and may copy twice." : "NCCL copies with kernels, through its own buffers.";
    if (through_host)
      cause = "Between distant GPUs without NVLink, NCCL goes through host memory by default (NCCL_P2P_LEVEL).";
    return fmt::format("{} {:.2f} of {} (median; lowest {:.2f}), which is normal.{}{}",
                       pairs ? library_ + " reaches" : "Collectives reach", median(ratios),
                       pairs ? "a raw copy" : "the ring bound", *std::min_element(ratios.begin(), ratios.end()),
                       pairs ? " " : "", pairs ? cause : "");
  }

  [[nodiscard]] std::string trouble(Code code, const std::vector<Gap>& gaps) const {
    const auto share = [&](const Gap& gap) {
      return code == Code::slow_link ? gap.bound->gbps / gap.bound->typical_gbps : gap.ratio();
    };
    const Gap& worst =
        *std::min_element(gaps.begin(), gaps.end(), [&](const Gap& a, const Gap& b) { return share(a) < share(b); });
    const Measurement& row = *worst.row;
    const std::string cases = fmt::format("{}; the worst is {}.", counted(std::ssize(gaps), "case"), figures(worst));
    switch (code) {
      case Code::shared_memory:
        return fmt::format(
            "NCCL went through shared memory though P2P works: {} Check NCCL_P2P_DISABLE and NCCL_P2P_LEVEL.", cases);
      case Code::sockets:
        return layout_.crosses_nodes(row.task)
                   ? fmt::format(
                         "NCCL went through sockets though there is an RDMA port: {} Check NCCL_IB_DISABLE, NCCL_NET "
                         "and the verbs devices.",
                         cases)
                   : fmt::format(
                         "NCCL went through sockets though P2P works: {} Check NCCL_P2P_DISABLE and NCCL_SHM_DISABLE, "
                         "and that the ranks share a host name and /dev/shm.",
                         cases);
      case Code::few_channels:
        return fmt::format(
            "NCCL had too few channels to fill the link: {} It used {}. Check NCCL_MAX_NCHANNELS, NCCL_MAX_CTAS and "
            "NCCL_MAX_P2P_NCHANNELS.",
            cases, counted(channels_used(row), "channel"));
      case Code::slow_link:
        return fmt::format(
            "One slow link limits the ring: {} carries {} GB/s, where identical links allow {}. {} 'fabricvet check' "
            "names the part.",
            link_name(worst.bound->src, worst.bound->dst), format_figure(worst.bound->gbps),
            format_figure(worst.bound->typical_gbps), cases);
      default:
        return fmt::format(
            "The gap is larger than normal, and unexplained by what was recorded: {} {}", cases,
            cpu_ ? "Check that each rank has a core of its own." : "Repeat the run with NCCL_DEBUG=INFO.");
    }
  }

  [[nodiscard]] std::vector<std::string> nodes_of(Code code, const std::vector<Gap>& gaps) const {
    std::set<std::string> names;
    for (const Gap& gap : gaps) {
      const Task& task = gap.row->task;
      if (gap.bound == nullptr) names.insert(node_name(task.src));
      if (task.what.scope == Scope::node) names.insert(run_.inventory.nodes.at(task.group).name);
      if (code == Code::slow_link && !gap.bound->network) names.insert(node_name(gap.bound->src));
    }
    return {names.begin(), names.end()};
  }

  const Run& run_;
  const topology::Machine& machine_;
  const Layout& layout_;
  bool cpu_;
  std::string library_;
  std::map<Case, double> startups_;
  std::map<std::pair<Code, Test>, std::vector<Gap>> gaps_;
};

}  // namespace

int channels_used(const Measurement& row) {
  int used = row.task.what.test == Test::p2p ? std::max(row.channels / 8, 1) : row.channels;
  while (used > 0 && used < row.channels && row.task.what.bytes > used * 16 * kMiB) used *= 2;
  return std::min(used, row.channels);
}

void add_reasons(const Run& run, const topology::Machine& machine, Comparison& comparison) {
  // NCCL copies with kernels, so sm is its fair rival. Each series is by rising size.
  std::map<std::tuple<Case, int, int>, std::vector<Gap>> series;
  for (const Pair& pair : comparison.pairs) {
    const Gap gap{&run.measurements.at(pair.library_row), pair.raw_gbps, name_of(pair.raw.engine)};
    std::vector<Gap>& gaps = series[{without_size(gap.row->task.what), pair.src, pair.dst}];
    if (gaps.empty() || gaps.back().row != gap.row) gaps.push_back(gap);
    if (pair.raw.engine == Engine::sm) gaps.back() = gap;
  }
  for (const Collective& each : comparison.collectives) {
    if (std::isnan(each.bound.gbps)) continue;
    series[{without_size(each.task.what), each.task.group, -1}].push_back(
        {&run.measurements.at(each.row), each.bound.rings_gbps, "ring bound", &each.bound});
  }
  Reasoner reasoner(run, machine, comparison);
  for (const auto& [part, gaps] : series) {
    for (const Gap& gap : gaps) reasoner.consider(gap, &gap == &gaps.back());
  }
  reasoner.report(comparison);
}

}  // namespace fabricvet::compare

#include "report/ticket/command.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "model/columns.hpp"
#include "model/hostlist.hpp"
#include "model/recorded_options.hpp"
#include "model/units.hpp"
#include "report/slurm.hpp"
#include "report/text.hpp"

namespace fabricvet::report {
namespace {

/// With fewer, a slow link cannot be put on either end.
constexpr std::size_t kPartners = 2;
/// So many GPUs of one node are peers enough for one of them.
constexpr std::size_t kPeersInNode = 4;
constexpr double kShortestSoakSeconds = 600;

std::string size_option(std::int64_t bytes) {
  for (const auto& [unit, letter] : {std::pair(kGiB, 'G'), std::pair(kMiB, 'M'), std::pair(kKiB, 'K')}) {
    if (bytes % unit == 0) return fmt::format("{}{}", bytes / unit, letter);
  }
  return fmt::to_string(bytes);
}

std::string selection_of(Case what) {
  std::string text = fmt::format("--tests {}", name_of(what.test));
  if (what.tool != Tool::none) return text;  // Another tool's case need not be one of ours.
  const auto add = [&](const char* option, const auto& value) {
    if (const std::string cell = as_cell(value); !cell.empty()) text += fmt::format(" --{} {}", option, cell);
  };
  if (what.load == Load::background) return text + " --load congested";
  add("op", what.op);
  add("engine", what.engine);
  add("initiator", what.initiator);
  add("route", what.route);
  add("memory", what.memory);
  // A loaded transfer is held against the same links alone.
  add("load", what.load > Load::alone ? "alone," + as_cell(what.load) : as_cell(what.load));
  add("scope", what.scope);
  add("dtype", what.dtype);
  add("redop", what.redop);
  add("buffers", what.buffers);
  add("threads", what.threads);
  add("numa", what.numa);
  add("qps", what.queue_pairs > 1 ? what.queue_pairs : -1);
  if (what.duplex || (what.test != Test::collective && !is_latency(what))) add("duplex", what.duplex);
  if (what.in_place) add("in-place", true);
  if (what.graph) add("graph", true);
  if (what.bytes > 0 && !is_latency(what)) add("sizes", size_option(what.bytes));
  return text;
}

}  // namespace

RepeatCommands::RepeatCommands(const Run& run, const Verdict& verdict, const DeviceFinder& finder)
    : run_(&run), finder_(&finder), recorded_(recorded_words(run)), worst_(run.inventory.nodes.size(), Severity::info) {
  for (const Finding& finding : verdict.findings) {
    for (const int node : finder.nodes_of(finding)) worst_[node] = std::max(worst_[node], finding.severity);
  }
}

std::vector<int> RepeatCommands::nodes_for(const Finding& finding) const {
  std::vector<int> nodes = finder_->nodes_of(finding);
  std::vector<int> others(worst_.size());
  std::iota(others.begin(), others.end(), 0);
  if (nodes.empty()) return others;
  const topology::Machine& machine = finder_->machine();
  const std::size_t ranks = machine.layout().on_node(nodes.front()).size();
  const bool stays_inside =
      finding.row >= 0 && nodes.size() == 1 && !machine.layout().crosses_nodes(run_->measurements[finding.row].task);
  if (stays_inside && (finding.basis != Basis::peers || (ranks >= kPeersInNode && finding.gpus.size() == 1)))
    return nodes;
  std::erase_if(others, [&](int node) { return std::ranges::count(nodes, node) > 0; });
  const std::string leaves = machine.leaves_of(nodes.front());
  const auto rack_at = [&](int node) {
    const std::vector<int>& local = machine.layout().on_node(node);
    return local.empty() ? -1 : machine.layout().rack_of(local.front());
  };
  std::vector<std::tuple<Severity, bool, bool, bool, int>> ranked;
  ranked.reserve(others.size());
  for (const int node : others) {
    ranked.emplace_back(worst_[node], machine.layout().on_node(node).size() != ranks,
                        rack_at(node) != rack_at(nodes.front()), machine.leaves_of(node) != leaves, node);
  }
  std::ranges::sort(ranked);
  for (std::size_t i = 0; i < std::min(kPartners, ranked.size()); ++i) nodes.push_back(std::get<4>(ranked[i]));
  return nodes;
}

std::string RepeatCommands::launcher_for(const std::vector<int>& nodes) const {
  std::vector<std::string> names;
  std::size_t ranks = 1;
  for (const int node : nodes) {
    names.push_back(run_->inventory.nodes[node].name);
    ranks = std::max(ranks, finder_->machine().layout().on_node(node).size());
  }
  if (run_->source <= Source::cpu && !run_->provenance.contains("slurm_job")) {
    for (std::string& name : names) name += fmt::format(":{}", ranks);
    return fmt::format("mpirun -n {} -H {} --bind-to none", ranks * nodes.size(),
                       shell_quoted(fmt::to_string(fmt::join(names, ","))));
  }
  std::string text = fmt::format("srun --mpi=pmix -K --cpu-bind=none --exclusive {} --ntasks-per-node={}",
                                 slurm_options_for(*run_, names), ranks);
  if (run_->source != Source::cpu) text += fmt::format(" --gpus-per-node={}", run_->share_gpu ? 1 : ranks);
  return text;
}

std::string RepeatCommands::options_for(const Finding& finding) const {
  std::string text = run_->source == Source::cpu ? "--backend cpu " : "--backend cuda ";
  if (run_->suite == Suite::soak || finding.code == "sag" || finding.code == "stall" ||
      finding.code == "rising-errors") {
    text += fmt::format("--suite soak --duration {:.0f}", std::fmax(run_->soak_s, kShortestSoakSeconds));
  } else if (finding.row >= 0) {
    text += selection_of(run_->measurements[finding.row].task.what);
  } else {
    // A state shows in any run. What the fabric does under load needs its rounds.
    text += finding.nodes.empty() && finding.term.empty() ? "--suite acceptance" : "--suite quick";
  }
  if (run_->share_gpu) text += " --share-gpu";
  for (const char* option : {"--nics", "--topology", "--switch-map"}) {
    if (const auto value = recorded_option(recorded_, option))
      text += fmt::format(" {} {}", option, shell_quoted(*value));
  }
  if (finding.basis == Basis::baseline && !run_->baseline.name.empty())
    text += " --baseline " + shell_quoted(run_->baseline.name);
  return text;
}

std::string RepeatCommands::command_for(const Finding& finding) const {
  const std::string command =
      fmt::format("{} fabricvet run {}", launcher_for(nodes_for(finding)), options_for(finding));
  if (finding.term.empty()) return printable(command);
  // Only the term that it breaks: the whole contract would fail a small job for what that leaves out.
  const std::string criteria = finding.term.starts_with('{') ? fmt::format("limits: [{}]", finding.term)
                                                             : fmt::format("expect: {{{}}}", finding.term);
  return printable(fmt::format("printf %s {} | {} --criteria /dev/stdin", shell_quoted(criteria), command));
}

}  // namespace fabricvet::report

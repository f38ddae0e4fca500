#include "cli/run_options.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>

#include "model/error.hpp"
#include "nccl_log/settings.hpp"
#include "probe/nic_list.hpp"

namespace fabricvet::cli {
namespace {

constexpr int kHighestIndex = 1023;
constexpr int kMostThreads = 256;

}  // namespace

Syntax run_syntax() {
  constexpr const char* kSelection = "Selection";
  return {
      "run", "Measure the interconnect, with one MPI rank for each GPU. Start it with srun, with mpirun, or alone.",
      with_standards(
          {{"suite", "S", "quick, acceptance (the default), compare, full or soak"},
           {"duration", "TIME", "How long a soak lasts, such as 30s, 10m or 2h (default 1h)"},
           {"tests", "T,...", "Only these tests, each in more variants; see 'fabricvet list'"},
           {"backend", "B", "auto (the default), cuda or cpu"},
           {"sizes", "SIZES", "64M, a list such as 4K,1M, or a range such as 8:1G, which doubles"},
           {"o,output", "FILE.h5", "The results file (default: named by the time and the Slurm job)"},
           {"force", "", "Replace the results file if it exists"},
           {"resume", "FILE.h5", "Finish this file's interrupted run, with the same options, without any lost nodes"},
           {"retest", "EARLIER.h5", "Retest the parts that failed, had a warning or were not tested in this file"},
           {"timeout", "SECONDS", "How long a round or set-up may make no progress (default 60)"},
           {"share-gpu", "", "Let ranks share a GPU: checks function, not speed"},
           {"dry-run", "", "Print the rounds, memory and estimated time, and measure nothing"},
           {"repeat", "N", "Run the whole plan N times over (at most 1000)"},
           topology_option(),
           {"switch-map", "FILE", "As --topology, but a file that matches no node is only a warning"},
           {"nics", "LIST", "The fabric's ports, written as for NCCL_IB_HCA, which is the default"},
           {"op", "OP,...", "copy, h2d, all_reduce, chase, ...; 'fabricvet list' has each test's values", kSelection},
           {"engine", "E,...", "ce, sm, tma, nccl, mpi, cpu, verbs", kSelection},
           {"initiator", "I,...", "src (or write), dst (or read)", kSelection},
           {"route", "R,...", "direct, staged, loopback", kSelection},
           {"memory", "M,...", "pinned, pageable, staged, registered, write_combined, device", kSelection},
           {"load", "L,...", "alone, together, pair, fan_in, fan_out, congested", kSelection},
           {"scope", "S,...", "Of a collective: node, rail, rack, world", kSelection},
           {"dtype", "T,...", "Of a reduction: float, half, bfloat16, int32, ...", kSelection},
           {"redop", "R,...", "sum, prod, max, min, avg", kSelection},
           {"buffers", "B,...", "Of an NCCL collective: plain, registered, symmetric", kSelection},
           {"threads", "N,...", "CPU threads of a staged copy or a memcpy (at most 256)", kSelection},
           {"duplex", "0,1", "One way, both ways at once", kSelection},
           {"in-place", "0,1", "A collective out of place, in place", kSelection},
           {"graph", "0,1", "A collective on a stream, in a CUDA graph", kSelection},
           {"numa", "N,...", "Where to place host memory: near, each, or NUMA node numbers", kSelection},
           {"gpu", "N,...", "These GPUs of each node, in host, staging, local and latency", kSelection},
           {"pair", "A:B,...", "From GPU A to GPU B of each node, in p2p and latency", kSelection},
           {"qps", "N", "Queue pairs of a verbs transfer (default: NCCL_IB_QPS_PER_CONNECTION, else 1)", kSelection},
           {"flow-label", "N", "Their first RoCE flow label, 1 to 16383 (default: one for each transfer)", kSelection},
           {"node-pairs", "P", "For net and rack: sampled (the default) or all", kSelection}})};
}

namespace {

int parse_whole(std::string_view word, std::string_view option, int least, int most) {
  int value = 0;
  const auto [end, error] = std::from_chars(word.data(), word.data() + word.size(), value);
  if (error != std::errc{} || end != word.data() + word.size() || value < least || value > most) {
    throw UsageError(
        fmt::format("--{} takes whole numbers from {} to {}, not '{}'.", option, least, most, word.substr(0, 64)));
  }
  return value;
}

/// A comma-separated list without repeats; empty if the option was not given.
template <class Value>
std::vector<Value> parse_each(const Arguments& arguments, const std::string& option, auto&& parse) {
  std::vector<Value> values;
  if (!arguments.has(option)) return values;
  const std::string text = arguments.text(option);
  for (const std::string_view word : split(text, ',')) {
    const Value value = parse(word);
    if (std::find(values.begin(), values.end(), value) == values.end()) values.push_back(value);
  }
  return values;
}

template <Named Enum>
std::vector<Enum> parse_names(const Arguments& arguments, const std::string& option, std::string_view what) {
  return parse_each<Enum>(arguments, option, [&](std::string_view word) { return parse_name<Enum>(word, what); });
}

std::vector<int> parse_wholes(const Arguments& arguments, const std::string& option, int least, int most) {
  return parse_each<int>(arguments, option,
                         [&](std::string_view word) { return parse_whole(word, option, least, most); });
}

Initiator parse_initiator(std::string_view word) {
  return find_word(word, words("src", "dst", "write", "read"), "initiator") % 2 == 0 ? Initiator::src : Initiator::dst;
}

Buffers parse_buffers(std::string_view word) {
  return static_cast<Buffers>(find_word(word, words("plain", "registered", "symmetric"), "kind of buffers"));
}

int parse_numa(std::string_view word) {
  if (word.find_first_of("0123456789") != std::string_view::npos) return parse_whole(word, "numa", 0, kHighestIndex);
  return find_word(word, words("near", "each"), "NUMA node") == 0 ? plan::kNearNuma : plan::kEachNuma;
}

plan::GpuPair parse_gpu_pair(std::string_view word) {
  const std::vector<std::string_view> ends = split(word, ':');
  if (ends.size() != 2)
    throw UsageError(fmt::format("--pair takes two GPU indices such as 0:1, not '{}'.", word.substr(0, 64)));
  const plan::GpuPair pair{parse_whole(ends[0], "pair", 0, kHighestIndex),
                           parse_whole(ends[1], "pair", 0, kHighestIndex)};
  if (pair.src == pair.dst)
    throw UsageError("--pair needs two different GPUs. For a copy inside one, use --tests local --gpu N.");
  return pair;
}

plan::Selection parse_selection(const Arguments& arguments) {
  plan::Selection only;
  only.ops = parse_names<Op>(arguments, "op", "op");
  only.engines = parse_names<Engine>(arguments, "engine", "engine");
  only.initiators = parse_each<Initiator>(arguments, "initiator", parse_initiator);
  only.routes = parse_names<Route>(arguments, "route", "route");
  only.memories = parse_names<Memory>(arguments, "memory", "memory");
  only.loads = parse_names<Load>(arguments, "load", "load");
  only.scopes = parse_names<Scope>(arguments, "scope", "scope");
  only.dtypes = parse_names<DataType>(arguments, "dtype", "data type");
  only.redops = parse_names<RedOp>(arguments, "redop", "reduction");
  only.buffers = parse_each<Buffers>(arguments, "buffers", parse_buffers);
  only.duplex = parse_wholes(arguments, "duplex", 0, 1);
  only.in_place = parse_wholes(arguments, "in-place", 0, 1);
  only.graph = parse_wholes(arguments, "graph", 0, 1);
  only.threads = parse_wholes(arguments, "threads", 1, kMostThreads);
  only.numas = parse_each<int>(arguments, "numa", parse_numa);
  return only;
}

}  // namespace

RunOptions parse_run_options(Words words) {
  const Arguments arguments(run_syntax(), words);
  RunOptions options;
  options.request.suite = parse_name<Suite>(arguments.text("suite", "acceptance"), "suite");
  options.request.tests = parse_names<Test>(arguments, "tests", "test");
  if (arguments.has("sizes")) options.request.sizes = parse_sizes(arguments.text("sizes"));
  options.request.only = parse_selection(arguments);
  options.request.gpus = parse_wholes(arguments, "gpu", 0, kHighestIndex);
  options.request.pairs = parse_each<plan::GpuPair>(arguments, "pair", parse_gpu_pair);
  options.request.all_node_pairs = arguments.choice("node-pairs", {"sampled", "all"}, "choice of node pairs") == "all";
  options.request.repeat = parse_whole(trim(arguments.text("repeat", "1")), "repeat", 1, plan::kMostRepeats);
  options.request.share_gpu = arguments.has("share-gpu");
  options.backend = named<Source>(arguments.choice("backend", {"auto", "cuda", "cpu"}, "backend"));
  options.output = arguments.text("output");
  options.standards = standard_files(arguments);
  options.topology = topology_choice(arguments);
  options.nics = arguments.text("nics");
  if (arguments.has("nics")) probe::require_nic_list(options.nics);
  options.users_nics = nccl_log::users_setting("NCCL_IB_HCA");
  options.verbs = verbs::read_settings(nccl_log::users_setting);
  options.request.queue_pairs =
      parse_whole(trim(arguments.text("qps", std::to_string(options.verbs.queue_pairs))), "qps", 1, kMostQueuePairs);
  if (arguments.has("flow-label"))
    options.request.flow_label = parse_whole(trim(arguments.text("flow-label")), "flow-label", 1, kFlowLabels);
  options.resume = arguments.text("resume");
  options.retest = arguments.text("retest");
  if (arguments.has("duration")) {
    if (options.request.suite != Suite::soak) throw UsageError("--duration is for a soak. Add --suite soak.");
    options.request.soak_s = parse_seconds(arguments.text("duration"));
  }
  options.force = arguments.has("force");
  options.dry_run = arguments.has("dry-run");
  if (arguments.has("timeout")) options.timeout_s = parse_seconds(arguments.text("timeout"));
  if (options.timeout_s < 1) throw UsageError("--timeout must be at least 1 second.");
  return options;
}

}  // namespace fabricvet::cli

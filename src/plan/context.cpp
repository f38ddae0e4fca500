#include "plan/context.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <charconv>
#include <set>

#include "model/error.hpp"
#include "plan/axes.hpp"

namespace fabricvet::plan {
namespace {

std::vector<int> usual_threads(const Inventory& inventory) {
  int most = 16;  // More add nothing: a memory controller or the link is full by then.
  for (const Rank& rank : inventory.ranks) most = std::min(most, rank.cpu_count);
  return most > 1 ? std::vector{1, most} : std::vector{1};
}

void require_gpus(const Context& context) {
  if (context.request.gpus.empty() && context.request.pairs.empty()) return;
  std::set<int> anywhere;
  std::vector<std::set<int>> on_node(context.inventory.nodes.size());
  for (const Rank& rank : context.inventory.ranks) {
    anywhere.insert(rank.gpu);
    on_node[rank.node].insert(rank.gpu);
  }
  const std::string known = fmt::format("The ranks use GPU {}.", fmt::join(anywhere, ", "));
  for (const int gpu : context.request.gpus) {
    if (!anywhere.contains(gpu)) throw UsageError(fmt::format("--gpu {}: no rank uses that GPU. {}", gpu, known));
  }
  for (const GpuPair& pair : context.request.pairs) {
    const auto has_both = [&](const std::set<int>& gpus) { return gpus.contains(pair.src) && gpus.contains(pair.dst); };
    if (std::any_of(on_node.begin(), on_node.end(), has_both)) continue;
    throw UsageError(fmt::format("--pair {}:{}: no node has ranks on both GPUs. {}", pair.src, pair.dst, known));
  }
}

}  // namespace

Context make_context(const Inventory& inventory, const Request& request) {
  Context context{.inventory = inventory,
                  .request = request,
                  .machine = {inventory, request.backend},
                  .layout = Layout(inventory),
                  .only = request.only,
                  .threads = request.only.threads};
  if (context.threads.empty()) context.threads = usual_threads(inventory);
  require_gpus(context);

  std::set<int> numas;
  bool some_unknown = false;
  for (const Node& node : inventory.nodes) {
    const std::vector<int> own = memory_nodes(node);
    numas.insert(own.begin(), own.end());
    some_unknown = some_unknown || own.empty();
  }
  context.numas.assign(numas.begin(), numas.end());
  for (const int numa : request.only.numas) {
    if (numa < 0 || numas.contains(numa)) continue;
    throw UsageError(fmt::format("--numa {}: the job cannot allocate on that NUMA node. Choose from: near, each{}{}.",
                                 numa, numas.empty() ? "" : ", ", fmt::join(numas, ", ")));
  }
  if (std::erase(context.only.numas, kEachNuma) > 0) {
    context.only.numas.insert(context.only.numas.end(), numas.begin(), numas.end());
    if (some_unknown) context.only.numas.push_back(kNearNuma);
  }
  return context;
}

std::vector<int> memory_nodes(const Node& node) {
  constexpr int kHighest = 1023;  // Linux has no more.
  const auto number = [](std::string_view word) {
    int value = -1;
    std::from_chars(word.data(), word.data() + word.size(), value);
    return value;
  };
  std::vector<int> numas;
  for (const std::string_view range : split(node.memory_nodes, ',')) {
    const std::vector<std::string_view> ends = split(range, '-');
    if (ends.empty()) continue;
    const int last = std::min(number(ends.back()), kHighest);
    for (int numa = number(ends.front()); numa >= 0 && numa <= last; ++numa) numas.push_back(numa);
  }
  return numas;
}

void RoundWriter::add(std::size_t step, const Task& task) {
  require_room(1);
  --room_;
  if (rounds_ == nullptr) return;
  if (rounds_->size() <= first_ + step) rounds_->resize(first_ + step + 1);
  (*rounds_)[first_ + step].tasks.push_back(task);
}

void RoundWriter::require_room(std::int64_t tasks) const {
  if (tasks <= room_) return;
  throw UsageError(
      fmt::format("the plan would have more than {} million measurements, which is the limit. Select fewer cases, "
                  "sizes, node pairs or repeats.",
                  kMostTasks / 1'000'000));
}

}  // namespace fabricvet::plan

#include "judge/locate/ladder.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "model/units.hpp"

namespace fabricvet::judge {
namespace {

enum class Step : std::uint8_t { host_loopback, gpu_loopback, port_to_port, nccl, none };

constexpr std::array kStepWords{
    "loopback from host memory, which tests the NIC and its PCIe link",
    "loopback from GPU memory, which adds the path between GPU and NIC",
    "port to port, which adds the cable and the switch",
};

Step step_of(const Case& what) {
  if (what.route == Route::loopback) return what.memory == Memory::device ? Step::gpu_loopback : Step::host_loopback;
  if (what.engine == Engine::verbs) return Step::port_to_port;
  return what.engine == Engine::nccl && what.test == Test::net ? Step::nccl : Step::none;
}

}  // namespace

std::string step_that_broke(const Culprit& culprit, const RunIndex& index) {
  Step first = Step::none;
  for (const Reading* reading : culprit.readings) {
    if (!reading->shares_uplinks) first = std::min(first, step_of(index.task(reading->row).what));
  }
  if (first >= Step::nccl || !index.has_plan()) return {};
  return fmt::format("The first step that broke is {}.", kStepWords.at(static_cast<std::size_t>(first)));
}

Ladder::Ladder(const RunIndex& index, std::span<const Readings* const> yardsticks)
    : index_(&index), sound_(index.inventory().nics.size()) {
  std::map<std::uint32_t, bool> is_sound;  // By row.
  for (const Readings* readings : yardsticks) {
    for (const Reading& reading : *readings) {
      if (step_of(index.task(reading.row).what) == Step::port_to_port &&
          index.steadiness(reading.row) <= Steadiness::loaded)
        is_sound.try_emplace(reading.row, true).first->second &= !reading.falls_short();
    }
  }
  for (const auto& [row, sound] : is_sound) {
    const Task& task = index.task(row);
    if (!sound || !index.is_current(row)) continue;
    sound_[task.src_port][place_of(task, true)] = sound_[task.dst_port][place_of(task, false)] = &index.row(row);
  }
}

std::size_t Ladder::place_of(const Task& task, bool source) {
  return (source ? 0 : 1) + (task.what.load == Load::alone ? 0 : 2);
}

const Measurement* Ladder::witness_for(const Measurement& row) const {
  const Measurement* witness = nullptr;
  for (const bool source : {false, true}) {
    const topology::PortUse& use = index_->machine().port_use(row, source);
    if (use.nics.empty() || !use.known) return nullptr;
    for (const Nic* nic : use.nics) {
      witness = sound_[nic - index_->inventory().nics.data()][place_of(row.task, source)];
      // Writes from host memory say nothing of the way to the GPU.
      if (witness == nullptr || (topology::has_gpudirect(row, source) && witness->task.what.memory != Memory::device))
        return nullptr;
    }
  }
  return witness;
}

std::optional<Finding> Ladder::software_finding(const Culprit& culprit) const {
  const topology::Machine& machine = index_->machine();
  const topology::Part& part = machine.part(culprit.part);
  // Between two nodes NCCL's flows may take other cables than those of verbs did.
  if (culprit.levels.empty() || culprit.presumed || culprit.moments > 0 || part.is_route() ||
      part.type == topology::PartType::uplinks)
    return std::nullopt;
  const auto is_by_nccl = [&](const Reading* each) {
    return each->shares_uplinks || index_->task(each->row).what.engine == Engine::nccl;
  };
  const Measurement& typical = index_->row(culprit.telling().typical->row);
  if (step_of(typical.task.what) != Step::nccl || is_latency(typical.task.what) ||
      !std::all_of(culprit.readings.begin(), culprit.readings.end(), is_by_nccl))
    return std::nullopt;
  const Measurement* witness = witness_for(typical);
  std::vector<Finding> found = findings_for({culprit}, machine, *index_);
  if (witness == nullptr || found.empty()) return std::nullopt;
  // A limit may ask more of NCCL than the ports themselves give.
  const auto ports = static_cast<double>(machine.port_use(typical, true).nics.size());
  if (typical.gbps > (1 - thresholds::kAlike) * ports * witness->gbps) return std::nullopt;
  Finding& finding = found.front();
  const std::string place = part.node >= 0         ? "at " + machine.name_of_ranks(part.ranks)
                            : finding.gpus.empty() ? "throughout the cluster"
                                                   : fmt::format("on the rail of GPU {}", finding.gpus.front());
  finding.code = "slow-software";
  finding.part = PartKind::cluster;
  finding.summary = fmt::format("NCCL is slow {}, though verbs are at full rate{}", place,
                                finding.summary.substr(finding.summary.rfind(": ")));
  std::erase_if(finding.evidence, [](const std::string& line) { return line.starts_with("The cause could also be"); });
  finding.alternatives.clear();
  finding.evidence.push_back(fmt::format("The first step that broke is NCCL: {}, {} gave {} GB/s.",
                                         describe(witness->task.what), machine.name_of_ends(witness->task),
                                         format_figure(witness->gbps)));
  finding.action =
      "Compare NCCL's version, network plugin, variables and NCCL_DEBUG=INFO output with those of a healthy job. Drain "
      "no node.";
  return std::move(finding);
}

}  // namespace fabricvet::judge

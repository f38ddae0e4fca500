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

/// Turns the finding on a part into one on NCCL there, which excludes no node.
void put_down_to_nccl(Finding& finding, const topology::Part& part, std::string_view fault, std::string_view verbs,
                      const Measurement& witness, const topology::Machine& machine) {
  const std::string place = part.node >= 0         ? "at " + machine.name_of_ranks(part.ranks)
                            : finding.gpus.empty() ? "throughout the cluster"
                                                   : fmt::format("on the rail of GPU {}", finding.gpus.front());
  finding.part = PartKind::cluster;
  finding.summary = fmt::format("NCCL {} {}, though verbs {}", fault, place, verbs);
  std::erase_if(finding.evidence, [](const std::string& line) { return line.starts_with("The cause could also be"); });
  finding.alternatives.clear();
  finding.evidence.push_back(fmt::format("The first step that broke is NCCL: {}, {} gave {} GB/s.",
                                         describe(witness.task.what), machine.name_of_ends(witness.task),
                                         format_figure(witness.gbps)));
  finding.action =
      "Compare NCCL's version, network plugin, variables and NCCL_DEBUG=INFO output with those of a healthy job. Drain "
      "no node.";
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
  if (culprit.levels.empty() || culprit.presumed || culprit.moments > 0 || part.is_route() || part.is_bundle())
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
  finding.code = "slow-software";
  put_down_to_nccl(finding, part, "is slow", "are at full rate" + finding.summary.substr(finding.summary.rfind(": ")),
                   *witness, machine);
  return std::move(finding);
}

NcclFailures::NcclFailures(const RunIndex& index) : index_(&index) {
  for (const Measurement& row : index.run().measurements) {
    if (row.task.attempt == 0 || step_of(row.task.what) != Step::port_to_port) continue;
    retests_[{row.task.src_port, row.task.dst}] = &row;
    last_retest_ = std::max(last_retest_, row.task.round);
  }
}

std::vector<std::size_t> NcclFailures::transfers_of(const Culprit& culprit) const {
  const topology::Machine& machine = index_->machine();
  const topology::Part& part = machine.part(culprit.members.empty() ? culprit.part : culprit.members.front());
  if (part.node < 0 || part.is_route() || !index_->has_plan()) return {};
  std::vector<std::size_t> rows;
  for (const Reading* reading : culprit.readings) {
    const Measurement& row = index_->row(reading->row);
    // Wrong data, and a GPU that has stopped, are not the library's doing.
    if (row.task.what.engine != Engine::nccl || row.wrong_bytes > 0 || row.status == Status::corrupt ||
        (row.status == Status::timeout && row.fault_rank >= 0))
      return {};
    if (step_of(row.task.what) == Step::nccl) rows.push_back(reading->row);
  }
  return rows;
}

const Measurement* NcclFailures::witness_for(const Task& failed) const {
  const Measurement* witness = nullptr;
  for (const Nic* nic : index_->machine().own_nics(failed.src)) {
    const auto found = retests_.find({static_cast<int>(nic - index_->inventory().nics.data()), failed.dst});
    if (found == retests_.end()) return nullptr;
    witness = found->second;
    const bool lacks_gpudirect =
        !index_->rank(failed.src).no_gpudirect.empty() || !index_->rank(failed.dst).no_gpudirect.empty();
    if (witness->status != Status::ok || witness->task.round < failed.round || witness->task.src != failed.src ||
        (witness->task.what.memory != Memory::device && !lacks_gpudirect))
      return nullptr;
  }
  return witness;
}

std::optional<Finding> NcclFailures::software_finding(const Culprit& culprit, std::vector<Suspect>& suspects) const {
  constexpr std::size_t kMostRetested = 4;  // Two partners, for each of two GPUs that share a port.
  std::vector<std::size_t> rows = transfers_of(culprit);
  for (const std::size_t row : rows) {
    const Measurement* witness = witness_for(index_->task(row));
    if (witness == nullptr) continue;
    Finding finding = findings_for({culprit}, index_->machine(), *index_).at(0);
    put_down_to_nccl(finding, index_->machine().part(culprit.part),
                     finding.code == "hang" ? "hangs" : "fails with an error", "still work there.", *witness,
                     index_->machine());
    return finding;
  }
  rows.resize(index_->is_soak() ? 0 : std::min(rows.size(), kMostRetested));
  for (const std::size_t row : rows) {
    if (index_->task(row).round > last_retest_) suspects.push_back({row});
  }
  return std::nullopt;
}

}  // namespace fabricvet::judge

#include "probe/nvlink.hpp"

#include <algorithm>
#include <numeric>

#include "model/specs.hpp"
#include "probe/pci.hpp"

namespace fabricvet::probe {
namespace {

// NVML_FI_DEV_*, by number because older headers lack the newer ones.
constexpr unsigned kFlitCrcTotal = 38;
constexpr unsigned kDataCrcTotal = 45;
constexpr unsigned kReplayTotal = 52;
constexpr unsigned kRecoveryTotal = 59;
constexpr unsigned kLinkCount = 91;
constexpr unsigned kLinksToSwitches = 147;
constexpr unsigned kDlReplay = 161;
constexpr unsigned kDlRecovery = 162;
constexpr unsigned kDlCrc = 163;
constexpr unsigned kLinkState = 165;
constexpr unsigned kReceiveErrors = 208;
constexpr unsigned kIntegrityErrors = 211;
constexpr unsigned kRecoveryEvents = 215;

std::int64_t count_in(const nvmlFieldValue_t& field) {
  if (field.nvmlReturn != NVML_SUCCESS) return -1;
  // NOLINTBEGIN(cppcoreguidelines-pro-type-union-access): NVML's values are tagged unions.
  if (field.valueType == NVML_VALUE_TYPE_UNSIGNED_INT) return field.value.uiVal;
  const bool wide = field.valueType == NVML_VALUE_TYPE_UNSIGNED_LONG ||
                    field.valueType == NVML_VALUE_TYPE_UNSIGNED_LONG_LONG ||
                    field.valueType == NVML_VALUE_TYPE_SIGNED_LONG_LONG;
  // The top of the range stands for "not available".
  return wide && field.value.ullVal < 1ULL << 56U ? static_cast<std::int64_t>(field.value.ullVal) : -1;
  // NOLINTEND(cppcoreguidelines-pro-type-union-access)
}

}  // namespace

std::vector<std::int64_t> read_fields(const NvmlLibrary& nvml, nvmlDevice_t device,
                                      const std::vector<NvmlField>& fields) {
  std::vector<nvmlFieldValue_t> values(fields.size());
  for (std::size_t i = 0; i < fields.size(); ++i) {
    values[i].fieldId = fields[i].id;
    values[i].scopeId = fields[i].scope;
    values[i].nvmlReturn = NVML_ERROR_NOT_SUPPORTED;
  }
  std::vector<std::int64_t> counts(fields.size(), -1);
  if (!values.empty() && nvml.fields(device, static_cast<int>(values.size()), values.data())) {
    std::transform(values.begin(), values.end(), counts.begin(), count_in);
  }
  return counts;
}

NvLinks::NvLinks(const NvmlLibrary& nvml, nvmlDevice_t device) : nvml_(&nvml), device_(device) {
  constexpr std::int64_t kMostLinks = 256;
  const std::int64_t count = read_fields(nvml, device, {{kLinkCount}}).front();
  if (count >= 0 && count <= kMostLinks) links_ = static_cast<unsigned>(count);
}

std::vector<NvmlField> for_each_link(unsigned links, std::initializer_list<unsigned> ids) {
  std::vector<NvmlField> fields;
  for (unsigned link = 0; link < links; ++link) {
    for (const unsigned id : ids) fields.push_back({id, link});
  }
  return fields;
}

NvLinks::States NvLinks::states() const {
  // The field comes first because it tells a link that sleeps to save power (2) from one that is down (0).
  const std::vector<std::int64_t> by_field = read_fields(*nvml_, device_, for_each_link(links_, {kLinkState}));
  States states;
  for (unsigned link = 0; link < links_; ++link) {
    nvmlEnableState_t active = by_field[link] > 0 ? NVML_FEATURE_ENABLED : NVML_FEATURE_DISABLED;
    const nvmlReturn_t status = by_field[link] >= 0 ? NVML_SUCCESS : nvml_->nvlink_state.status(device_, link, &active);
    if (status == NVML_SUCCESS) {
      states.answered = true;
      if (active != NVML_FEATURE_DISABLED) states.up.push_back(link);
    } else if (status != NVML_ERROR_NOT_SUPPORTED && status != NVML_ERROR_INVALID_ARGUMENT) {
      states.failed = true;
    }
  }
  return states;
}

std::int32_t NvLinks::up() const {
  const States now = states();
  return now.answered && !now.failed ? static_cast<std::int32_t>(now.up.size()) : -1;
}

std::vector<std::string> NvLinks::describe(Rank& rank) const {
  const States now = states();
  if (now.failed || (!now.answered && is_module(rank.model))) return {};
  rank.nvlinks = static_cast<std::int32_t>(now.up.size());
  if (now.up.empty()) return {};
  rank.nvswitch = read_fields(*nvml_, device_, {{kLinksToSwitches}}).front() > 0;
  std::vector<std::string> far_ends;
  for (const unsigned link : now.up) {
    nvmlIntNvLinkDeviceType_t type = NVML_NVLINK_DEVICE_TYPE_UNKNOWN;
    if (!rank.nvswitch && nvml_->nvlink_far_type(device_, link, &type)) {
      rank.nvswitch = type == NVML_NVLINK_DEVICE_TYPE_SWITCH;
    }
    if (rank.nvswitch) return {};
    nvmlPciInfo_t far{};
    far_ends.push_back(nvml_->nvlink_far_pci(device_, link, &far) ? normal_pci(far.busId) : "");
  }
  return far_ends;
}

std::int64_t NvLinks::errors() {
  if (links_ == 0) return -1;
  // Up to Hopper; from Blackwell, which has no DL counters; and older drivers.
  return errors_.read(*nvml_, device_,
                      {for_each_link(links_, {kDlReplay, kDlRecovery, kDlCrc}),
                       for_each_link(links_, {kReceiveErrors, kIntegrityErrors, kRecoveryEvents}),
                       {{kFlitCrcTotal}, {kDataCrcTotal}, {kReplayTotal}, {kRecoveryTotal}}});
}

std::int64_t NvLinks::recoveries() {
  if (links_ == 0) return -1;
  return recoveries_.read(*nvml_, device_,
                          {for_each_link(links_, {kDlReplay, kDlRecovery}),
                           for_each_link(links_, {kReceiveErrors, kIntegrityErrors, kRecoveryEvents}),
                           {{kReplayTotal}, {kRecoveryTotal}}});
}

std::int64_t FieldSum::read(const NvmlLibrary& nvml, nvmlDevice_t device,
                            const std::vector<std::vector<NvmlField>>& choices) {
  // A link that has gone down stops answering, and keeps its last count.
  const std::vector<std::int64_t> now = read_fields(nvml, device, fields_);
  for (std::size_t i = 0; i < now.size(); ++i) counts_[i] = std::max(counts_[i], now[i]);
  for (auto choice = choices.begin(); choice != choices.end() && fields_.empty(); ++choice) {
    const std::vector<std::int64_t> counts = read_fields(nvml, device, *choice);
    for (std::size_t i = 0; i < counts.size(); ++i) {
      if (counts[i] < 0) continue;
      fields_.push_back((*choice)[i]);
      counts_.push_back(counts[i]);
    }
  }
  return counts_.empty() ? -1 : std::accumulate(counts_.begin(), counts_.end(), std::int64_t{0});
}

}  // namespace fabricvet::probe

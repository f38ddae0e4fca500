#include "import/common/matrix_run.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "import/common/matrix.hpp"
#include "import/common/words.hpp"
#include "model/error.hpp"

namespace fabricvet::import {

void NumberedRun::begin(std::int64_t line, std::string_view host) {
  end();
  run_ = &sink_.begin(tool_, line);
  host_ = host;
  listed_ = false;
  indices_.clear();
}

void NumberedRun::end() {
  if (run_ == nullptr) return;
  // bandwidthTest's tables do not say which devices they are of, only how many.
  const auto fits = [&](const Device& named, const Device& listed) {
    return (named.number == listed.number || tool_ == Tool::bandwidth_sample) &&
           (named.host.empty() || named.host == listed.host);
  };
  if (!listed_ && previous_ != nullptr && std::ranges::equal(run_->devices, previous_->devices, fits)) {
    run_->devices = previous_->devices;
    if (run_->peer_access.empty() && !run_->figures.empty()) run_->peer_access = previous_->peer_access;
    listed_ = true;
  }
  previous_ = listed_ ? run_ : nullptr;
  run_ = nullptr;
}

int NumberedRun::list(Device device) {
  if (device.host.empty()) device.host = host_;
  if (!listed_) host_ = device.host;
  listed_ = true;
  return place(std::move(device));
}

int NumberedRun::index_of(std::int64_t number) { return place({.host = host_, .number = matrix_index(number)}); }

int NumberedRun::place(Device device) {
  constexpr std::size_t kJobGpus = 65536;
  const auto [entry, added] =
      indices_.try_emplace({device.host, device.number}, static_cast<int>(run_->devices.size()));
  if (indices_.size() > kJobGpus) throw UsageError(fmt::format("at most {} GPUs in a job can be imported", kJobGpus));
  if (added) run_->devices.push_back(std::move(device));
  return entry->second;
}

std::optional<Device> numbered_device(std::string_view text) {
  const std::size_t colon = text.find(": ");
  const auto number = integer_in(text.substr(0, colon));
  if (colon == std::string_view::npos || !number || *number < 0) return std::nullopt;
  Device device{.number = matrix_index(*number)};
  text.remove_prefix(colon + 2);
  if (const std::size_t open = text.rfind(" ("); open != std::string_view::npos && text.ends_with(')')) {
    const std::string_view address = text.substr(open + 2, text.size() - open - 3);
    const std::size_t first = address.find(':');
    const std::size_t last = address.rfind(':');
    if (first != last) {
      device.pci = pci_address_of(address.substr(0, first), address.substr(first + 1, last - first - 1),
                                  address.substr(last + 1));
    }
    if (!device.pci.empty()) text = text.substr(0, open);
  }
  device.model = text;
  return device;
}

std::string pci_address_of(std::string_view domain, std::string_view bus, std::string_view device) {
  const std::int64_t d = integer_in(domain, 16).value_or(-1);
  const std::int64_t b = integer_in(bus, 16).value_or(-1);
  const std::int64_t s = integer_in(device, 16).value_or(-1);
  if (d < 0 || b < 0 || s < 0) return {};
  return fmt::format("{:04x}:{:02x}:{:02x}.0", d, b, s);
}

}  // namespace fabricvet::import

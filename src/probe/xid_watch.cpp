#include "probe/xid_watch.hpp"

#include <fmt/chrono.h>
#include <fmt/format.h>

#include <ctime>
#include <utility>

#include "ports/health.hpp"

namespace fabricvet::probe {

XidWatch::XidWatch(const NvmlLibrary& nvml, nvmlDevice_t device)
    : nvml_(&nvml),
      has_set_(nvml.create_events(&events_)),
      works_(has_set_ && nvml.register_events(device, nvmlEventTypeXidCriticalError, events_)) {}

XidWatch::~XidWatch() {
  if (has_set_) nvml_->free_events(events_);
}

void XidWatch::glance() {
  if (std::chrono::steady_clock::now() - polled_ >= std::chrono::seconds(1)) poll();
}

std::string XidWatch::take() {
  poll();
  return std::exchange(seen_, {});
}

void XidWatch::poll() {
  constexpr int kMostAtOnce = 64;  // A GPU that raises events without end must not hold its rank here.
  polled_ = std::chrono::steady_clock::now();
  const auto note = [&](unsigned long long xid) {
    append_xids(fmt::format("{} at {:%Y-%m-%dT%H:%M:%S}Z", xid, fmt::gmtime(std::time(nullptr))), seen_);
  };
  for (int count = 0; works_ && count < kMostAtOnce; ++count) {
    nvmlEventData_t event{};
    const nvmlReturn_t status = nvml_->next_event.status(events_, &event, 0);
    if (status == NVML_ERROR_TIMEOUT) return;
    works_ = status == NVML_SUCCESS;
    if (works_ && event.eventType == nvmlEventTypeXidCriticalError) note(event.eventData);
  }
}

}  // namespace fabricvet::probe

#include "probe/nvml.hpp"

namespace fabricvet::probe {
namespace {

class UnknownTelemetry : public Telemetry {
 public:
  Clocks clocks() override { return {}; }
};

}  // namespace

std::unique_ptr<Telemetry> no_telemetry() { return std::make_unique<UnknownTelemetry>(); }

}  // namespace fabricvet::probe

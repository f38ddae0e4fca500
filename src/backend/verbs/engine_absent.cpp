// For a build without the header of libibverbs.

#include "verbs/engine.hpp"

namespace fabricvet::verbs {
namespace {

constexpr const char* kAbsent = "this fabricvet was built without the header of libibverbs";

class AbsentEngine : public TransferFactory {
 public:
  std::unique_ptr<Transfer> transfer(const Assignment& /*assignment*/) override { throw Unsupported(kAbsent); }
};

}  // namespace

void examine_ports(const Settings& /*settings*/, std::span<Nic> nics) {
  for (Nic& nic : nics) {
    if (is_candidate(nic)) nic.no_verbs = kAbsent;
  }
}

std::string try_gpudirect(const Settings& /*settings*/, const std::string& /*port*/, Backend& /*backend*/) {
  return kAbsent;
}

// NOLINTNEXTLINE(performance-unnecessary-value-param): the other build keeps them.
std::unique_ptr<TransferFactory> make_engine(const Settings& /*settings*/, std::vector<PortName> /*ports*/,
                                             Comm& /*comm*/, Backend& /*backend*/) {
  return std::make_unique<AbsentEngine>();
}

}  // namespace fabricvet::verbs

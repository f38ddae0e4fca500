#include "verbs/engine.hpp"

#include <cstring>
#include <map>
#include <optional>
#include <utility>

#include "model/units.hpp"
#include "verbs/transfer.hpp"

namespace fabricvet::verbs {
namespace {

class VerbsEngine : public TransferFactory {
 public:
  VerbsEngine(Settings settings, std::vector<PortName> ports, Comm& comm, Backend& backend)
      : settings_(std::move(settings)), names_(std::move(ports)), comm_(&comm), backend_(&backend) {}

  std::unique_ptr<Transfer> transfer(const Assignment& assignment) override {
    const Leg& leg = assignment.legs.front();
    const Task& task = leg.placed_task.task;
    Endpoints ends;
    for (const bool source : {true, false}) {
      std::byte* data = source ? leg.source : leg.destination;
      if (data == nullptr) continue;
      const PortName& named = names_.at(task.end(source).port);
      const Port& port = open(named.name);
      Region region =
          port.register_memory(data, task.what.bytes, task.what.memory == Memory::device ? backend_ : nullptr);
      (source ? ends.source : ends.destination).emplace(port, std::move(region), task, source);
      ends.software = named.software;
    }
    return make_transfer(std::move(ends), task.what, *comm_);
  }

 private:
  const Port& open(const std::string& name) {
    try {
      if (!api_) api_.emplace(settings_.library);
      Port& port = ports_.try_emplace(name, *api_, settings_, name).first->second;
      port.refresh();
      if (!port.is_up()) throw std::runtime_error(name + " has gone down");
      return port;
    } catch (const Unsupported& error) {
      throw std::runtime_error(error.what());  // It could be used when the job began.
    }
  }

  Settings settings_;
  std::vector<PortName> names_;
  Comm* comm_;
  Backend* backend_;
  std::optional<Api> api_;
  std::map<std::string, Port> ports_;
};

}  // namespace

void examine_ports(const Settings& settings, std::span<Nic> nics) {
  for (Nic& nic : nics) {
    if (!is_candidate(nic)) continue;
    try {
      if (nic.link_layer == "EFA" || nic.link_layer == "Slingshot")
        throw Unsupported(nic.link_layer + " has no reliable connections, which the verbs engine needs");
      const Api api(settings.library);
      Port port(api, settings, nic.name);
      port.refresh();
      if (!port.is_up()) throw Unsupported(nic.name + " has gone down");
      nic.mtu = 128 << port.state().active_mtu;
    } catch (const std::runtime_error& error) {
      nic.no_verbs = error.what();
    }
  }
}

std::string try_gpudirect(const Settings& settings, const std::string& port, Backend& backend) {
  const std::unique_ptr<Buffer> memory = backend.buffer({.space = Space::device, .own = true, .bytes = kMiB}, {});
  try {
    const Api api(settings.library);
    const Port opened(api, settings, port);
    const Region region = opened.register_memory(memory->data(), kMiB, &backend);
    return {};
  } catch (const std::runtime_error& error) {
    const std::string reason = error.what();
    return reason.substr(reason.starts_with(kNotTested) ? std::strlen(kNotTested) : 0);
  }
}

std::unique_ptr<TransferFactory> make_engine(const Settings& settings, std::vector<PortName> ports, Comm& comm,
                                             Backend& backend) {
  return std::make_unique<VerbsEngine>(settings, std::move(ports), comm, backend);
}

}  // namespace fabricvet::verbs

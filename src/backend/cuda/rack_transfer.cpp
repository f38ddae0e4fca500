#include "cuda/rack_transfer.hpp"

#include <utility>

#include "cuda/copy_transfer.hpp"

namespace fabricvet::cuda {
namespace {

class RackTransfer : public Transfer {
 public:
  RackTransfer(Gpu& gpu, Assignment assignment, RackMemory& memory, std::unique_ptr<Transfer> lender)
      : gpu_(&gpu),
        assignment_(std::move(assignment)),
        memory_(&memory),
        lends_(lender != nullptr),
        inner_(std::move(lender)) {}

  [[nodiscard]] bool connected() const override { return false; }

  std::string invitation() override {
    const Leg& leg = assignment_.legs.front();
    std::string text;
    if (lends_) or_untested([&] { text = memory_->export_of(leg.source != nullptr ? leg.source : leg.destination); });
    return text;
  }

  void connect(const std::string& invitation) override {
    if (lends_) return;
    or_untested([&] { peer_ = memory_->import_from(invitation); });
    Leg& leg = assignment_.legs.front();
    (leg.source == nullptr ? leg.source : leg.destination) = peer_->data();
    inner_ = make_copy_transfer(*gpu_, assignment_, nullptr);
  }

  void arm(const Burst& burst) override { inner_->arm(burst); }
  void release() override { inner_->release(); }
  std::optional<Timing> poll() override { return inner_->poll(); }
  [[nodiscard]] Polling polling() const override { return inner_->polling(); }
  bool abandon() override { return !inner_ || inner_->abandon(); }

 private:
  Gpu* gpu_;
  Assignment assignment_;
  RackMemory* memory_;
  bool lends_;
  std::unique_ptr<MappedMemory> peer_;
  std::unique_ptr<Transfer> inner_;  ///< At the initiator, null until it has connected.
};

}  // namespace

void or_untested(const std::function<void()>& step) {
  try {
    step();
  } catch (const Unsupported& error) {
    throw Unsupported(kNotTested + std::string(error.what()));
  }
}

std::unique_ptr<Transfer> make_rack_transfer(Gpu& gpu, const Assignment& assignment, RackMemory& memory,
                                             std::unique_ptr<Transfer> lender) {
  return std::make_unique<RackTransfer>(gpu, assignment, memory, std::move(lender));
}

}  // namespace fabricvet::cuda

#pragma once

#include "ports/backend.hpp"

namespace fabricvet::cli {

/// For a rank without a usable GPU. It stays in the job, whose barriers need it, and takes part in nothing.
class InertBackend : public Backend {
 public:
  std::string offer() override { return {}; }
  bool can_reach(const std::string& /*offer*/) override { return false; }
  std::string reserve(const Footprint& /*footprint*/) override { return {}; }
  void meet(const std::map<int, std::string>& /*handles*/) override {}
  void exercise() override {}
  std::unique_ptr<Buffer> buffer(const BufferPlace& /*place*/, const Case& /*what*/) override {
    throw Unsupported(kReason);
  }
  std::unique_ptr<Transfer> transfer(const Assignment& /*assignment*/) override { throw Unsupported(kReason); }

 private:
  static constexpr const char* kReason = "a rank that it needs has no usable GPU";
};

}  // namespace fabricvet::cli

#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "import/common/parser.hpp"

namespace fabricvet::import {

/// The open run of a tool that lists its GPUs and then names them by number.
class NumberedRun {
 public:
  NumberedRun(Sink& sink, Tool tool) : sink_(sink), tool_(tool) {}

  void begin(std::int64_t line, std::string_view host);
  /// A run with no device list takes over that of the run before it, if it fits.
  void end();
  /// Keeps the next run from taking over a device list.
  void forget() { previous_ = nullptr; }

  [[nodiscard]] bool is_open() const { return run_ != nullptr; }
  [[nodiscard]] Sink& sink() const { return sink_; }
  [[nodiscard]] Transcript& transcript() const { return *run_; }
  [[nodiscard]] bool is_other_host(std::string_view host) const {
    return !host.empty() && !host_.empty() && host != host_;
  }

  /// Each returns an index into Transcript::devices. The first listed device's host is the run's own.
  int list(Device device);
  int index_of(std::int64_t number);

  void add(const Figure& figure) const { sink_.add(*run_, figure); }
  void note(EventKind kind, std::int64_t line, std::string_view text) const { sink_.note(*run_, kind, line, text); }

 private:
  int place(Device device);

  Sink& sink_;
  Tool tool_;
  Transcript* run_ = nullptr;
  const Transcript* previous_ = nullptr;  ///< Null unless it has a device list.
  std::string host_;
  bool listed_ = false;
  std::map<std::pair<std::string, int>, int> indices_;
};

/// Reads "3: NAME" or "3: NAME (domain:bus:device)".
std::optional<Device> numbered_device(std::string_view text);

/// As Rank::pci, from hexadecimal parts; empty if they are not that.
std::string pci_address_of(std::string_view domain, std::string_view bus, std::string_view device);

}  // namespace fabricvet::import

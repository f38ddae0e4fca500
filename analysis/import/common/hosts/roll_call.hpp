#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "import/common/stream.hpp"

namespace fabricvet::import {

/// Finds the hosts in a parallel shell's output whose command failed. No parser sees one that printed only an error,
/// and without it the rest of a fleet would pass.
class RollCall {
 public:
  /// Takes a line with its label still on. Throws UsageError if the log names too many hosts.
  void take(std::string_view text, std::int64_t line);
  struct Answer {
    std::string_view label;  ///< The name before the run's lines, which need not be the one that the host calls itself.
    Transcript* run = nullptr;
  };

  /// Gives each such host a run that died. `runs` are all that the log has.
  void finish(const std::vector<Answer>& runs, RunList& list) const;

 private:
  struct Host {
    std::int64_t line = 0;
    std::string_view error;  ///< One of our own phrases: the host's text may hold anything.
    bool reported = false;   ///< The shell itself said that the command failed.
  };

  Host& host_named(std::string_view name, std::int64_t line);
  void hear(std::string_view name, std::string_view text, std::int64_t line);
  bool take_report(std::string_view text, std::int64_t line);
  void watch_banners(std::string_view text, std::int64_t line);

  std::map<std::string, Host, std::less<>> hosts_;
  std::string banner_;  ///< The name in the latest banner of clush -b or dshbak.
  std::string framed_;  ///< The line before this one, if it was a name under dashes.
  bool dashes_above_ = false;
};

}  // namespace fabricvet::import

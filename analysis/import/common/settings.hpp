#pragma once

#include <map>
#include <string>
#include <string_view>

namespace fabricvet::import {

/// The variables of NCCL, MPI and their transports, as far as a log shows the commands that set them.
class ShellSettings {
 public:
  void take(std::string_view line);
  /// As Log::settings, for the run that begins now. What was set for one command is then forgotten.
  std::string use();

 private:
  using Values = std::map<std::string, std::string, std::less<>>;

  Values exported_;
  Values for_command_;
};

}  // namespace fabricvet::import

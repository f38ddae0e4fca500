#pragma once

#include <stdexcept>
#include <string>
#include <string_view>

namespace fabricvet {

/// Bad usage, input or launch. The message names the cause and, where there is one, the fix. Ends with exit code 2.
class UsageError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// The message for a failed call into a C library: "cudaMalloc failed: out of memory (arena.cpp:12)".
inline std::string failed_call(std::string_view call, std::string_view cause, std::string_view file, int line) {
  std::string text(call.substr(0, call.find('(')));
  return text.append(" failed: ")
      .append(cause)
      .append(" (")
      .append(file.substr(file.rfind('/') + 1))
      .append(":")
      .append(std::to_string(line))
      .append(")");
}

}  // namespace fabricvet

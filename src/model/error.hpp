#pragma once

#include <stdexcept>

namespace fabricvet {

/// Bad usage, input or launch. The message names the cause and, where there is one, the fix. Ends with exit code 2.
class UsageError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

}  // namespace fabricvet

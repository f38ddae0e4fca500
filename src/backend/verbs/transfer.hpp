#pragma once

#include <memory>
#include <optional>

#include "ports/transfer.hpp"
#include "verbs/endpoint.hpp"

namespace fabricvet::verbs {

/// The ends of a task that this rank holds: both, in a loopback.
struct Endpoints {
  std::optional<Endpoint> source;
  std::optional<Endpoint> destination;
  bool software = false;  ///< As Nic::software.
};

std::unique_ptr<Transfer> make_transfer(Endpoints endpoints, const Case& what, Comm& comm);

}  // namespace fabricvet::verbs

#pragma once

#include <cstddef>

#include "model/interface.hpp"

namespace fabricvet {

/// Places memory on NUMA nodes.
class Affinity : public Interface {
 public:
  /// Binds pages that have not been touched yet to one node. False if the system refuses.
  virtual bool bind_area(void* area, std::size_t bytes, int numa) = 0;
  /// The one node that holds these touched pages, or -1.
  virtual int node_of_area(const void* area, std::size_t bytes) = 0;
};

}  // namespace fabricvet

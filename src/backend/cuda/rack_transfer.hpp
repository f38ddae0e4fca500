#pragma once

#include <functional>
#include <memory>

#include "cuda/gpu.hpp"
#include "cuda/rack_memory.hpp"
#include "ports/transfer.hpp"

namespace fabricvet::cuda {

/// Either end of a one-sided copy between two nodes of a rack. The end that only lends its memory, whose `lender` is
/// not null, exports it as its invitation. The other imports that when it connects, so the barrier that follows tells
/// both of a failure before either has work to wait for.
std::unique_ptr<Transfer> make_rack_transfer(Gpu& gpu, const Assignment& assignment, RackMemory& memory,
                                             std::unique_ptr<Transfer> lender);

/// Runs a step that shares memory. Where that is not set up, the test is left with a gap.
void or_untested(const std::function<void()>& step);

}  // namespace fabricvet::cuda

#include "measure/team.hpp"

#include <tuple>

namespace fabricvet::measure {

void Team::attempt(const std::function<void()>& step) {
  if (!active()) return;
  const auto fail = [&](Status how, const std::exception& error) {
    status = how;
    reason = error.what();
  };
  try {
    step();
  } catch (const RankLost&) {
    throw;
  } catch (const Unsupported& error) {
    fail(Status::skipped, error);
  } catch (const Stalled& error) {
    fail(Status::timeout, error);
  } catch (const std::exception& error) {
    fail(Status::error, error);
  }
}

void Team::stop() {
  if (stopped) return;
  stopped = true;
  if (!lane || lane->abandon()) return;
  // Work is still in flight. To end the lane or free its memory now would block, or damage a later round.
  std::ignore = lane.release();
  for (Payload& payload : payloads) payload.forfeit();
}

}  // namespace fabricvet::measure

#include "measure/team.hpp"

#include <tuple>
#include <utility>

#include "measure/pacing.hpp"
#include "model/statistics.hpp"

namespace fabricvet::measure {

Lap worst_overrun(const std::vector<Lap>& laps) {
  std::vector<double> each_s;
  for (const Lap& lap : laps) each_s.push_back(lap.seconds / static_cast<double>(lap.operations));
  const double usual_s = median(std::move(each_s));
  Lap worst;
  for (const Lap& lap : laps) {
    const double expected_s = usual_s * static_cast<double>(lap.operations);
    if (is_stall(lap.seconds, expected_s) && lap.seconds - expected_s > worst.seconds)
      worst = {lap.began_s, lap.seconds - expected_s};
  }
  return worst;
}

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
  if (!transfer || transfer->abandon()) return;
  // Work is still in flight. To end the transfer or free its memory now would block, or damage a later round.
  std::ignore = transfer.release();
  for (Payload& payload : payloads) payload.forfeit();
}

}  // namespace fabricvet::measure

#pragma once

#include <filesystem>
#include <memory>
#include <optional>

#include "campaign/retest.hpp"
#include "campaign/sizing.hpp"
#include "cli/checkpoint.hpp"
#include "cli/earlier_options.hpp"
#include "cli/launch.hpp"
#include "cli/loss.hpp"
#include "cli/progress.hpp"
#include "store/claim.hpp"

namespace fabricvet::cli {

/// One rank's way through `fabricvet run`.
class RunSession {
 public:
  /// `words` are as they were given, and `settled` are those that the options come from. `started` has run since the
  /// command began.
  RunSession(mpi::Job& job, const RunOptions& options, const probe::Environment& environment, Words words,
             const SettledWords& settled, measure::Stopwatch started);

  /// The exit code, at rank 0. Throws UsageError on all ranks alike, and RankLost.
  int run(GpuAccess* gpus);

  /// Says who was lost, records that in the results file, and ends the job.
  [[noreturn]] void give_up(const RankLost& lost);

 private:
  /// Puts the time since the last step down to this one.
  void end_step(const char* step, Activity activity = Activity::starting);
  void open_files();
  void open_earlier_run();
  void require_same_launch();
  void begin_retest(plan::Request& request);
  void describe_run();
  void copy_inventory();
  void refresh_inventory();
  campaign::Sizing prepare();
  int lead(const campaign::Sizing& sizing);
  void mention_absent_tests() const;
  [[nodiscard]] bool resuming() const { return !options_->resume.empty(); }

  mpi::Job* job_;
  const RunOptions* options_;
  const probe::Environment* environment_;
  measure::Stopwatch since_step_;
  std::vector<TimeSpent> start_up_;
  std::filesystem::path output_;
  std::optional<store::Claim> claim_;  ///< At rank 0.
  Standards standards_;
  judge::Criteria criteria_;
  TopologyFile topology_;
  std::optional<campaign::EarlierRun> earlier_;  ///< At rank 0, of a retest that has no plan yet.
  std::string set_aside_;
  Run run_;
  std::optional<Checkpoint> checkpoint_;  ///< At rank 0, once there is an inventory to save.
  bool file_is_ours_ = false;             ///< On all ranks: the output holds this run, not what --force is to replace.
  Seat leader_;
  std::size_t earlier_losses_ = 0;  ///< Those that a resumed file had already.
  ProgressLine progress_;
  std::unique_ptr<Launch> launch_;
};

}  // namespace fabricvet::cli

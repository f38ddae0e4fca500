#include "cli/conclusion.hpp"

#include <iostream>

#include "cli/commands.hpp"
#include "cli/retest_advice.hpp"
#include "report/summary.hpp"
#include "report/verdict.hpp"
#include "store/store.hpp"

namespace fabricvet::cli {
namespace {

constexpr std::size_t kMostNodesWithFigures = 16;

/// Who accepts a large cluster wants the verdict alone. Who picks tests, or another suite, is after figures.
bool wants_figures(const Run& run, const plan::Request& request) {
  return run.inventory.nodes.size() <= kMostNodesWithFigures || run.suite != Suite::acceptance ||
         !request.tests.empty();
}

}  // namespace

bool save_results(const Run& run, const std::filesystem::path& path) {
  try {
    store::write(run, path);
    return true;
  } catch (const store::WriteError& error) {
    complain(error.what());
    return false;
  }
}

int conclude(const Run& run, const plan::Request& request, Verdict verdict, const std::filesystem::path& path) {
  const bool saved = save_results(run, path);
  if (!saved) {
    verdict.gaps.insert(verdict.gaps.begin(), "the results could not be saved");
    if (verdict.decision == Decision::pass) verdict.decision = Decision::incomplete;
  }
  const bool figures = wants_figures(run, request);
  report::write_verdict(run, verdict, saved ? report::Detail::one_screen : report::Detail::all, std::cout);
  if (saved) write_next_jobs(run, verdict, path, std::cout);
  if (figures) report::write_summary(run, std::cout << '\n');
  std::cout << '\n';
  if (saved) std::cout << "Results: " << path.string() << (figures ? "\n" : " ('check --figures' shows the figures)\n");
  if (figures) report::write_reminder(run, verdict, std::cout);
  std::cout.flush();
  return exit_code(verdict.decision);
}

}  // namespace fabricvet::cli

#include "import/common/deaths.hpp"

#include <algorithm>
#include <span>

#include "import/common/words.hpp"
#include "model/names.hpp"

namespace fabricvet::import {
namespace {

constexpr auto kCrashes = words("(core dumped)", " CANCELLED AT ", " exited on signal ", "Process received signal",
                                "Caught signal", "BAD TERMINATION", "mpirun noticed", "mpiexec noticed",
                                "prterun noticed", "mpirun detected", "mpiexec detected", "prterun detected");
constexpr auto kOtherComplaints =
    words("Segmentation fault", "Bus error", "terminate called", "srun: error", "slurmstepd: error",
          "DUE TO TIME LIMIT", "mpirun has exited", "MPI_ABORT was invoked", "ORTE has lost communication",
          "Memory access fault by GPU", "non-zero exit code");

std::string_view first_in(std::string_view text, std::span<const std::string_view> phrases) {
  const auto found = std::find_if(phrases.begin(), phrases.end(), [&](auto phrase) { return contains(text, phrase); });
  return found == phrases.end() ? std::string_view() : trim(*found);
}

constexpr auto kShellVerdicts = words("Killed", "Aborted", "Terminated");

}  // namespace

bool tells_of_crash(std::string_view text) {
  // A script's shell writes "job.sh: line 3: 4242 Killed COMMAND".
  if (const std::size_t at = text.find(": line "); at != std::string_view::npos) {
    const auto words = words_of(text.substr(at + 7));
    if (words.size() > 2 && integer_in(words[1]) &&
        (words[2] == "Killed" || words[2] == "Terminated" || words[2] == "Aborted" || words[2] == "Segmentation" ||
         words[2] == "Bus"))
      return true;
  }
  if (!first_in(text, kCrashes).empty() || (text.starts_with("srun: error: ") && contains(text, ": task"))) return true;
  return text == "Aborted" || text == "Killed" || text == "Terminated" || text == "Bus error" ||
         text.starts_with("Segmentation fault") || text.starts_with("terminate called") ||
         text.starts_with("MPI_ABORT was invoked");
}

std::string_view complaint_in(std::string_view text) {
  for (const std::string_view phrase : {first_in(text, kOtherComplaints), first_in(text, kCrashes)}) {
    if (!phrase.empty()) return phrase;
  }
  for (const auto word : kShellVerdicts) {
    // Alone, or after a process number or a task: "line 4: 812 Killed ./program".
    const auto at = text.find(word);
    if (at == std::string_view::npos) continue;
    const auto before = trim(text.substr(0, at));
    const bool alone = before.empty() && text.size() == word.size();
    if (alone || (!before.empty() && contains("0123456789:+", before.substr(before.size() - 1)))) return word;
  }
  if (text.starts_with("^C")) return "^C";
  return {};
}

}  // namespace fabricvet::import

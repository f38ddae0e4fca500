#pragma once

#include <cstdint>
#include <iosfwd>

#include "model/run.hpp"
#include "model/verdict.hpp"

namespace fabricvet::report {

enum class Detail : std::uint8_t { one_screen, all };

/// For a person: the verdict line, the findings, the coverage, and the Slurm commands to copy.
void write_verdict(const Run& run, const Verdict& verdict, Detail detail, std::ostream& out);

/// The verdict line and the exclude list, to end an output whose start has scrolled away.
void write_reminder(const Run& run, const Verdict& verdict, std::ostream& out);

/// Schema 1, as docs/json.md has it.
void write_json(const Run& run, const Verdict& verdict, std::ostream& out);

/// A test case for each node, and one for the cluster. A failure that excludes no node is the cluster's.
void write_junit(const Run& run, const Verdict& verdict, std::ostream& out);

}  // namespace fabricvet::report

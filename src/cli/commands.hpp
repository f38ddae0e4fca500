#pragma once

#include <string_view>

#include "cli/arguments.hpp"

namespace fabricvet::cli {

inline constexpr int kExitInternal = 1;
inline constexpr int kExitUsage = 2;
inline constexpr int kExitFail = 3;

// Each takes the words after its name and returns the exit code. They may throw UsageError or HelpWanted.
int run_command(Words words);
int simulate_command(Words words);
int import_command(Words words);
int check_command(Words words);
int compare_command(Words words);
int report_command(Words words);
int export_command(Words words);
int ticket_command(Words words);
int merge_command(Words words);
int diff_command(Words words);
int trend_command(Words words);
int cabling_command(Words words);
int list_command(Words words);

/// Prints "fabricvet: " and the message to stderr.
void complain(std::string_view message);

}  // namespace fabricvet::cli

#include <iostream>

#include "cli/commands.hpp"
#include "report/csv.hpp"
#include "store/store.hpp"

namespace fabricvet::cli {

int export_command(Words words) {
  const Arguments arguments({"export",
                             "Print the measurements of a results file, one row for each.",
                             {{"format", "F", "csv (the default)"}},
                             "FILE.h5"},
                            words);
  if (arguments.help()) {
    std::cout << *arguments.help();
    return 0;
  }
  find_word(arguments.text("format", "csv"), fabricvet::words("csv"), "format");
  report::write_csv(store::read(arguments.operand()), std::cout);
  return 0;
}

}  // namespace fabricvet::cli

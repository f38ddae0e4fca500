#include <fmt/format.h>

#include <algorithm>
#include <iostream>
#include <optional>

#include "cabling/audit.hpp"
#include "cli/commands.hpp"
#include "cli/page_file.hpp"
#include "model/error.hpp"
#include "report/cabling.hpp"

namespace fabricvet::cli {

int cabling_command(Words words) {
  const Arguments arguments(
      {"cabling",
       "Audit a fabric's cables, from the saved output of ibnetdiscover or iblinkinfo. It needs no job.",
       {{"plan", "PLAN", "Where the cables belong: an earlier dump, a CSV file of cable ends, or a .topo file"},
        {"format", "F", "text (the default), json or csv"},
        {"all", "", "Every cable of every finding (json and csv always have them)"},
        {"o,output", "FILE.html", "Also write a web page with the fabric and its faults"},
        {"force", "", "Replace the page if it exists"}},
       "DUMP"},
      words);
  const std::string_view format = arguments.choice("format", {"text", "json", "csv"}, "format");
  const fabric::Description dump = fabric::read_description(arguments.operand());
  fabric::require_likely(dump);
  std::optional<fabric::Description> plan;
  if (arguments.has("plan")) fabric::require_likely(plan.emplace(fabric::read_description(arguments.text("plan"))));
  const auto names_a_port = [](const Cable& cable) { return !cable.a.port.empty() || !cable.b.port.empty(); };
  if (!plan && dump.format == fabric::Format::switch_map && std::ranges::none_of(dump.cables, names_a_port)) {
    throw UsageError(
        fmt::format("{}, line {}: two columns can only name a node and its switch, so there is no cable to audit. Give "
                    "the output of ibnetdiscover or iblinkinfo, or a --plan.",
                    dump.name, dump.cables.front().line));
  }
  const cabling::Audit audit = cabling::audit(dump, plan ? &*plan : nullptr);
  if (arguments.has("output")) {
    const std::vector<html::SourceFile> inputs{{"Dump", arguments.operand()}, {"Plan", arguments.text("plan", "")}};
    PageFile(arguments.text("output"), arguments.has("force"), inputs).write(html::page_of(dump, audit, inputs));
  }
  if (format == "json") {
    report::write_audit_json(audit, std::cout);
  } else if (format == "csv") {
    report::write_work_list(audit, std::cout);
  } else {
    report::write_audit(audit, arguments.has("all") ? report::Detail::all : report::Detail::one_screen, std::cout);
  }
  return exit_code(audit.verdict.decision);
}

}  // namespace fabricvet::cli

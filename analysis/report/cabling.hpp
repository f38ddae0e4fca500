#pragma once

#include <iosfwd>
#include <string>

#include "cabling/audit.hpp"
#include "report/verdict.hpp"

namespace fabricvet::report {

/// "FAIL: 1 failure; 6 switches, 32 cables, from ibnetdiscover".
std::string audit_line(const cabling::Audit& audit);

/// For a person: the verdict line, what the fabric holds, and the findings.
void write_audit(const cabling::Audit& audit, Detail detail, std::ostream& out);

/// As docs/json.md has it.
void write_audit_json(const cabling::Audit& audit, std::ostream& out);

/// A technician's list as CSV: one row for each cable to see to.
void write_work_list(const cabling::Audit& audit, std::ostream& out);

}  // namespace fabricvet::report

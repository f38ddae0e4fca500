#pragma once

// The sections of a criteria file that a group has too. `group` is as Term::group.

#include <string>
#include <vector>

#include "input/yaml.hpp"
#include "judge/criteria.hpp"

namespace fabricvet::judge {

void read_expectations(const input::Value& section, int group, Criteria& criteria);
void read_limits(const input::Value& section, int group, Criteria& criteria);

/// "driver" or "min_driver" as a value.
ExpectKey read_expect_key(const input::Value& value);

/// One value, or a list of at least one.
std::vector<std::string> texts_of(const input::Value& value);

/// The same as YAML in one line.
std::string as_written(const input::Value& value);

}  // namespace fabricvet::judge

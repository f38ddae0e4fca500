#pragma once

#include <initializer_list>
#include <map>
#include <span>
#include <stdexcept>
#include <string>
#include <vector>

#include "model/names.hpp"

namespace fabricvet::cli {

using Words = std::span<const std::string>;

struct Option {
  std::string name;   ///< "force", or "o,output" with a short form.
  std::string value;  ///< What the help calls its value; empty for a flag.
  std::string help;
  std::string group = {};
};

struct Syntax {
  std::string command;
  std::string summary;
  std::vector<Option> options;
  std::string operand = {};  ///< What the help calls the one word that is no option; empty if there is none.
  bool any_number = false;   ///< Of such words, none and "-" included.
};

/// Ends a command that was given --help. Its message is the text to print.
class HelpWanted : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// A subcommand's command line. Of an option that is given twice, the later stands.
class Arguments {
 public:
  /// Throws UsageError or HelpWanted.
  Arguments(const Syntax& syntax, Words words);

  [[nodiscard]] const std::string& operand() const { return operands_.at(0); }
  [[nodiscard]] const std::vector<std::string>& operands() const { return operands_; }
  /// By long name. That of a flag is empty.
  [[nodiscard]] const std::map<std::string, std::string>& values() const { return values_; }
  [[nodiscard]] bool has(const std::string& name) const { return values_.contains(name); }
  [[nodiscard]] std::string text(const std::string& name, const std::string& fallback = {}) const;

  /// The one of `choices` that was given, or else the first. A refusal calls the word a `what`.
  [[nodiscard]] std::string_view choice(const std::string& name, std::initializer_list<std::string_view> choices,
                                        std::string_view what) const;

 private:
  std::vector<std::string> operands_;
  std::map<std::string, std::string> values_;
};

}  // namespace fabricvet::cli

#include "cli/arguments.hpp"

#include <fmt/format.h>

#include <cxxopts.hpp>

#include "model/error.hpp"

namespace fabricvet::cli {
namespace {

std::string long_name(const Option& option) { return option.name.substr(option.name.find(',') + 1); }

[[noreturn]] void refuse_word(const Syntax& syntax, const std::string& word) {
  const std::string see = fmt::format("See 'fabricvet {} --help'.", syntax.command);
  if (!word.starts_with('-')) throw UsageError(fmt::format("unexpected argument '{}'. {}", word, see));
  std::vector<std::string> names;
  names.reserve(syntax.options.size());
  for (const Option& option : syntax.options) names.push_back(long_name(option));
  const std::string typed = word.substr(0, word.find('='));
  const std::string_view nearest = nearest_word(typed, std::vector<std::string_view>(names.begin(), names.end()));
  throw UsageError(fmt::format("unknown option '{}'{} {}", typed,
                               nearest.empty() ? "." : fmt::format(": did you mean '--{}'?", nearest), see));
}

cxxopts::Options parser_for(const Syntax& syntax) {
  cxxopts::Options parser("fabricvet " + syntax.command, syntax.summary + "\n");
  parser.set_width(100).allow_unrecognised_options();
  parser.custom_help(std::string(trim(syntax.operand + " [OPTION...]")));
  for (const Option& option : syntax.options) {
    if (option.value.empty()) {
      parser.add_options(option.group)(option.name, option.help);
    } else {
      parser.add_options(option.group)(option.name, option.help, cxxopts::value<std::string>(), option.value);
    }
  }
  parser.add_options()("h,help", "Print this help");
  return parser;
}

}  // namespace

Arguments::Arguments(const Syntax& syntax, Words words) {
  cxxopts::Options parser = parser_for(syntax);
  std::vector<const char*> argv{"fabricvet"};
  for (const std::string& word : words) argv.push_back(word.c_str());
  try {
    const cxxopts::ParseResult result = parser.parse(static_cast<int>(argv.size()), argv.data());
    if (result.count("help") > 0) throw HelpWanted(parser.help());
    for (const std::string& word : result.unmatched()) {
      const bool is_option = word.starts_with('-') && !(syntax.any_number && word == "-");
      if (is_option || syntax.operand.empty() || (!operands_.empty() && !syntax.any_number)) refuse_word(syntax, word);
      operands_.push_back(word);
    }
    for (const Option& option : syntax.options) {
      const std::string name = long_name(option);
      if (result.count(name) == 0 || (option.value.empty() && !result[name].as<bool>())) continue;
      values_[name] = option.value.empty() ? "" : result[name].as<std::string>();
      if (!option.value.empty() && (values_[name].empty() || values_[name].starts_with("--"))) {
        throw UsageError(fmt::format("--{} needs a value: --{} {}.", name, name, option.value));
      }
    }
  } catch (const cxxopts::exceptions::exception& error) {
    throw UsageError(fmt::format("{}. See 'fabricvet {} --help'.", error.what(), syntax.command));
  }
  if (!syntax.operand.empty() && !syntax.any_number && (operands_.empty() || operand().empty())) {
    throw UsageError(fmt::format("name the file: fabricvet {} {}", syntax.command, syntax.operand));
  }
}

std::string Arguments::text(const std::string& name, const std::string& fallback) const {
  return has(name) ? values_.at(name) : fallback;
}

std::string_view Arguments::choice(const std::string& name, std::initializer_list<std::string_view> choices,
                                   std::string_view what) const {
  const std::span known(choices);
  return has(name) ? known[find_word(values_.at(name), known, what)] : known.front();
}

}  // namespace fabricvet::cli

#pragma once

#include <nlohmann/json.hpp>
#include <string>
#include <string_view>

namespace fabricvet::import {

/// Takes a JSON parser's events, with each flag, number and string as text, so that a number keeps its printed digits.
class JsonEvents : public nlohmann::json_sax<nlohmann::json> {
 public:
  bool boolean(bool value) final { return scalar(value ? "true" : "false"); }
  bool number_integer(number_integer_t value) final { return scalar(std::to_string(value)); }
  bool number_unsigned(number_unsigned_t value) final { return scalar(std::to_string(value)); }
  bool number_float(number_float_t /*value*/, const string_t& text) final { return scalar(text); }
  bool string(string_t& text) final { return scalar(text); }
  bool binary(binary_t& /*bytes*/) final { return false; }

 private:
  /// False stops the parser.
  virtual bool scalar(std::string_view text) = 0;
};

}  // namespace fabricvet::import

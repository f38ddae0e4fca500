#include <cctype>

#include "judge/contract/contract.hpp"

namespace fabricvet::judge {
namespace {

/// Takes the next run of letters and digits off the text, without its leading zeros.
std::string next_component(std::string_view& text) {
  const auto is_word = [&] { return std::isalnum(static_cast<unsigned char>(text.front())) != 0; };
  std::string component;
  for (; !text.empty() && is_word(); text.remove_prefix(1)) {
    if (!component.empty() || text.front() != '0') component += text.front();
  }
  while (!text.empty() && !is_word()) text.remove_prefix(1);
  return lowercase(component);
}

}  // namespace

int compare_versions(std::string_view version, std::string_view wanted) {
  while (!wanted.empty()) {
    const std::string ours = next_component(version);
    const std::string theirs = next_component(wanted);
    // This orders decimal numbers, and also the hexadecimal ones of a VBIOS.
    if (ours.size() != theirs.size()) return ours.size() < theirs.size() ? -1 : 1;
    if (ours != theirs) return ours.compare(theirs);
  }
  return 0;
}

}  // namespace fabricvet::judge

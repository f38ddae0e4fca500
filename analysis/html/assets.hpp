#pragma once

// The files of page/, which the build embeds.

#include <string>

namespace fabricvet::html {

std::string markup();
std::string style();
std::string script();

}  // namespace fabricvet::html

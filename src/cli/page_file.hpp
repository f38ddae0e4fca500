#pragma once

#include <fmt/format.h>

#include <filesystem>
#include <string>
#include <vector>

#include "html/page.hpp"
#include "model/error.hpp"
#include "store/publish.hpp"
#include "store/store.hpp"

namespace fabricvet::cli {

/// Where a web page is to go, claimed for as long as this lives. Everything here throws UsageError.
class PageFile {
 public:
  PageFile(const std::filesystem::path& path, bool force, const std::vector<html::SourceFile>& inputs)
      : path_(none_of(inputs, path)), claim_(store::claim(path, force)) {}

  void write(const std::string& page) const {
    try {
      store::publish(page, path_);
    } catch (const std::runtime_error& problem) {
      throw UsageError(
          fmt::format("cannot write '{}': {}. Name another file with -o.", path_.string(), problem.what()));
    }
  }

 private:
  static std::filesystem::path none_of(const std::vector<html::SourceFile>& inputs, const std::filesystem::path& path) {
    for (const html::SourceFile& input : inputs) {
      if (std::error_code absent; std::filesystem::equivalent(input.path, path, absent))
        throw UsageError(
            fmt::format("the page would replace its input '{}'. Name another file with -o.", input.path.string()));
    }
    return path;
  }

  std::filesystem::path path_;
  store::Claim claim_;
};

}  // namespace fabricvet::cli

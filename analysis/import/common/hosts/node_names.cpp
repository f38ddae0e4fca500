#include "import/common/hosts/node_names.hpp"

#include <algorithm>
#include <filesystem>
#include <map>
#include <set>

#include "import/common/lines/shapes.hpp"

namespace fabricvet::import {
namespace {

using NameSet = std::set<std::string, std::less<>>;
using ModelsByHost = std::map<std::string, NameSet, std::less<>>;

/// The runs of one file that name no host.
struct Nameless {
  std::filesystem::path path;
  std::vector<Transcript*> runs;
  std::set<Tool> tools;
  NameSet models;
  std::string stem;  ///< What is left of the file's name.
  std::string host;
};

std::string without_tool_words(std::string_view name) {
  std::string kept;
  for (std::size_t start = 0; start < name.size();) {
    const std::size_t end = std::min(name.find_first_of("-_. ", start), name.size());
    const std::string_view word = name.substr(start, end - start);
    if (!word.empty() && !is_tool_word(word)) kept.append(kept.empty() ? "" : name.substr(start - 1, 1)).append(word);
    start = end + 1;
  }
  return kept;
}

std::string stem_of(const std::filesystem::path& path) {
  const std::string extension = path.extension().string();
  const bool is_extension = extension.size() > 1 && extension.size() <= 5 &&
                            std::all_of(extension.begin() + 1, extension.end(), is_any_letter);
  return without_tool_words((is_extension ? path.stem() : path.filename()).string());
}

/// The nearest folder in the path whose name says something.
std::string folder_of(const std::filesystem::path& path) {
  for (auto folder = path.parent_path(); folder.has_relative_path(); folder = folder.parent_path()) {
    if (std::string name = without_tool_words(folder.filename().string()); !name.empty()) return name;
  }
  return {};
}

/// The last and longest of the hosts that stand in the path as a word.
std::string host_in_path(std::string_view path, const ModelsByHost& named) {
  for (std::size_t end = path.size(); end > 0; --end) {
    if (end < path.size() && is_alphanumeric(path[end])) continue;
    for (std::size_t start = end - std::min<std::size_t>(end, 255); start < end; ++start) {
      const std::string_view word = path.substr(start, end - start);
      if ((start == 0 || !is_alphanumeric(path[start - 1])) && named.contains(word)) return std::string(word);
    }
  }
  return {};
}

void name_by_paths(std::vector<Nameless>& files) {
  std::map<std::string, NameSet> folders_of_stem;
  std::map<std::string, NameSet> stems_in_folder;
  for (const Nameless& file : files) {
    if (file.stem.empty()) continue;
    folders_of_stem[file.stem].insert(folder_of(file.path));
    stems_in_folder[folder_of(file.path)].insert(file.stem);
  }
  for (Nameless& file : files) {
    const std::string folder = folder_of(file.path);
    if (folder.empty()) {
      file.host = file.stem.empty() ? file.path.stem().string() : file.stem;
    } else if (file.stem.empty()) {
      file.host = folder;
    } else if (folders_of_stem[file.stem].size() == 1) {
      file.host = file.stem;
    } else {
      file.host = stems_in_folder[folder].size() == 1 ? folder : folder + "-" + file.stem;
    }
  }
}

/// Someone who ran each tool once on one machine need not name the files alike.
void join_lone_files(std::vector<Nameless>& files, const ModelsByHost& named) {
  std::map<Tool, int> files_of_tool;
  for (const Nameless& file : files) {
    for (const Tool tool : file.tools) ++files_of_tool[tool];
  }
  std::vector<Nameless*> lone;
  for (Nameless& file : files) {
    const bool alone =
        std::all_of(file.tools.begin(), file.tools.end(), [&](Tool tool) { return files_of_tool[tool] == 1; });
    if (!alone || file.models.empty()) continue;
    const auto only = named.begin();
    if (named.size() == 1 && only->second == file.models && !are_siblings(only->first, file.host)) {
      file.host = only->first;
    } else {
      lone.push_back(&file);
    }
  }
  std::stable_partition(lone.begin(), lone.end(), [](const Nameless* file) { return !file->stem.empty(); });
  for (auto file = lone.begin(); file != lone.end(); ++file) {
    const auto twin = std::find_if(lone.begin(), file, [&](const Nameless* other) {
      return other->models == (*file)->models && !are_siblings(other->host, (*file)->host);
    });
    if (twin != file) (*file)->host = (*twin)->host;
  }
}

void set_host(Transcript& run, const std::string& host) {
  run.host = host;
  for (Device& device : run.devices) {
    if (device.host.empty()) device.host = host;
  }
}

void add_model(NameSet& models, const Device& device) {
  if (!device.model.empty()) models.insert(model_key(device.model));
}

/// nccl-tests and most prompts leave a host's domain out, where `hostname` may print it.
void drop_domains(std::vector<LogFile>& files) {
  NameSet hosts;
  const auto each_host = [&](auto&& visit) {
    for (LogFile& file : files) {
      for (Transcript& run : file.runs) {
        visit(run.host);
        for (Device& device : run.devices) visit(device.host);
      }
    }
  };
  each_host([&](const std::string& host) { hosts.insert(host); });
  each_host([&](std::string& host) {
    const std::size_t dot = host.find('.');
    if (dot > 0 && dot < host.size() && hosts.contains(std::string_view(host).substr(0, dot))) host.resize(dot);
  });
}

}  // namespace

bool are_siblings(std::string a, std::string b) {
  if (a == b) return false;
  std::erase_if(a, is_decimal);
  std::erase_if(b, is_decimal);
  return a == b;
}

std::string model_key(std::string_view model) {
  std::string key = lowercase(model);
  std::erase(key, ' ');
  for (const std::string_view maker : {"nvidia", "tesla"}) {
    if (key.starts_with(maker)) key.erase(0, maker.size());
  }
  return key;
}

void name_hosts(std::vector<LogFile>& files, const std::string& node) {
  drop_domains(files);
  ModelsByHost named;
  std::vector<Nameless> nameless;
  for (LogFile& file : files) {
    Nameless rest{.path = file.name};
    for (Transcript& run : file.runs) {
      const auto first = std::find_if(run.devices.begin(), run.devices.end(),
                                      [](const Device& device) { return !device.host.empty(); });
      const std::string host = first != run.devices.end() ? first->host : run.host.empty() ? node : run.host;
      set_host(run, host);
      for (const Device& device : run.devices) add_model(host.empty() ? rest.models : named[device.host], device);
      if (!host.empty()) continue;
      rest.runs.push_back(&run);
      rest.tools.insert(run.tool);
    }
    if (!rest.runs.empty()) nameless.push_back(std::move(rest));
  }
  std::vector<Nameless> unplaced;
  for (Nameless& file : nameless) {
    const std::string host = host_in_path(file.path.string(), named);
    for (Transcript* run : file.runs) set_host(*run, host);
    file.stem = stem_of(file.path);
    if (host.empty()) unplaced.push_back(std::move(file));
  }
  name_by_paths(unplaced);
  join_lone_files(unplaced, named);
  for (const Nameless& file : unplaced) {
    for (Transcript* run : file.runs) set_host(*run, file.host);
  }
}

}  // namespace fabricvet::import

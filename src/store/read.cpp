#include "store/read.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cmath>
#include <limits>
#include <map>

#include "model/error.hpp"
#include "model/hostlist.hpp"
#include "store/input.hpp"
#include "store/schema.hpp"
#include "store/store.hpp"

namespace fabricvet::store {
namespace {

template <Named Enum>
Enum known_word(const Input& input, std::string_view word) {
  if (const auto value = named<Enum>(word)) return *value;
  std::string shown(word.substr(0, 64));
  std::replace_if(
      shown.begin(), shown.end(), [](char c) { return c < ' ' || c > '~'; }, '?');
  throw Problem(fmt::format("{} holds the unknown word '{}'. A newer fabricvet may know it", input.name(), shown));
}

/// Puts each value of the input in cell(row), which holds `usual`. Rows lie far apart in memory, so to leave most cells
/// alone saves much time.
template <class T>
void load(const Input& input, const T& usual, auto cell) {
  if constexpr (std::is_enum_v<T>) {
    T last{};
    input.texts([&](std::size_t row, std::string_view word) {
      if (word != name_of(last)) last = known_word<T>(input, word);
      if (last != usual) cell(row) = last;
    });
  } else if constexpr (std::is_integral_v<T>) {
    const auto values = input.integers(std::numeric_limits<T>::min(), std::numeric_limits<T>::max());
    for (std::size_t row = 0; row < values.size(); ++row) {
      if (static_cast<T>(values[row]) != usual) cell(row) = static_cast<T>(values[row]);
    }
  } else if constexpr (std::is_floating_point_v<T>) {
    const auto values = input.doubles();
    for (std::size_t row = 0; row < values.size(); ++row) {
      if (!std::isnan(values[row]) || !std::isnan(usual)) cell(row) = values[row];
    }
  } else {
    input.texts([&](std::size_t row, std::string_view text) {
      if (text != usual) cell(row) = text;
    });
  }
}

bool has_object(hid_t file, const std::string& path) {
  return check(H5Lexists(file, path.c_str(), H5P_DEFAULT), path + " is damaged") > 0;
}

bool has_attribute(hid_t file, const char* name) {
  return check(H5Aexists(file, name), "its attributes are damaged") > 0;
}

bool is_listed(std::string_view list, std::string_view name) {
  const auto names = split(list, ',');
  return std::find(names.begin(), names.end(), name) != names.end();
}

template <class Row>
void get_table(hid_t file, const std::string& group, std::vector<Row>& rows, std::string_view essential) {
  if (!has_object(file, group)) {
    if (essential.empty()) return;
    throw Problem(group + " is missing");
  }
  // Every length is checked before any memory is taken.
  std::map<std::string_view, Input> columns;
  for_each_column<Row>([&](const char* name, const char*, auto) {
    const std::string path = fmt::format("{}/{}", group, name);
    if (has_object(file, path)) {
      columns.emplace(name, Input::column(file, path, kMostRows));
    } else if (is_listed(essential, name)) {
      throw Problem(path + " is missing");
    }
  });
  if (columns.empty()) return;
  const Input& first = columns.begin()->second;
  for (const auto& [name, column] : columns) {
    if (column.rows() == first.rows()) continue;
    throw Problem(fmt::format("columns of unequal length: {} has {} rows and {} has {}", first.name(), first.rows(),
                              column.name(), column.rows()));
  }
  Row usual{};
  rows.assign(first.rows(), usual);
  for_each_column<Row>([&](const char* name, const char*, auto member) {
    const auto found = columns.extract(name);
    if (found)
      load(
          found.mapped(), member(usual), [&](std::size_t row) -> auto& { return member(rows[row]); });
  });
}

void get_samples(hid_t file, const std::string& group, std::vector<Measurement>& rows) {
  if (!has_object(file, group + "/samples")) return;
  std::vector<SampleRange> ranges;
  get_table(file, group + "/measurements", ranges, "sample_start,sample_count");
  if (ranges.size() != rows.size()) throw Problem("columns of unequal length: /measurements/sample_start");
  const std::vector<float> samples = Input::column(file, group + "/samples/time_us", kMostSamples).floats();
  std::int64_t unclaimed = std::ssize(samples);  // Overlapping ranges could ask for any amount of memory.
  for (std::size_t i = 0; i < rows.size(); ++i) {
    const auto [start, count] = ranges[i];
    if (start < 0 || count < 0 || count > unclaimed || start > std::ssize(samples) - count) {
      throw Problem(fmt::format("the samples of row {} of /measurements are out of range", i));
    }
    unclaimed -= count;
    rows[i].samples_us.assign(samples.begin() + start, samples.begin() + start + count);
  }
}

Run run_in(hid_t file, const std::string& group) {
  Run run = head_in(file, group);
  tables(run, [&](const char* name, auto& rows, const char* essential) {
    get_table(file, fmt::format("{}/{}", group, name), rows, essential);
  });
  check_indices(run, batches_of(run));
  get_samples(file, group, run.measurements);
  std::sort(run.inventory.links.begin(), run.inventory.links.end(),
            [](const PeerLink& a, const PeerLink& b) { return std::pair(a.from, a.to) < std::pair(b.from, b.to); });
  std::stable_sort(run.inventory.members.begin(), run.inventory.members.end(),
                   [](const Member& a, const Member& b) { return a.group < b.group; });
  return run;
}

Run reading(const std::filesystem::path& path, const std::function<Run(hid_t)>& get) {
  quieten_hdf5();
  try {
    return get(*open_results(path));
  } catch (const Problem& problem) {
    throw UsageError(fmt::format("cannot read '{}': {}.", path.string(), problem.what()));
  } catch (const std::bad_alloc&) {
    throw UsageError(fmt::format("cannot read '{}': it needs more memory than this machine allows.", path.string()));
  }
}

std::string provenance_at(const Run& run, const char* key) {
  const auto found = run.provenance.find(key);
  return found == run.provenance.end() ? "" : found->second;
}

/// FNV-1a of what is settled when the run starts.
std::string id_of(const Run& run) {
  std::uint64_t hash = 0xcbf29ce484222325;
  const auto add = [&](std::string_view text) {
    for (const char letter : text) hash = (hash ^ static_cast<unsigned char>(letter)) * 0x100000001b3;
    hash *= 0x100000001b3;
  };
  for (const char* key : {"command", "started", "started_precisely", "slurm_job", "cluster"})
    add(provenance_at(run, key));
  for (const Node& node : run.inventory.nodes) add(node.name);
  return fmt::format("{:016x}", hash);
}

void keep_in(PastRun& past, const std::filesystem::path& path, const std::string& group) {
  past.path = path;
  past.group = group;
  past.read = [path, group, id = past.id] {
    return reading(path, [&](hid_t file) {
      Run run = run_in(file, group);
      if (id_of(run) != id) throw Problem("a run in it does not match the file's history");
      return run;
    });
  };
}

Run with_history(Run run, hid_t file, const std::filesystem::path& path) {
  if (!has_object(file, "/history")) return run;
  get_table(file, "/history", run.history, "id,began,last_began,first_round");
  if (run.history.empty()) throw Problem("/history is empty");
  for (std::size_t row = 0; row < run.history.size(); ++row) {
    const std::string group = group_of_run(row);
    if (!has_object(file, "/runs") || !has_object(file, group)) throw Problem(group + " is missing");
    keep_in(run.history[row], path, group);
  }
  // A run that the table has lost may be the one that failed.
  if (has_object(file, group_of_run(run.history.size()))) throw Problem("/history lacks some of /runs");
  return run;
}

}  // namespace

Handle open_results(const std::filesystem::path& path) {
  std::error_code error;
  const auto status = std::filesystem::status(path, error);
  if (error) throw Problem(error.message());
  if (is_directory(status)) throw Problem("it is a directory");
  if (!is_regular_file(status)) throw Problem("it is not a regular file");
  if (access(path.c_str(), R_OK) != 0) throw Problem(std::generic_category().message(errno));
  if (file_size(path, error) == 0) throw Problem("it is empty");
  const Handle properties(H5Pcreate(H5P_FILE_ACCESS), "H5Pcreate");
#if H5_VERSION_GE(1, 12, 1) || (H5_VERSION_GE(1, 10, 7) && !H5_VERSION_GE(1, 11, 0))
  // Parallel file systems often refuse locks, and a published file never changes.
  check(H5Pset_file_locking(*properties, false, true), "H5Pset_file_locking");
#endif
  Handle file(H5Fopen(path.c_str(), H5F_ACC_RDONLY, *properties), "it is not an HDF5 file, or it is truncated");
  if (!has_attribute(*file, "format_version")) throw Problem("it is an HDF5 file, but not one of fabricvet's");
  const auto version = Input::attribute(*file, "format_version").integers(1, INT64_MAX).front();
  if (version > kMergedFormatVersion) {
    throw Problem(fmt::format("its format_version is {}, and this program reads up to {}. Use a newer fabricvet",
                              version, kMergedFormatVersion));
  }
  if (version == kMergedFormatVersion && !has_object(*file, "/history")) {
    throw Problem(fmt::format(
        "its format_version is {}, which this program knows only of merged files, and it has no /history. Use a newer "
        "fabricvet",
        version));
  }
  return file;
}

Run head_in(hid_t file, const std::string& group) {
  const Handle owner(H5Gopen2(file, (group + "/").c_str(), H5P_DEFAULT), group + "/ is damaged");
  Run run;
  Run::fields(run, [&](const char* name, auto& value, const char*) {
    if (has_attribute(*owner, name)) {
      load(
          Input::attribute(*owner, name), value, [&](std::size_t) -> auto& { return value; });
    } else if (is_listed(kEssentialAttributes, name)) {
      throw Problem(fmt::format("the attribute {} is missing", name));
    }
  });
  get_table(file, group + "/nodes", run.inventory.nodes, "name");
  std::vector<ProvenanceEntry> provenance;
  get_table(file, group + "/provenance", provenance, "");
  for (ProvenanceEntry& entry : provenance) run.provenance[entry.key] = std::move(entry.value);
  return run;
}

Run read(const std::filesystem::path& path) {
  return reading(path, [&](hid_t file) { return with_history(run_in(file, ""), file, path); });
}

Run read_head(const std::filesystem::path& path) {
  return reading(path, [&](hid_t file) { return with_history(head_in(file, ""), file, path); });
}

std::vector<PastRun> runs_in(const Run& run, const std::filesystem::path& path) {
  if (!run.history.empty()) return run.history;
  std::vector<std::string> nodes;
  for (const Node& node : run.inventory.nodes) nodes.push_back(node.name);
  PastRun past{.file = path.filename(),
               .id = id_of(run),
               .began = provenance_at(run, "started"),
               .suite = std::string(name_of(run.suite)),
               .nodes = compress_hostlist(std::move(nodes)),
               .narrowed = run.narrowed,
               .complete = run.complete,
               .baseline = run.baseline.name};
  // Older files have only the second. Where the two disagree, the time that people read has been corrected.
  const std::string precisely = provenance_at(run, "started_precisely");
  if (past.began.ends_with('Z')) {
    past.began.back() = '.';
    past.began = precisely.starts_with(past.began) ? precisely : past.began + "000000Z";
  }
  past.last_began = std::max(past.began, provenance_at(run, "last_resumed"));
  keep_in(past, path, "");
  return {std::move(past)};
}

}  // namespace fabricvet::store

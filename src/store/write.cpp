#include <fmt/format.h>

#include <span>
#include <string_view>
#include <vector>

#include "model/ends.hpp"
#include "store/hdf5.hpp"
#include "store/publish.hpp"
#include "store/read.hpp"
#include "store/schema.hpp"
#include "store/store.hpp"
#include "store/table.hpp"

namespace fabricvet::store {
namespace {

/// With names beside the indices, for those who read the file with other tools, and with the samples.
void put_measurements(hid_t file, const Inventory& inventory, const Batches& batches) {
  Table<Measurement> own(file, "measurements");
  Table<Ends> named(file, "measurements");
  Table<SampleRange> sampled(file, "measurements");
  std::vector<float> samples;
  for (int pass = 0; pass < kPasses; ++pass) {
    samples.clear();
    batches([&](std::span<const Measurement> rows) {
      std::vector<Ends> ends;
      std::vector<SampleRange> ranges;
      for (const Measurement& row : rows) {
        ends.push_back(ends_of(inventory, row.task));
        ranges.push_back({std::ssize(samples), std::ssize(row.samples_us)});
        samples.insert(samples.end(), row.samples_us.begin(), row.samples_us.end());
      }
      if (samples.size() > kMostSamples)
        throw Problem(fmt::format("the run is over the limit of {} samples", kMostSamples));
      own.take(rows);
      named.take(ends);
      sampled.take(ranges);
    });
    own.end_pass();
    named.end_pass();
    sampled.end_pass();
  }
  put_column(file, "samples", "time_us", "us", samples);
}

void put_attributes(hid_t owner, const Run& run) {
  Run::fields(run,
              [&](const char* name, const auto& value, const char*) { put_attribute(owner, name, stored(value)); });
}

/// The tables go as they are stored, so they need no time and keep the columns that this version does not know.
void copy_run(hid_t file, const PastRun& past, const std::string& group) {
  const Handle source = open_results(past.path);
  const Handle copy = group_for_writing(file, group.c_str());
  Run head = head_in(*source, past.group);
  put_attributes(*copy, head);
  std::vector<std::string> names{"samples", "provenance"};
  tables(head, [&](const char* name, const auto&, const char*) { names.emplace_back(name); });
  for (const std::string& name : names) {
    const std::string table = fmt::format("{}/{}", past.group, name);
    const std::string subject = fmt::format("{} of '{}' is damaged", table, past.path);
    if (check(H5Lexists(*source, table.c_str(), H5P_DEFAULT), subject) > 0)
      check(H5Ocopy(*source, table.c_str(), *copy, name.c_str(), H5P_DEFAULT, H5P_DEFAULT), subject);
  }
}

void put_history(hid_t file, const std::vector<PastRun>& history) {
  put_table(file, "history", history);
  group_for_writing(file, "runs");
  for (std::size_t row = 0; row < history.size(); ++row) copy_run(file, history[row], group_of_run(row));
}

/// Room that is never written to costs no memory, and an image that outgrows its room is held twice for a moment.
std::size_t room_for(const std::vector<PastRun>& history) {
  std::map<std::string, std::uintmax_t> sizes;
  for (const PastRun& past : history) {
    std::error_code gone;
    if (const std::uintmax_t size = std::filesystem::file_size(past.path, gone); !gone) sizes[past.path] = size;
  }
  std::size_t sum = 0;
  std::size_t largest = 0;
  for (const auto& [path, size] : sizes) {
    sum += size;
    largest = std::max<std::size_t>(largest, size);
  }
  return sum + sum / 8 + largest;
}

/// Makes `image` the memory of a file in core, so that it outlasts the file. H5Fget_file_image is no substitute:
/// HDF5 1.10 gives the image of an open file a wrong superblock checksum.
void keep_file_in(std::vector<char>& image, hid_t access) {
  check(H5Pset_fapl_core(access, std::size_t{1} << 20U, false), "H5Pset_fapl_core");
  H5FD_file_image_callbacks_t callbacks{};
  callbacks.image_realloc = [](void* /*old*/, std::size_t size, H5FD_file_image_op_t /*op*/, void* data) -> void* {
    auto& bytes = *static_cast<std::vector<char>*>(data);
    try {
      bytes.resize(size);
    } catch (const std::bad_alloc&) {
      return nullptr;
    }
    return bytes.data();
  };
  callbacks.image_free = [](void* /*memory*/, H5FD_file_image_op_t /*op*/, void* /*data*/) -> herr_t { return 0; };
  callbacks.udata_copy = [](void* data) { return data; };
  callbacks.udata_free = [](void* /*data*/) -> herr_t { return 0; };
  callbacks.udata = &image;
  check(H5Pset_file_image_callbacks(access, &callbacks), "H5Pset_file_image_callbacks");
}

/// HDF5 never touches the disk: when that is full it can report success, or crash at exit.
std::vector<char> image_of(const Run& run, const Batches& measurements) {
  std::vector<char> image;
  image.reserve(room_for(run.history));
  const Handle access(H5Pcreate(H5P_FILE_ACCESS), "H5Pcreate");
  keep_file_in(image, *access);
  // Only this format checksums all metadata, chunk indices included. HDF5 can crash on damage that it cannot see.
  check(H5Pset_libver_bounds(*access, H5F_LIBVER_V110, H5F_LIBVER_V110), "H5Pset_libver_bounds");
  // All the columns of a table are open at once, and each is filled one chunk after another.
  check(H5Pset_cache(*access, 0, 1, kChunkBytes + kLongestText, 1), "H5Pset_cache");
  // The core driver would load a file of this name, so it is one that cannot exist.
  Handle file(H5Fcreate("/dev/null/image", H5F_ACC_TRUNC, H5P_DEFAULT, *access), "H5Fcreate");

  put_attribute(*file, "format_version", run.history.empty() ? kFormatVersion : kMergedFormatVersion);
  put_attributes(*file, run);
  tables(run, [&]<class Row>(const char* name, const std::vector<Row>& rows, const char*) {
    if constexpr (!std::is_same_v<Row, Measurement>) put_table(*file, name, rows);
  });
  put_measurements(*file, run.inventory, measurements);
  std::vector<std::string_view> nodes;
  for (const Rank& rank : run.inventory.ranks) nodes.emplace_back(run.inventory.nodes[rank.node].name);
  put_column(*file, "ranks", "node", "", nodes);
  std::vector<ProvenanceEntry> provenance;
  for (const auto& [key, value] : run.provenance) provenance.push_back({key, value});
  put_table(*file, "provenance", provenance);
  if (!run.history.empty()) put_history(*file, run.history);

  check(H5Fflush(*file, H5F_SCOPE_GLOBAL), "H5Fflush");
  const auto size = check(H5Fget_file_image(*file, nullptr, 0), "H5Fget_file_image");
  file.close("H5Fclose");
  image.resize(size);
  return image;
}

}  // namespace

void write(const Run& run, const std::filesystem::path& path) { write(run, batches_of(run), path); }

void write(const Run& run, const Batches& measurements, const std::filesystem::path& path) {
  quieten_hdf5();
  try {
    check_indices(run, measurements);
    publish(image_of(run, measurements), path);
  } catch (const Problem& problem) {
    throw WriteError(fmt::format("cannot write '{}': {}.", path.string(), problem.what()));
  } catch (const std::bad_alloc&) {
    throw WriteError(fmt::format("cannot write '{}': out of memory.", path.string()));
  }
}

}  // namespace fabricvet::store

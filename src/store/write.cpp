#include <fmt/format.h>

#include <algorithm>
#include <cstring>
#include <span>
#include <string_view>
#include <vector>

#include "model/ends.hpp"
#include "model/utf8.hpp"
#include "store/hdf5.hpp"
#include "store/publish.hpp"
#include "store/schema.hpp"
#include "store/store.hpp"

namespace fabricvet::store {
namespace {

/// A value as the file holds it: a number or text.
template <class T>
auto stored(const T& value) {
  if constexpr (std::is_enum_v<T>) {
    return name_of(value);
  } else if constexpr (std::is_same_v<T, bool>) {
    return static_cast<std::int8_t>(value);
  } else if constexpr (std::is_arithmetic_v<T>) {
    return value;
  } else {
    return std::string_view(value);
  }
}

hid_t native_type(std::int8_t /*tag*/) { return H5T_NATIVE_INT8; }
hid_t native_type(std::int32_t /*tag*/) { return H5T_NATIVE_INT32; }
hid_t native_type(std::int64_t /*tag*/) { return H5T_NATIVE_INT64; }
hid_t native_type(float /*tag*/) { return H5T_NATIVE_FLOAT; }
hid_t native_type(double /*tag*/) { return H5T_NATIVE_DOUBLE; }

void put_scalar(hid_t owner, const char* name, hid_t type, const void* value) {
  const Handle space(H5Screate(H5S_SCALAR), name);
  const Handle attribute(H5Acreate2(owner, name, type, *space, H5P_DEFAULT, H5P_DEFAULT), name);
  check(H5Awrite(*attribute, type, value), name);
}

void put_attribute(hid_t owner, const char* name, std::string_view text) {
  put_scalar(owner, name, *text_type(text.size()), std::string(text).c_str());
}

template <class Number>
void put_attribute(hid_t owner, const char* name, Number value) {
  put_scalar(owner, name, native_type(value), &value);
}

hsize_t chunk_rows(std::size_t rows, std::size_t width) {
  constexpr std::size_t kChunkBytes = std::size_t{256} << 10U;
  const std::size_t chunks = (rows * width + kChunkBytes - 1) / kChunkBytes;
  return chunks == 0 ? 0 : (rows + chunks - 1) / chunks;  // Even chunks: the last one is stored whole.
}

/// Chunks carry a checksum, so that a damaged file is refused rather than believed. Fletcher's takes 0000 and
/// ffff for the same, so a chunk that is not compressed goes through zlib all the same, at level 0, for its Adler-32.
Handle create_column(hid_t group, const char* name, const char* unit, hid_t type, std::size_t rows, bool deflate) {
  const Handle properties(H5Pcreate(H5P_DATASET_CREATE), name);
  if (const hsize_t chunk = chunk_rows(rows, H5Tget_size(type)); chunk > 0) {
    check(H5Pset_chunk(*properties, 1, &chunk), name);
    if (H5Zfilter_avail(H5Z_FILTER_DEFLATE) > 0) check(H5Pset_deflate(*properties, deflate ? 1 : 0), name);
    check(H5Pset_fletcher32(*properties), name);
  }
  Handle dataset(H5Dcreate2(group, name, type, *line_of(rows), H5P_DEFAULT, *properties, H5P_DEFAULT), name);
  put_attribute(*dataset, "units", std::string_view(unit));
  return dataset;
}

template <class Number>
void put_column(hid_t group, const char* name, const char* unit, const std::vector<Number>& values) {
  const hid_t type = native_type(Number{});
  // Measured figures do not compress, but a long column that holds one value, mostly "unknown", shrinks to nothing.
  const bool constant =
      values.size() > 4096 && std::memcmp(values.data(), values.data() + 1, (values.size() - 1) * sizeof(Number)) == 0;
  const Handle dataset = create_column(group, name, unit, type, values.size(), constant);
  if (!values.empty()) check(H5Dwrite(*dataset, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, values.data()), name);
}

void put_column(hid_t group, const char* name, const char* unit, const std::vector<std::string_view>& texts) {
  const std::size_t rows = texts.size();
  std::size_t width = 1;
  for (const std::string_view text : texts) width = std::max(width, text.size());
  width = std::min({width, kLongestText, kLargestTextColumn / std::max<std::size_t>(rows, 1)});
  const Handle type = text_type(width);
  const Handle dataset = create_column(group, name, unit, *type, rows, rows * width > 4096);
  const std::size_t chunk = chunk_rows(rows, width);
  std::vector<char> block;
  for (std::size_t first = 0; first < rows; first += chunk) {
    const auto part = std::span(texts).subspan(first, std::min(chunk, rows - first));
    // A chunk that is never written reads as empty, so one long reason does not cost every row its width.
    if (std::all_of(part.begin(), part.end(), [](std::string_view text) { return text.empty(); })) continue;
    block.assign(part.size() * width, 0);
    for (std::size_t i = 0; i < part.size(); ++i) cut_to(part[i], width).copy(&block[i * width], width);
    check(H5Dwrite(*dataset, *type, *line_of(part.size()), *rows_of(*dataset, first, part.size()), H5P_DEFAULT,
                   block.data()),
          name);
  }
}

Handle group_for_writing(hid_t file, const char* name) {
  if (check(H5Lexists(file, name, H5P_DEFAULT), name) > 0) return {H5Gopen2(file, name, H5P_DEFAULT), name};
  return {H5Gcreate2(file, name, H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT), name};
}

/// Adds the rows' columns to the table.
template <class Row>
void put_table(hid_t file, const char* table, const std::vector<Row>& rows) {
  if (rows.size() > kMostRows) throw Problem(fmt::format("/{} is over the limit of {} rows", table, kMostRows));
  const Handle group = group_for_writing(file, table);
  for_each_column<Row>([&](const char* name, const char* unit, auto member) {
    std::vector<decltype(stored(member(rows.front())))> values;
    values.reserve(rows.size());
    for (const Row& row : rows) values.push_back(stored(member(row)));
    put_column(*group, name, unit, values);
  });
}

/// Names in place of indices, for those who read the file with other tools.
void put_names(hid_t file, const Run& run) {
  std::vector<std::string_view> nodes;
  for (const Rank& rank : run.inventory.ranks) nodes.emplace_back(run.inventory.nodes[rank.node].name);
  put_column(*group_for_writing(file, "ranks"), "node", "", nodes);
  std::vector<Ends> ends;
  ends.reserve(run.measurements.size());
  for (const Measurement& row : run.measurements) ends.push_back(ends_of(run.inventory, row.task));
  put_table(file, "measurements", ends);
}

void put_samples(hid_t file, const std::vector<Measurement>& rows) {
  std::vector<SampleRange> ranges;
  std::vector<float> samples;
  for (const Measurement& row : rows) {
    ranges.push_back({std::ssize(samples), std::ssize(row.samples_us)});
    samples.insert(samples.end(), row.samples_us.begin(), row.samples_us.end());
  }
  if (samples.size() > kMostSamples)
    throw Problem(fmt::format("the run is over the limit of {} samples", kMostSamples));
  put_table(file, "measurements", ranges);
  put_column(*group_for_writing(file, "samples"), "time_us", "us", samples);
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
std::vector<char> image_of(const Run& run) {
  std::vector<char> image;
  const Handle access(H5Pcreate(H5P_FILE_ACCESS), "H5Pcreate");
  keep_file_in(image, *access);
  // Only this format checksums all metadata, chunk indices included. HDF5 can crash on damage that it cannot see.
  check(H5Pset_libver_bounds(*access, H5F_LIBVER_V110, H5F_LIBVER_V110), "H5Pset_libver_bounds");
  // The core driver would load a file of this name, so it is one that cannot exist.
  Handle file(H5Fcreate("/dev/null/image", H5F_ACC_TRUNC, H5P_DEFAULT, *access), "H5Fcreate");

  put_attribute(*file, "format_version", kFormatVersion);
  Run::fields(run,
              [&](const char* name, const auto& value, const char*) { put_attribute(*file, name, stored(value)); });
  tables(run, [&](const char* name, const auto& rows, const char*) { put_table(*file, name, rows); });
  put_names(*file, run);
  put_samples(*file, run.measurements);
  std::vector<ProvenanceEntry> provenance;
  for (const auto& [key, value] : run.provenance) provenance.push_back({key, value});
  put_table(*file, "provenance", provenance);

  check(H5Fflush(*file, H5F_SCOPE_GLOBAL), "H5Fflush");
  const auto size = check(H5Fget_file_image(*file, nullptr, 0), "H5Fget_file_image");
  file.close("H5Fclose");
  image.resize(size);
  return image;
}

}  // namespace

void write(const Run& run, const std::filesystem::path& path) {
  quieten_hdf5();
  try {
    check_indices(run);
    publish(image_of(run), path);
  } catch (const Problem& problem) {
    throw WriteError(fmt::format("cannot write '{}': {}.", path.string(), problem.what()));
  } catch (const std::bad_alloc&) {
    throw WriteError(fmt::format("cannot write '{}': out of memory.", path.string()));
  }
}

}  // namespace fabricvet::store

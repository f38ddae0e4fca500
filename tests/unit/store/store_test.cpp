#include "store/store.hpp"

#include <fmt/format.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include <bit>
#include <fstream>
#include <random>
#include <sstream>
#include <thread>

#include "model/error.hpp"
#include "store/hdf5.hpp"
#include "store/schema.hpp"

namespace fabricvet::store {
namespace {

namespace fs = std::filesystem;
using testing::HasSubstr;
using testing::ThrowsMessage;

std::string dump(const Run& run) {
  std::ostringstream out;
  out << std::hexfloat;
  const auto put = [&]<class T>(const char* name, const T& value, const char*) {
    if constexpr (std::is_enum_v<T>) {
      out << name << '=' << name_of(value) << ' ';
    } else {
      out << name << '=' << value << ' ';
    }
  };
  Run::fields(run, put);
  tables(run, [&]<class Row>(const char*, const std::vector<Row>& rows, const char*) {
    for (const Row& row : rows) Row::fields(row, put);
  });
  for (const Measurement& row : run.measurements) {
    for (const float sample : row.samples_us) out << sample << ' ';
    out << '\n';
  }
  for (const auto& [key, value] : run.provenance) out << key << '=' << value << '\n';
  return out.str();
}

/// Two nodes of two ranks, with every field that is not an index drawn at random.
Run random_run(unsigned seed, int rows) {
  std::mt19937_64 random(seed);
  const auto below = [&](std::size_t count) { return static_cast<int>(random() % count); };
  const auto draw = [&]<class T>(const char*, T& value, const char*) {
    if constexpr (std::is_enum_v<T>) {
      value = static_cast<T>(below(kNames<T>.size()));
    } else if constexpr (std::is_same_v<T, bool>) {
      value = below(2) == 1;
    } else if constexpr (std::is_integral_v<T>) {
      value = static_cast<T>(random());
    } else if constexpr (std::is_floating_point_v<T>) {
      value = below(4) == 0 ? kUnknown : below(100000) / 7.0;
    } else {
      for (int i = below(4); i > 0; --i) value += words("nœud", " ", "\"a,b\"\n", "日本").at(below(4));
    }
  };
  Run run;
  Run::fields(run, draw);
  if (run.source == Source::imported) run.logs = {{.file = "a.txt", .node = 0}, {.file = "b.txt", .node = 1}};
  for (int i = 0; i < 2; ++i) Node::fields(run.inventory.nodes.emplace_back(), draw);
  for (int i = 0; i < 4; ++i) {
    Rank& rank = run.inventory.ranks.emplace_back();
    Rank::fields(rank, draw);
    rank.node = i / 2;
    rank.gpu = rank.rail = i % 2;
    rank.domain.uuid = "rack";
    rank.domain.clique = seed;
    run.inventory.links.push_back({i, i ^ 1, below(2) == 1});
  }
  for (int i = 0; i < rows; ++i) {
    Measurement& row = run.measurements.emplace_back();
    Measurement::fields(row, draw);
    const bool collective = row.task.what.test == Test::collective;
    row.task.src = collective ? -1 : below(4);
    row.task.dst = collective ? -1 : below(4);
    row.task.group = collective ? below(2) : -1;
    row.task.first_node = collective ? below(2) - 1 : -1;
    row.task.src_port = row.task.dst_port = -1;
    if (row.task.what.engine == Engine::verbs) {
      row.task.what.engine = Engine::mpi;
      if (!collective)
        row.task = {
            .what = {.test = Test::net, .engine = Engine::verbs}, .src = 2, .dst = 3, .src_port = 0, .dst_port = 0};
    }
    row.task.node_count = 1 + below(2);
    if (collective) row.task.what.scope = Scope::node;
    if (run.source == Source::imported) row.task.round = below(run.logs.size());
    row.fault_rank = below(5) - 1;
    for (int n = below(6); n > 0; --n) row.samples_us.push_back(static_cast<float>(below(1000)) / 3);
    run.plan.push_back(row.task);
  }
  run.inventory.nics = {{.node = 1, .name = "mlx5_0"}};
  run.losses = {{.rank = 3, .round = 7, .reason = "was killed"}};
  run.stalls = {{.src = 1, .dst = 2, .at_s = 12.5, .seconds = 4}};
  run.counter_history = {{.node = 1, .nic = "mlx5_0", .counter = "errors", .at_s = 3, .value = 9}};
  run.baseline.parts = {{.node = "n1", .gpu = 0}};
  run.baseline.figures = {{.src = 0, .dst = 0, .figure = 48.5}};
  run.provenance = {{"command", "fabricvet run -o 'a b.h5'"}, {"env.EMPTY", ""}};
  return run;
}

class Store : public testing::Test {
 protected:
  void SetUp() override {
    std::string pattern = fs::temp_directory_path() / "fabricvet-store-XXXXXX";
    ASSERT_NE(mkdtemp(pattern.data()), nullptr);
    folder = pattern;
    path = folder / "run.h5";
    write(run, path);
  }
  void TearDown() override { fs::remove_all(folder); }

  [[nodiscard]] Handle edit() const { return {H5Fopen(path.c_str(), H5F_ACC_RDWR, H5P_DEFAULT), "open"}; }
  void remove_column(const char* name) const { check(H5Ldelete(*edit(), name, H5P_DEFAULT), name); }
  void replace_column(const char* name, hid_t type, hsize_t rows, const void* values) const {
    const Handle file = edit();
    H5Ldelete(*file, name, H5P_DEFAULT);
    const Handle set(H5Dcreate2(*file, name, type, *line_of(rows), H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT), name);
    if (values != nullptr) check(H5Dwrite(*set, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, values), name);
  }
  void fill_column(const char* name, hsize_t rows, std::int64_t value) const {
    replace_column(name, H5T_NATIVE_INT64, rows, std::vector(rows, value).data());
  }
  /// Leaves a sound file behind, for the next kind of damage.
  void expect_refusal(const char* cause) const {
    testing::internal::CaptureStderr();
    EXPECT_THAT([&] { read(path); },
                ThrowsMessage<UsageError>(testing::AllOf(HasSubstr(cause), HasSubstr(path.string()))));
    EXPECT_EQ(testing::internal::GetCapturedStderr(), "");
    write(run, path);
  }
  [[nodiscard]] auto files() const { return std::distance(fs::directory_iterator(folder), {}); }

  static constexpr int kRows = 50;
  fabricvet::Run run = random_run(1, kRows);
  fs::path folder;
  fs::path path;
};

TEST_F(Store, RandomRunsComeBackUnchanged) {
  for (unsigned seed = 0; seed < 12; ++seed) {
    run = random_run(seed, static_cast<int>(seed * seed * 3));
    write(run, path);
    ASSERT_EQ(dump(read(path)), dump(run)) << "seed " << seed;
  }
  EXPECT_EQ(files(), 1);
}

TEST_F(Store, AnEmptyRunComesBack) {
  write({}, path);
  EXPECT_EQ(dump(read(path)), dump({}));
}

TEST_F(Store, OverlongTextIsCutBetweenCharacters) {
  for (Measurement& row : run.measurements) row.reason.clear();
  const std::string kept(kLongestText - 1, 'x');
  run.measurements[30].reason = kept + "日本";
  write(run, path);
  run.measurements[30].reason = kept;
  EXPECT_TRUE(dump(read(path)) == dump(run));
}

TEST_F(Store, LinksComeBackSorted) {
  const std::string sorted = dump(run);
  std::reverse(run.inventory.links.begin(), run.inventory.links.end());
  write(run, path);
  EXPECT_EQ(dump(read(path)), sorted);
}

TEST_F(Store, OlderAndNewerFilesAreRead) {
  remove_column("/measurements/sm_mhz");
  remove_column("/links");
  fill_column("/measurements/from_the_future", 3, 1);
  for (Measurement& row : run.measurements) row.sm_mhz = -1;
  run.inventory.links.clear();
  EXPECT_EQ(dump(read(path)), dump(run));
}

TEST_F(Store, ReadsVariableLengthText) {
  const std::array names{"first", "second"};
  replace_column("/nodes/name", *text_type(H5T_VARIABLE), 2, names.data());
  EXPECT_EQ(read(path).inventory.nodes.at(1).name, "second");
}

TEST_F(Store, RefusesWhatIsNotAResultsFile) {
  fs::remove(path);
  expect_refusal("No such file");
  fs::resize_file(path, 0);
  expect_refusal("it is empty");
  fs::resize_file(path, fs::file_size(path) / 2);
  expect_refusal("truncated");
  std::ofstream(path) << "test,op,engine\n";
  expect_refusal("not an HDF5 file");
  H5Adelete(*edit(), "format_version");
  expect_refusal("not one of fabricvet's");
  const int newer = kFormatVersion + 1;
  H5Awrite(*Handle(H5Aopen(*edit(), "format_version", H5P_DEFAULT), "open"), H5T_NATIVE_INT, &newer);
  expect_refusal("Use a newer fabricvet");
}

TEST_F(Store, RefusesAFlippedBitInAFigure) {
  const double figure = 48.123456789;
  run.measurements[7].gbps = figure;
  write(run, path);
  std::string bytes = (std::ostringstream() << std::ifstream(path).rdbuf()).str();
  const auto pattern = std::bit_cast<std::array<char, sizeof figure>>(figure);
  bytes.at(bytes.find(std::string_view(pattern.data(), pattern.size()))) ^= 1;
  std::ofstream(path) << bytes;
  expect_refusal("/measurements/gbps is damaged");
}

TEST_F(Store, RefusesBadColumns) {
  remove_column("/measurements/status");
  expect_refusal("/measurements/status is missing");
  fill_column("/measurements/gbps", kRows - 1, 1);
  expect_refusal("unequal length");
  fill_column("/measurements/status", kRows, 1);
  expect_refusal("does not hold text");
  replace_column("/plan/engine", *text_type(3), kRows, std::string(std::size_t{3} * kRows, 'z').data());
  expect_refusal("unknown word 'zzz'");
  fill_column("/measurements/round", kRows, std::int64_t{1} << 40);
  expect_refusal("out of range");
}

TEST_F(Store, RefusesIndicesOutOfRange) {
  for (const char* name : {"/measurements/src_rank", "/measurements/group", "/measurements/fault_rank", "/plan/group",
                           "/measurements/sample_start", "/measurements/sample_count"}) {
    for (const int value : {-2, 1000}) {
      SCOPED_TRACE(name);
      fill_column(name, kRows, value);
      expect_refusal("out of range");
    }
  }
  fill_column("/ranks/node_index", 4, 2);
  expect_refusal("/ranks/node_index is out of range");
  fill_column("/links/to_rank", 4, 4);
  expect_refusal("/links/to_rank is out of range");
  for (const std::string name :
       {"/nics/node_index", "/baseline_figures/src_part", "/baseline_figures/dst_part", "/losses/rank",
        "/stalls/src_rank", "/stalls/dst_rank", "/counter_history/node_index"}) {
    fill_column(name.c_str(), 1, 4);
    expect_refusal((name + " is out of range").c_str());
  }
}

TEST_F(Store, RefusesAbsurdSizes) {
  replace_column("/plan/bytes", H5T_NATIVE_INT64, hsize_t{1} << 40U, nullptr);
  expect_refusal("over the limit");
  replace_column("/samples/time_us", H5T_NATIVE_FLOAT, kMostSamples, nullptr);
  expect_refusal("more than the file holds");
  replace_column("/nodes/name", *text_type(std::size_t{1} << 30U), 2, nullptr);
  expect_refusal("over the limit");
}

TEST_F(Store, AFailedWriteKeepsTheOldFile) {
  rlimit before{};
  ASSERT_EQ(getrlimit(RLIMIT_FSIZE, &before), 0);
  const rlimit small{4096, before.rlim_max};
  ASSERT_EQ(setrlimit(RLIMIT_FSIZE, &small), 0);
  std::string message;
  try {
    write(random_run(2, 10), path);
  } catch (const WriteError& error) {
    message = error.what();
  }
  setrlimit(RLIMIT_FSIZE, &before);
  EXPECT_EQ(message, fmt::format("cannot write '{}': File too large.", path.string()));
  EXPECT_EQ(dump(read(path)), dump(run));
  EXPECT_EQ(files(), 1);
}

TEST_F(Store, ChecksTheOutputPathAndLeavesNothing) {
  const auto refused = [](const fs::path& target, bool force, const char* cause) {
    EXPECT_THAT([&] { std::ignore = claim(target, force); }, ThrowsMessage<UsageError>(HasSubstr(cause)));
  };
  refused(path, false, "--force");
  refused(folder, true, "is a directory");
  refused(folder / "absent" / "run.h5", true, "does not exist");
  refused(folder / std::string(300, 'x'), true, "too long");
  refused("", true, "empty");
  std::ignore = claim(path, true);
  std::ignore = claim(folder / "new.h5", false);
  EXPECT_EQ(files(), 1);

  const fs::path pipe = folder / "pipe";
  ASSERT_EQ(mkfifo(pipe.c_str(), 0600), 0);
  refused(pipe, true, "not a regular file");
  EXPECT_THROW(write(run, pipe), WriteError);
  EXPECT_THROW(read(pipe), UsageError);
  EXPECT_TRUE(fs::is_fifo(pipe));
}

TEST_F(Store, RemovesTheStaleTemporariesOfItsOwnOutputAlone) {
  const auto leave = [&](const fs::path& output) {
    fs::path stale = folder / fmt::format(".fabricvet-{:016x}-1-00000000.tmp", fs::hash_value(output));
    std::ofstream(stale) << "half a file";
    return stale;
  };
  const fs::path own = leave("run.h5");
  const fs::path other = leave("other.h5");
  std::ignore = claim(path, true);
  EXPECT_FALSE(fs::exists(own));
  EXPECT_TRUE(fs::exists(other));
}

TEST_F(Store, OneWriterHasANameUnderAllItsSpellingsUntilItEnds) {
  fs::create_symlink("run.h5", folder / "latest.h5");
  {
    const Claim first = claim(path, true);
    for (const fs::path& name : {path, folder / "latest.h5", folder / "." / "run.h5"}) {
      EXPECT_THAT([&] { std::ignore = claim(name, true); },
                  ThrowsMessage<UsageError>(HasSubstr(fmt::format("process {} on", getpid()))));
    }
    std::ignore = claim(folder / "other.h5", false);
  }
  std::ignore = claim(path, true);
  EXPECT_EQ(files(), 2);
}

TEST_F(Store, AHolderWhoseLockCannotBeSeenIsKnownByItsBeat) {
  const fs::path hidden = folder / fmt::format(".fabricvet-{:016x}-claim", fs::hash_value("run.h5"));
  const auto beat = [&](int count) {
    std::fstream(hidden, std::ios::in | std::ios::out) << "another machine\nprocess 7 on node9\n" << count << "\n";
  };
  std::ofstream(hidden).close();
  beat(0);
  const std::jthread holder([&](const std::stop_token& stop) {
    for (int count = 1; !stop.stop_requested(); ++count) {
      std::this_thread::sleep_for(std::chrono::milliseconds(50));
      beat(count);
    }
  });
  EXPECT_THAT([&] { std::ignore = claim(path, true); }, ThrowsMessage<UsageError>(HasSubstr("process 7 on node9")));
}

TEST_F(Store, AHolderWhoseFileWasTakenOverCannotWriteIt) {
  {
    const Claim held = claim(path, true);
    const fs::path about_to_be_renamed =
        folder / fmt::format(".fabricvet-{:016x}-1-00000000.tmp", fs::hash_value("run.h5"));
    std::ofstream(about_to_be_renamed) << "a checkpoint";
    EXPECT_EXIT(
        {
          take_over(path);
          write(random_run(1, 3), path);
          std::_Exit(0);
        },
        testing::ExitedWithCode(0), "");
    EXPECT_FALSE(fs::exists(about_to_be_renamed));
    EXPECT_THAT([&] { write({}, path); }, ThrowsMessage<WriteError>(HasSubstr("has taken it over")));
    EXPECT_EQ(read(path).measurements.size(), 3);
  }
  const Claim next = claim(path, true);
  write({}, path);
  EXPECT_TRUE(read(path).measurements.empty());
}

TEST_F(Store, WritesThroughASymbolicLink) {
  fs::create_symlink("run.h5", folder / "latest.h5");
  write({}, folder / "latest.h5");
  EXPECT_TRUE(fs::is_symlink(folder / "latest.h5"));
  EXPECT_TRUE(read(path).measurements.empty());
}

}  // namespace
}  // namespace fabricvet::store

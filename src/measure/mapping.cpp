#include "measure/mapping.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <cstdio>
#include <random>
#include <system_error>

#include "model/units.hpp"

namespace fabricvet::measure {
namespace {

// Holds the count of guests still to come. Large enough to keep the data aligned to any page size.
constexpr std::uint64_t kSharedHeader = 65536;

[[noreturn]] void fail_with(int error, const std::string& what) {
  throw std::system_error(error, std::generic_category(), what);
}

class Descriptor {
 public:
  Descriptor(const std::string& name, int flags) : number_(shm_open(name.c_str(), flags, S_IRUSR | S_IWUSR)) {
    if (number_ < 0) fail_with(errno, fmt::format("cannot open the shared memory /dev/shm{}", name));
  }
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;
  Descriptor(Descriptor&&) = delete;
  Descriptor& operator=(Descriptor&&) = delete;
  ~Descriptor() { close(number_); }

  [[nodiscard]] int get() const { return number_; }

 private:
  int number_;
};

std::atomic_ref<int> guests_to_come(std::byte* header) { return std::atomic_ref<int>(*reinterpret_cast<int*>(header)); }

}  // namespace

void Mapping::Unmap::operator()(std::byte* pages) const {
  if (!name.empty()) shm_unlink(name.c_str());
  munmap(pages, bytes);
}

Mapping Mapping::map(std::uint64_t bytes, int descriptor) {
  const int flags = descriptor < 0 ? MAP_PRIVATE | MAP_ANONYMOUS : MAP_SHARED;
  void* pages = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, flags, descriptor, 0);
  if (pages == MAP_FAILED) fail_with(errno, "cannot map " + format_size(static_cast<std::int64_t>(bytes)));
  Mapping mapping;
  mapping.pages_ = {static_cast<std::byte*>(pages), Unmap{bytes, {}}};
  mapping.header_ = descriptor < 0 ? 0 : kSharedHeader;
  return mapping;
}

Mapping Mapping::anonymous(std::uint64_t bytes, bool huge_pages) {
  Mapping mapping = map(std::max<std::uint64_t>(bytes, 1), -1);
  if (huge_pages) madvise(mapping.data(), mapping.size(), MADV_HUGEPAGE);  // Only advice: small pages work too.
  return mapping;
}

Mapping Mapping::create_shared(std::uint64_t bytes, int guests) {
  const std::string name = fmt::format("/fabricvet-{}-{:08x}", getpid(), std::random_device()());
  const Descriptor file(name, O_RDWR | O_CREAT | O_EXCL);
  try {
    const int error = posix_fallocate(file.get(), 0, static_cast<off_t>(kSharedHeader + bytes));
    if (error != 0)
      fail_with(error, "cannot reserve " + format_size(static_cast<std::int64_t>(bytes)) + " in /dev/shm");
    Mapping mapping = map(kSharedHeader + bytes, file.get());
    mapping.pages_.get_deleter().name = name;
    guests_to_come(mapping.pages_.get()) = guests;
    if (guests == 0) shm_unlink(name.c_str());
    return mapping;
  } catch (const std::system_error&) {
    shm_unlink(name.c_str());
    throw;
  }
}

Mapping Mapping::open_shared(const std::string& name) {
  const Descriptor file(name, O_RDWR);
  struct stat status {};
  if (fstat(file.get(), &status) != 0) fail_with(errno, fmt::format("cannot read the size of /dev/shm{}", name));
  Mapping mapping = map(status.st_size, file.get());
  if (--guests_to_come(mapping.pages_.get()) == 0) shm_unlink(name.c_str());
  return mapping;
}

}  // namespace fabricvet::measure

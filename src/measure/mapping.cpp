#include "measure/mapping.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <random>
#include <system_error>

#include "model/units.hpp"

namespace fabricvet::measure {
namespace {

[[noreturn]] void fail_with(int error, const std::string& what) {
  throw std::system_error(error, std::generic_category(), what);
}

/// A file of /dev/shm that has no name, and so goes with the last process that holds it.
Descriptor nameless_file() {
  int number = open("/dev/shm", O_RDWR | O_TMPFILE | O_CLOEXEC, S_IRUSR | S_IWUSR);
  if (number < 0) {  // Some sandboxes lack O_TMPFILE. There it has a name for an instant, while it is empty.
    const std::string name = fmt::format("/fabricvet-{}-{:08x}", getpid(), std::random_device()());
    number = shm_open(name.c_str(), O_RDWR | O_CREAT | O_EXCL, S_IRUSR | S_IWUSR);
    if (number >= 0) shm_unlink(name.c_str());
  }
  return {number, "cannot make shared memory in /dev/shm"};
}

}  // namespace

void Mapping::Unmap::operator()(std::byte* pages) const { munmap(pages, bytes); }

Mapping Mapping::map(std::uint64_t bytes, int descriptor) {
  const int flags = descriptor < 0 ? MAP_PRIVATE | MAP_ANONYMOUS : MAP_SHARED;
  void* pages = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, flags, descriptor, 0);
  if (pages == MAP_FAILED) fail_with(errno, "cannot map " + format_size(static_cast<std::int64_t>(bytes)));
  Mapping mapping;
  mapping.pages_ = {static_cast<std::byte*>(pages), Unmap{bytes}};
  return mapping;
}

Mapping Mapping::anonymous(std::uint64_t bytes, bool huge_pages) {
  Mapping mapping = map(std::max<std::uint64_t>(bytes, 1), -1);
  if (huge_pages) madvise(mapping.data(), mapping.size(), MADV_HUGEPAGE);  // Only advice: small pages work too.
  return mapping;
}

Mapping Mapping::create_shared(std::uint64_t bytes, int guests) {
  Descriptor file = nameless_file();
  const std::uint64_t size = std::max<std::uint64_t>(bytes, 1);
  const int error = posix_fallocate(file.get(), 0, static_cast<off_t>(size));
  if (error != 0) fail_with(error, "cannot reserve " + format_size(static_cast<std::int64_t>(bytes)) + " in /dev/shm");
  Mapping mapping = map(size, file.get());
  if (guests > 0) mapping.handover_ = std::make_unique<Handover>(std::move(file), guests);
  return mapping;
}

Mapping Mapping::open_shared(const std::string& name) {
  const Descriptor file = Handover::fetch(name);
  struct stat status {};
  if (fstat(file.get(), &status) != 0) fail_with(errno, "cannot read the size of a peer's shared memory");
  return map(status.st_size, file.get());
}

}  // namespace fabricvet::measure

#pragma once

#include <string>
#include <thread>
#include <utility>

namespace fabricvet::measure {

/// Owns a file descriptor.
class Descriptor {
 public:
  /// Takes what a call has just returned. If that failed, it throws std::system_error with errno and `failure`.
  Descriptor(int number, const char* failure);
  Descriptor(Descriptor&& other) noexcept : number_(std::exchange(other.number_, -1)) {}
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;
  Descriptor& operator=(Descriptor&&) = delete;
  ~Descriptor();

  [[nodiscard]] int get() const { return number_; }

 private:
  int number_;
};

/// Gives an open file to so many of this user's processes on this node, through a socket that is in no file system.
/// Unlike /proc/PID/fd, that also reaches ranks that have process or user namespaces of their own.
class Handover {
 public:
  Handover(Descriptor file, int guests);
  Handover(const Handover&) = delete;
  Handover(Handover&&) = delete;
  Handover& operator=(const Handover&) = delete;
  Handover& operator=(Handover&&) = delete;
  ~Handover();

  [[nodiscard]] const std::string& name() const { return name_; }
  /// A guest's part. Throws std::system_error.
  static Descriptor fetch(const std::string& name);

 private:
  std::string name_;
  Descriptor listener_;
  std::thread serving_;
};

}  // namespace fabricvet::measure

#include "measure/handover.hpp"

#include <fmt/format.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstring>
#include <random>
#include <system_error>

namespace fabricvet::measure {
namespace {

constexpr const char* kUnreachable = "cannot reach the shared memory of another rank of this node";

Descriptor local_socket() { return {socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0), "cannot make a local socket"}; }

/// `call` is bind or connect. A name that begins with a zero byte is abstract: it goes with its socket.
bool with_address(auto call, const Descriptor& socket, const std::string& name) {
  sockaddr_un address{.sun_family = AF_UNIX};
  name.copy(&address.sun_path[1], sizeof address.sun_path - 1);
  int result = 0;
  do {
    // NOLINTNEXTLINE(cppcoreguidelines-pro-type-reinterpret-cast): as the socket calls ask.
    result = call(socket.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address);
  } while (result != 0 && errno == EINTR);
  return result == 0;
}

/// One byte, with room for one descriptor.
struct Parcel {
  char byte = 0;
  iovec data{&byte, 1};
  alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof(int))> control{};
  msghdr message{.msg_iov = &data, .msg_iovlen = 1, .msg_control = control.data(), .msg_controllen = control.size()};
};

/// The other end could be anyone's, since an abstract socket has no permissions.
bool is_own_user(int connection) {
  ucred peer{};
  socklen_t size = sizeof peer;
  return getsockopt(connection, SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0 && peer.uid == geteuid();
}

void hand_over(int listener, const Descriptor& file, int guests) {
  while (guests > 0) {
    const int guest = accept4(listener, nullptr, nullptr, SOCK_CLOEXEC);
    if (guest < 0 && (errno == EINTR || errno == ECONNABORTED)) continue;
    if (guest < 0) break;
    if (is_own_user(guest)) {
      if (--guests == 0) shutdown(listener, SHUT_RDWR);
      Parcel parcel;
      cmsghdr* header = CMSG_FIRSTHDR(&parcel.message);
      header->cmsg_len = CMSG_LEN(sizeof(int));
      header->cmsg_level = SOL_SOCKET;
      header->cmsg_type = SCM_RIGHTS;
      const int number = file.get();
      std::memcpy(CMSG_DATA(header), &number, sizeof number);
      sendmsg(guest, &parcel.message, MSG_NOSIGNAL);  // The guest reports a failure.
    }
    close(guest);
  }
  shutdown(listener, SHUT_RDWR);
}

}  // namespace

Descriptor::Descriptor(int number, const char* failure) : number_(number) {
  if (number < 0) throw std::system_error(errno, std::generic_category(), failure);
}

Descriptor::~Descriptor() {
  if (number_ >= 0) close(number_);
}

Handover::Handover(Descriptor file, int guests)
    : name_(fmt::format("fabricvet-{}-{:08x}", getpid(), std::random_device()())), listener_(local_socket()) {
  if (!with_address(bind, listener_, name_) || listen(listener_.get(), SOMAXCONN) != 0)
    throw std::system_error(errno, std::generic_category(), "cannot offer shared memory");
  serving_ =
      std::thread([listener = listener_.get(), held = std::move(file), guests] { hand_over(listener, held, guests); });
}

Handover::~Handover() {
  shutdown(listener_.get(), SHUT_RDWR);  // Ends a wait for guests that never came.
  serving_.join();
}

Descriptor Handover::fetch(const std::string& name) {
  constexpr timeval kPatience{.tv_sec = 30};  // The other rank may be frozen.
  const Descriptor socket = local_socket();
  setsockopt(socket.get(), SOL_SOCKET, SO_RCVTIMEO, &kPatience, sizeof kPatience);
  if (!with_address(connect, socket, name)) throw std::system_error(errno, std::generic_category(), kUnreachable);
  Parcel parcel;
  ssize_t received = 0;
  do {
    received = recvmsg(socket.get(), &parcel.message, MSG_CMSG_CLOEXEC);
  } while (received < 0 && errno == EINTR);
  const cmsghdr* header = received > 0 ? CMSG_FIRSTHDR(&parcel.message) : nullptr;
  if (header == nullptr || header->cmsg_type != SCM_RIGHTS)
    throw std::system_error(received < 0 ? errno : ECONNREFUSED, std::generic_category(), kUnreachable);
  int number = -1;
  std::memcpy(&number, CMSG_DATA(header), sizeof number);
  return {number, kUnreachable};
}

}  // namespace fabricvet::measure

#pragma once

#include <filesystem>
#include <memory>

namespace fabricvet::store {

/// The sole right to write one file, among the processes of all machines that share its folder.
///
/// It is a lock on a hidden file beside that one, so it ends with its process. Some shared file systems have no locks,
/// or only such as other machines cannot see. So the holder also keeps changing the hidden file, and whoever finds one
/// of another machine watches it for some seconds before taking it over.
class Claim {
 public:
  /// Throws UsageError, which names the holder, if the file is claimed already, and Problem if no claim can be made.
  Claim(const std::filesystem::path& hidden_file, const std::filesystem::path& output);
  Claim(Claim&& other) noexcept;
  Claim& operator=(Claim&& other) noexcept;
  Claim(const Claim&) = delete;
  Claim& operator=(const Claim&) = delete;
  ~Claim();

 private:
  class Holding;
  std::unique_ptr<Holding> holding_;
};

/// Names this process as the successor of a holder that has fallen silent. Without a claim it does nothing.
void succeed_holder(const std::filesystem::path& hidden_file);

/// Throws Problem if another process is the holder's successor.
void require_no_successor(const std::filesystem::path& hidden_file);

}  // namespace fabricvet::store

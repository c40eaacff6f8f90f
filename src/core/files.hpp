#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>

namespace eigenbayes::detail {

/// A whole file. Throws an InputError that names it if it cannot be read.
std::string read_file(const std::filesystem::path& file,
                      std::uintmax_t most_bytes = 20'000'000'000);

/// The name under which a file is written until it is complete.
std::filesystem::path unfinished_name(const std::filesystem::path& file);

/// Syncs the unfinished file and renames it, so that `file` is always either the old one or the
/// whole new one, even after a crash or while another program holds it open.
void publish(const std::filesystem::path& file);

/// Writes and publishes a file.
void write_file(const std::filesystem::path& file, std::string_view content);

/// A fresh folder for scratch files, removed with its contents on destruction.
class ScratchFolder {
 public:
  ScratchFolder();
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;
  ~ScratchFolder();

  const std::filesystem::path& path() const { return path_; }

 private:
  std::filesystem::path path_;
};

}  // namespace eigenbayes::detail

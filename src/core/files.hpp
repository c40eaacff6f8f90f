#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

namespace eigenbayes::detail {

/// A whole file. Throws an InputError that names it if it cannot be read.
std::string read_file(const std::filesystem::path& file,
                      std::uintmax_t most_bytes = 20'000'000'000);

/// Whether anything has this name, even a link that leads nowhere.
bool is_present(const std::filesystem::path& path);
/// Whether it is a regular file, and not a link to one.
bool is_plain_file(const std::filesystem::path& path);
/// The names in a folder, in order; none if there is no such folder.
std::vector<std::string> names_in(const std::filesystem::path& folder);
/// Creates it with its parents, unless it exists.
void make_folder(const std::filesystem::path& folder);
/// Makes the renames and removals so far outlast a crash, where the file system can.
void sync_folder(const std::filesystem::path& folder);

/// The name under which a file is written until it is complete. No user's file has such a name.
std::filesystem::path unfinished_name(const std::filesystem::path& file);
bool is_unfinished(std::string_view name);

/// Syncs the unfinished file and renames it, so that `file` is always either the old one or the
/// whole new one, even after a crash or while another program holds it open.
void publish(const std::filesystem::path& file);

/// Throws a ComputeError that names the file and the usual causes.
[[noreturn]] void fail_to_write(const std::filesystem::path& file, std::string_view reason);

/// Writes and publishes a file.
void write_file(const std::filesystem::path& file, std::string_view content);

/// Gives a file that never changes a second name: a hard link if possible, and else a copy.
void share_file(const std::filesystem::path& from, const std::filesystem::path& to);
/// Replaces `to` in one step, also from another disk.
void move_file(const std::filesystem::path& from, const std::filesystem::path& to);

/// While it lives, a folder has a second name in this process, which is short and plain.
class FolderAlias {
 public:
  explicit FolderAlias(const std::filesystem::path& folder);
  FolderAlias(const FolderAlias&) = delete;
  FolderAlias& operator=(const FolderAlias&) = delete;
  ~FolderAlias();

  std::filesystem::path path() const;

 private:
  int descriptor_;
};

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

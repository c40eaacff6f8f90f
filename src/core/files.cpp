#include "core/files.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <fstream>
#include <sstream>

#include "core/error.hpp"

namespace eigenbayes::detail {
namespace {

constexpr std::string_view unfinished_suffix = ".eigenbayes-unfinished";

bool sync_to_disk(const std::filesystem::path& path) {
  const int descriptor = open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (descriptor < 0) return false;
  const bool synced = fsync(descriptor) == 0 || errno == EINVAL;
  return close(descriptor) == 0 && synced;
}

[[noreturn]] void abandon(const std::filesystem::path& file,
                          const std::string& reason = std::strerror(errno)) {
  std::error_code ignored;
  std::filesystem::remove(unfinished_name(file), ignored);
  fail_to_write(file, reason);
}

void publish_copy(const std::filesystem::path& from, const std::filesystem::path& to) {
  std::error_code error;
  copy_file(from, unfinished_name(to), std::filesystem::copy_options::overwrite_existing, error);
  if (error) abandon(to, error.message());
  publish(to);
}

}  // namespace

std::string read_file(const std::filesystem::path& file, std::uintmax_t most_bytes) {
  if (std::filesystem::is_directory(file)) refuse("{} is a folder, not a file.", file.string());
  const std::ifstream stream(file, std::ios::binary);
  if (!stream) refuse("cannot read {}: {}.", file.string(), std::strerror(errno));
  if (std::filesystem::is_regular_file(file) && std::filesystem::file_size(file) > most_bytes) {
    refuse("{} is larger than {} MB, the limit for such a file.", file.string(),
           most_bytes / 1000000);
  }
  std::ostringstream content;
  content << stream.rdbuf();
  return std::move(content).str();
}

bool is_present(const std::filesystem::path& path) {
  std::error_code unreachable;
  return exists(symlink_status(path, unreachable));
}

bool is_plain_file(const std::filesystem::path& path) {
  std::error_code unreachable;
  return is_regular_file(symlink_status(path, unreachable));
}

std::vector<std::string> names_in(const std::filesystem::path& folder) {
  std::vector<std::string> names;
  std::error_code absent;
  for (const auto& entry : std::filesystem::directory_iterator(folder, absent))
    names.push_back(entry.path().filename());
  std::ranges::sort(names);
  return names;
}

void make_folder(const std::filesystem::path& folder) {
  std::error_code error;
  create_directories(folder, error);
  if (error) abandon(folder, error.message());
}

// Some file systems cannot sync a folder; a rename is still atomic there.
void sync_folder(const std::filesystem::path& folder) { (void)sync_to_disk(folder); }

std::filesystem::path unfinished_name(const std::filesystem::path& file) {
  return file.string().append(unfinished_suffix);
}

// MPI-IO adds to the name for lock files of its own.
bool is_unfinished(std::string_view name) {
  return name.find(unfinished_suffix) != std::string_view::npos;
}

void publish(const std::filesystem::path& file) {
  const std::filesystem::path unfinished = unfinished_name(file);
  if (!sync_to_disk(unfinished) || std::rename(unfinished.c_str(), file.c_str()) != 0) {
    abandon(file);
  }
  sync_folder(std::filesystem::absolute(file).parent_path());
}

void fail_to_write(const std::filesystem::path& file, std::string_view reason) {
  fail("cannot write {}: {}. Check the disk's free space and the folder's permissions.",
       file.string(), reason);
}

void write_file(const std::filesystem::path& file, std::string_view content) {
  std::ofstream stream(unfinished_name(file), std::ios::binary);
  stream << content;
  stream.close();
  if (!stream) abandon(file);
  publish(file);
}

void share_file(const std::filesystem::path& from, const std::filesystem::path& to) {
  make_folder(to.parent_path());
  if (link(from.c_str(), to.c_str()) != 0) publish_copy(from, to);
}

void move_file(const std::filesystem::path& from, const std::filesystem::path& to) {
  make_folder(to.parent_path());
  if (std::rename(from.c_str(), to.c_str()) != 0) {
    if (errno != EXDEV) abandon(to);
    publish_copy(from, to);
  }
  // A rename does nothing if both names are links to one file.
  std::filesystem::remove(from);
}

FolderAlias::FolderAlias(const std::filesystem::path& folder)
    : descriptor_(open(folder.c_str(), O_PATH | O_DIRECTORY | O_CLOEXEC)) {
  if (descriptor_ >= 0) return;
  fail("cannot open {}: {}. Choose a folder that every node can reach.", folder.string(),
       std::strerror(errno));
}

FolderAlias::~FolderAlias() { close(descriptor_); }

std::filesystem::path FolderAlias::path() const {
  return fmt::format("/proc/self/fd/{}", descriptor_);
}

ScratchFolder::ScratchFolder() {
  std::string name = std::filesystem::temp_directory_path() / "eigenbayes-XXXXXX";
  if (mkdtemp(name.data()) == nullptr) {
    fail("cannot create {}: {}. Set TMPDIR to a writable folder.", name, std::strerror(errno));
  }
  path_ = name;
}

ScratchFolder::~ScratchFolder() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

}  // namespace eigenbayes::detail

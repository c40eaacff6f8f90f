#include "core/files.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>
#include <fstream>
#include <sstream>

#include "core/error.hpp"

namespace eigenbayes::detail {
namespace {

bool sync_to_disk(const std::filesystem::path& path) {
  const int descriptor = open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (descriptor < 0) return false;
  const bool synced = fsync(descriptor) == 0 || errno == EINVAL;
  return close(descriptor) == 0 && synced;
}

[[noreturn]] void abandon(const std::filesystem::path& file) {
  const std::string reason = std::strerror(errno);
  std::error_code ignored;
  std::filesystem::remove(unfinished_name(file), ignored);
  fail("cannot write {}: {}. Check the disk's free space and the folder's permissions.",
       file.string(), reason);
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

std::filesystem::path unfinished_name(const std::filesystem::path& file) {
  return file.string() + ".unfinished";
}

void publish(const std::filesystem::path& file) {
  const std::filesystem::path unfinished = unfinished_name(file);
  if (!sync_to_disk(unfinished) || std::rename(unfinished.c_str(), file.c_str()) != 0) {
    abandon(file);
  }
  // Some file systems cannot sync a folder; the rename is still atomic there.
  (void)sync_to_disk(std::filesystem::absolute(file).parent_path());
}

void write_file(const std::filesystem::path& file, std::string_view content) {
  std::ofstream stream(unfinished_name(file), std::ios::binary);
  stream << content;
  stream.close();
  if (!stream) abandon(file);
  publish(file);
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

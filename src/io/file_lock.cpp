#include "io/file_lock.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>

#include "core/error.hpp"

namespace eigenbayes::detail {

FileLock::FileLock(const std::filesystem::path& file, Wait wait) {
  std::error_code error;
  create_directories(file.parent_path(), error);
  descriptor_ = open(file.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0666);
  if (descriptor_ < 0) {
    refuse("cannot write in {}: {}. Choose another folder with -o.", file.parent_path().string(),
           error ? error.message() : std::strerror(errno));
  }
  if (flock(descriptor_, wait == Wait::yes ? LOCK_EX : LOCK_EX | LOCK_NB) != 0)
    state_ = errno == EWOULDBLOCK ? State::taken_by_another : State::not_supported;
}

FileLock::~FileLock() { close(descriptor_); }

}  // namespace eigenbayes::detail

// Preloaded into the program, this makes the system fail as the environment says:
//   FLOCK_ERRNO     flock fails with this error, as on a file system without locks
//   KILL_AT_PATH    the process is killed before it renames or removes a path with this text in it
//   KILL_AT_COUNT   and only at the so-manyth of those calls
#include <dlfcn.h>

#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <cstring>

namespace {

template <class Function>
Function* real(const char* name) {
  return reinterpret_cast<Function*>(dlsym(RTLD_NEXT, name));
}

int number_in(const char* variable) {
  const char* text = std::getenv(variable);
  return text == nullptr ? 0 : static_cast<int>(std::strtol(text, nullptr, 10));
}

void count_change(const char* path) {
  static int count = 0;
  const char* part = std::getenv("KILL_AT_PATH");
  if (part != nullptr && std::strstr(path, part) != nullptr &&
      ++count >= number_in("KILL_AT_COUNT"))
    (void)std::raise(SIGKILL);
}

}  // namespace

extern "C" {

int flock(int descriptor, int operation) {
  if (number_in("FLOCK_ERRNO") == 0) return real<int(int, int)>("flock")(descriptor, operation);
  errno = number_in("FLOCK_ERRNO");
  return -1;
}

int rename(const char* from, const char* to) {
  count_change(from);
  return real<int(const char*, const char*)>("rename")(from, to);
}

int remove(const char* path) {
  count_change(path);
  return real<int(const char*)>("remove")(path);
}
}

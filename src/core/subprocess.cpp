#include "core/subprocess.hpp"

#include <fcntl.h>
#include <sys/personality.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <chrono>
#include <cstring>
#include <string_view>
#include <thread>

#include "core/error.hpp"
#include "core/files.hpp"
#include "core/sandbox.hpp"
#include "core/stop_signal.hpp"

namespace eigenbayes::detail {
namespace {

/// Short against the start of any program, and long enough to leave it the processor.
constexpr std::chrono::milliseconds between_looks{2};

std::string_view variable_name(std::string_view entry) { return entry.substr(0, entry.find('=')); }

std::vector<std::string> child_environment(const std::vector<std::string>& changes) {
  std::vector<std::string> kept;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view name = variable_name(*entry);
    // A child that links MPI, as h5py may, must not take itself for one of our ranks.
    if (name.starts_with("OMPI_") || name.starts_with("PMI") || name.starts_with("SLURM_"))
      continue;
    if (std::ranges::count(changes, name, variable_name) == 0) kept.emplace_back(*entry);
  }
  std::ranges::copy_if(changes, std::back_inserter(kept),
                       [](const std::string& entry) { return variable_name(entry) != entry; });
  return kept;
}

std::vector<char*> null_terminated(std::vector<std::string>& words) {
  std::vector<char*> pointers;
  pointers.reserve(words.size() + 1);
  for (std::string& word : words) pointers.push_back(word.data());
  pointers.push_back(nullptr);
  return pointers;
}

struct Launch {
  std::vector<char*> arguments;
  std::vector<char*> environment;
  std::string log;
  const ProgramOptions& options;
  pid_t parent = getpid();
  volatile bool failed = false;  ///< set by the child, which shares our memory until it has started
};

bool redirect(int stream, const char* file, int flags) {
  const int opened = open(file, flags, 0600);
  return opened == stream || (opened >= 0 && dup2(opened, stream) >= 0 && close(opened) == 0);
}

[[noreturn, gnu::noinline]] void become_program(Launch& launch) {
  if (launch.options.is_repeatable) (void)personality(ADDR_NO_RANDOMIZE);
  const rlimit no_core_file{0, 0};
  // In a group of its own, it can be killed with whatever it starts.
  const bool ready = setpgid(0, 0) == 0 && prctl(PR_SET_PDEATHSIG, SIGKILL) == 0 &&
                     getppid() == launch.parent && setrlimit(RLIMIT_CORE, &no_core_file) == 0 &&
                     redirect(STDIN_FILENO, "/dev/null", O_RDONLY) &&
                     redirect(STDOUT_FILENO, launch.log.c_str(), O_WRONLY | O_CREAT) &&
                     dup2(STDOUT_FILENO, STDERR_FILENO) >= 0 &&
                     (launch.options.sandbox == nullptr || launch.options.sandbox->enter());
  if (ready) execvpe(launch.arguments[0], launch.arguments.data(), launch.environment.data());
  launch.failed = true;
  _exit(EXIT_FAILURE);
}

// posix_spawn cannot confine its child, and fork is unsafe with memory that a network has pinned.
[[gnu::noinline]] pid_t start(Launch& launch) {
  const pid_t child = vfork();  // NOLINT(bugprone-unsafe-functions)
  if (child == 0) become_program(launch);
  return child;
}

}  // namespace

std::optional<ProgramResult> run_program(std::vector<std::string> command,
                                         const ProgramOptions& options) {
  const ScratchFolder scratch;
  std::vector<std::string> environment = child_environment(options.environment);
  Launch launch{null_terminated(command), null_terminated(environment), scratch.path() / "output",
                options};
  const pid_t child = start(launch);
  if (child < 0) fail("cannot start {}: {}.", command[0], std::strerror(errno));

  int status = 0;
  while (waitpid(child, &status, WNOHANG) == 0) {
    if (StopSignal::received()) kill(-child, SIGKILL);
    std::this_thread::sleep_for(between_looks);
  }
  if (launch.failed) return std::nullopt;
  return ProgramResult{WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status),
                       read_file(launch.log)};
}

}  // namespace eigenbayes::detail

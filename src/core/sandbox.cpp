#include "core/sandbox.hpp"

#include <fcntl.h>
#include <linux/audit.h>
#include <linux/seccomp.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>
#include <cstddef>
#include <cstdint>

namespace eigenbayes::detail {
namespace {

// These numbers are spelt out because a cluster's headers are often older than its kernel.
constexpr long clone3_call = 435;
constexpr long landlock_create_ruleset = 444;
constexpr long landlock_add_rule = 445;
constexpr long landlock_restrict_self = 446;
constexpr unsigned ask_for_version = 1;
constexpr int path_beneath = 1;
constexpr std::uint64_t write_to_file = 1U << 1;
constexpr std::uint64_t make_or_remove = 0x1FFU << 4;  // one bit for each kind of file
constexpr std::uint64_t move_between_folders = 1U << 13;
constexpr std::uint64_t truncate_file = 1U << 14;

#if defined(__x86_64__)
constexpr std::uint32_t architecture = AUDIT_ARCH_X86_64;
#elif defined(__aarch64__)
constexpr std::uint32_t architecture = AUDIT_ARCH_AARCH64;
#elif defined(__powerpc64__) && defined(__LITTLE_ENDIAN__)
constexpr std::uint32_t architecture = AUDIT_ARCH_PPC64LE;
#else
constexpr std::uint32_t architecture = 0;
#endif

void allow(int ruleset, const char* path, std::uint64_t access) {
  const struct [[gnu::packed]] {
    std::uint64_t access;
    std::int32_t descriptor;
  } rule{access, open(path, O_PATH | O_CLOEXEC)};
  syscall(landlock_add_rule, ruleset, path_beneath, &rule, 0);
  close(rule.descriptor);
}

int file_rules(const std::filesystem::path& writable) {
  const long version = syscall(landlock_create_ruleset, nullptr, 0, ask_for_version);
  if (version < 1) return -1;
  const std::uint64_t changes = write_to_file | make_or_remove |
                                (version >= 2 ? move_between_folders : 0) |
                                (version >= 3 ? truncate_file : 0);
  const auto ruleset =
      static_cast<int>(syscall(landlock_create_ruleset, &changes, sizeof(changes), 0));
  if (ruleset < 0) return -1;
  allow(ruleset, writable.c_str(), changes);
  allow(ruleset, "/dev/null", write_to_file);
  return ruleset;
}

std::vector<sock_filter> single_process_filter() {
  if (architecture == 0 || prctl(PR_GET_SECCOMP) < 0) return {};
  std::vector<sock_filter> filter;
  const auto load = [&](std::uint32_t offset) {
    filter.push_back({BPF_LD | BPF_W | BPF_ABS, 0, 0, offset});
  };
  const auto answer = [&](std::uint32_t verdict) {
    filter.push_back({BPF_RET | BPF_K, 0, 0, verdict});
  };
  const auto on_call = [&](long call, std::uint32_t verdict) {
    filter.push_back({BPF_JMP | BPF_JEQ | BPF_K, 0, 1, static_cast<std::uint32_t>(call)});
    answer(verdict);
  };
  load(offsetof(seccomp_data, arch));
  filter.push_back({BPF_JMP | BPF_JEQ | BPF_K, 1, 0, architecture});
  answer(SECCOMP_RET_KILL_PROCESS);
  load(offsetof(seccomp_data, nr));
  // Landlock does not cover permissions, nor truncation in its first versions.
  for (const long call : {SYS_socket, SYS_fchmodat, SYS_truncate})
    on_call(call, SECCOMP_RET_ERRNO | EPERM);
#ifdef SYS_fork
  on_call(SYS_chmod, SECCOMP_RET_ERRNO | EPERM);
  on_call(SYS_fork, SECCOMP_RET_KILL_PROCESS);
  on_call(SYS_vfork, SECCOMP_RET_KILL_PROCESS);
#endif
  // A filter cannot read the flags of clone3. The C library then uses clone, for threads too.
  on_call(clone3_call, SECCOMP_RET_ERRNO | ENOSYS);
  filter.push_back({BPF_JMP | BPF_JEQ | BPF_K, 0, 3, SYS_clone});
  load(offsetof(seccomp_data, args));
  filter.push_back({BPF_JMP | BPF_JSET | BPF_K, 1, 0, CLONE_THREAD});
  answer(SECCOMP_RET_KILL_PROCESS);
  answer(SECCOMP_RET_ALLOW);
  return filter;
}

}  // namespace

Sandbox::Sandbox(const std::filesystem::path& writable, bool single_process)
    : ruleset_(file_rules(writable)) {
  if (single_process) filter_ = single_process_filter();
}

Sandbox::~Sandbox() {
  if (ruleset_ >= 0) close(ruleset_);
}

bool Sandbox::enter() const {
  if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0) return false;
  if (ruleset_ >= 0 && syscall(landlock_restrict_self, ruleset_, 0) != 0) return false;
  if (filter_.empty()) return true;
  const sock_fprog program{static_cast<unsigned short>(filter_.size()),
                           const_cast<sock_filter*>(filter_.data())};
  return prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program) == 0 || errno == EINVAL;
}

}  // namespace eigenbayes::detail

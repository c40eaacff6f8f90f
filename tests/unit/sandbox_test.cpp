#include "core/sandbox.hpp"

#include <unistd.h>

#include <csignal>

#include "core/subprocess.hpp"
#include "support.hpp"

namespace eigenbayes::detail {
namespace {

bool kernel_has_landlock() {
  constexpr long create_ruleset = 444;
  return syscall(create_ruleset, nullptr, 0, 1) > 0;
}

/// The shell's $1 and $2 are the two folders.
struct TwoFolders {
  int run(const std::string& script, bool single_process) const {
    const Sandbox sandbox(inside.path(), single_process);
    return run_program({"sh", "-c", script, "sh", inside.path(), outside.path()},
                       {.sandbox = &sandbox})
        .value()
        .status;
  }

  ScratchFolder inside;
  ScratchFolder outside;
};

TEST(Sandbox, FilesChangeInOneFolderOnly) {
  const TwoFolders folders;
  write_file(folders.outside.path() / "notes", "mine");
  EXPECT_EQ(folders.run(R"(read text < "$2/notes"; echo $text > "$1/copy")", true), 0);
  EXPECT_EQ(read_file(folders.inside.path() / "copy"), "mine\n");
  if (!kernel_has_landlock()) return;
  for (const char* script : {R"(echo > "$2/notes")", R"(echo >> "$2/notes")", R"(rm "$2/notes")",
                             R"(mkdir "$2/folder")", R"(echo > "$2/new")"}) {
    EXPECT_NE(folders.run(script, false), 0) << script;
  }
  EXPECT_EQ(read_file(folders.outside.path() / "notes"), "mine");
}

TEST(Sandbox, SingleProcessStartsNoOther) {
  const TwoFolders folders;
  EXPECT_EQ(folders.run(R"(touch "$1/ran"; true)", true), 128 + SIGSYS);
  EXPECT_FALSE(exists(folders.inside.path() / "ran"));
}

TEST(Subprocess, MissingProgramGivesNothing) { EXPECT_FALSE(run_program({"no such program"})); }

}  // namespace
}  // namespace eigenbayes::detail

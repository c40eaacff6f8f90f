#include "app/report.hpp"

#include <cstdlib>

#include "core/error.hpp"
#include "core/subprocess.hpp"
#include "io/draft.hpp"

namespace eigenbayes::detail {

void write_report(const std::filesystem::path& folder, Log& log) {
  const std::filesystem::path program =
      std::filesystem::read_symlink("/proc/self/exe").parent_path() / "../" PYTHON_PACKAGES
                                                                      "/eigenbayes/report";
  if (!exists(program))
    fail("{} is missing. Install eigenbayes with cmake --install, not by copying it.",
         program.string());
  finish_publishing(folder);
  const char* chosen = std::getenv("EIGENBAYES_PYTHON");
  const std::string python = chosen == nullptr ? REPORT_PYTHON : chosen;
  std::optional<ProgramResult> result = run_program({python, "-B", program, "--", folder});
  if (!result) {
    fail(
        "the report needs {}, which cannot be started. Install python3, python3-matplotlib and "
        "python3-h5py, "
        "or name a Python in EIGENBAYES_PYTHON.",
        python);
  }
  while (result->output.ends_with('\n')) result->output.pop_back();
  if (result->status == 2) throw InputError(result->output);
  if (result->status != 0) throw ComputeError(result->output);
  log.say(result->output);
}

}  // namespace eigenbayes::detail

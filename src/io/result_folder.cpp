#include "io/result_folder.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstring>

#include "core/error.hpp"
#include "core/files.hpp"

namespace eigenbayes::detail {
namespace {

namespace fs = std::filesystem;

/// Files of these names can only be a run's.
constexpr std::array run_files{"summary.json", "result.h5", "fields.hdf", "chains.nc", "study.csv"};
/// Users have files of these names too.
constexpr std::array shared_names{"case.toml", "probes.csv", "report.html"};

bool is_resolved_case(const fs::path& file) {
  return fs::exists(file) && read_file(file).starts_with(resolved_case_heading);
}

}  // namespace

void refuse_if_input(const fs::path& output, const std::vector<fs::path>& inputs) {
  for (const fs::path& input : inputs) {
    std::error_code missing;
    if (fs::equivalent(output, input, missing)) {
      refuse(
          "{} is an input of this case, and the results would replace it. Choose another folder "
          "with -o.",
          output.string());
    }
  }
}

ResultFolder::ResultFolder(fs::path folder, Existing existing, const std::vector<fs::path>& inputs,
                           Comm world)
    : path_(std::move(folder)), existing_(existing), world_(std::move(world)) {
  world_.on_root([&] {
    for (const char* name : shared_names) {
      if (name != std::string_view("case.toml") || !is_resolved_case(path_ / name)) {
        refuse_if_input(path_ / name, inputs);
      }
    }
    inspect();
  });
}

ResultFolder::~ResultFolder() {
  if (lock_ >= 0) close(lock_);
}

void ResultFolder::inspect() const {
  if (fs::exists(path_) && !fs::is_directory(path_)) {
    refuse("{} is a file, not a folder. Choose another folder with -o.", path_.string());
  }
  const auto present = [&](const char* name) { return fs::exists(path_ / name); };
  const bool saved_state = present("checkpoint") && !fs::is_empty(path_ / "checkpoint");
  const bool earlier_run = saved_state || std::any_of(run_files.begin(), run_files.end(), present);
  if (earlier_run && existing_ == Existing::refuse) {
    refuse(
        "{} already holds results. Choose another folder with -o, continue them with --resume, "
        "or replace them with --overwrite.",
        path_.string());
  }
  for (const char* name : shared_names) {
    const bool ours =
        name == std::string_view("case.toml") ? is_resolved_case(path_ / name) : earlier_run;
    if (present(name) && !ours) {
      refuse(
          "{} was not written by a run, and the results would replace it. Choose another folder "
          "with -o.",
          (path_ / name).string());
    }
  }
}

void ResultFolder::open(Log& log) {
  world_.on_root([&] {
    std::error_code error;
    fs::create_directories(path_, error);
    const fs::path log_file = path_ / "run.log";
    lock_ = ::open(log_file.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0666);
    if (lock_ < 0) {
      refuse("cannot write in {}: {}. Choose another folder with -o.", path_.string(),
             error ? error.message() : std::strerror(errno));
    }
    // The system drops the lock however the process ends, so it is never stale.
    if (flock(lock_, LOCK_EX | LOCK_NB) != 0) {
      if (errno == EWOULDBLOCK) {
        refuse("another run is using {}. Wait for it, or choose another folder with -o.",
               path_.string());
      }
      log.warn(fmt::format("The file system of {} has no locks. Start no second run in it.",
                           path_.string()));
    }
    inspect();  // Another run may have finished here since the first look.
    log.copy_to(log_file);
  });
}

void ResultFolder::remove_results_except(const std::vector<std::string>& written) const {
  world_.on_root([&] {
    const auto remove_stale = [&](const char* name) {
      if (std::find(written.begin(), written.end(), name) == written.end())
        fs::remove(path_ / name);
    };
    std::for_each(run_files.begin(), run_files.end(), remove_stale);
    std::for_each(shared_names.begin(), shared_names.end(), remove_stale);
  });
}

}  // namespace eigenbayes::detail

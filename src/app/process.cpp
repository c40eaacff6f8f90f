#include "app/process.hpp"

#include <unistd.h>

#include <array>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <map>
#include <random>
#include <thread>

#include "app/tuning.hpp"
#include "core/error.hpp"
#include "core/log.hpp"

namespace eigenbayes::detail {
namespace {

constexpr double seconds_to_wait_for_others = 10;

bool is_lone() {
  return std::ranges::none_of(std::array{"OMPI_COMM_WORLD_SIZE", "PMIX_RANK", "PMI_RANK"},
                              [](const char* sign) { return std::getenv(sign) != nullptr; });
}

/// A lone process needs neither a helper daemon nor a network, and starts 0.3 s sooner without.
void hasten_lone_start() {
  setenv("OMPI_MCA_ess_singleton_isolated", "1", 0);
  setenv("OMPI_MCA_pml", "ob1", 0);
  setenv("OMPI_MCA_btl", "self", 0);
}

/// By default a user's runs on one node share Open MPI's session folder, and each removes it if it
/// is empty, even while another is starting. Returns the folder that Open MPI will make instead.
std::filesystem::path choose_session_folder() {
  const char* base = std::getenv("OMPI_MCA_orte_tmpdir_base");
  std::error_code left_to_open_mpi;
  const std::filesystem::path parent =
      base == nullptr ? std::filesystem::temp_directory_path(left_to_open_mpi) : base;
  if (parent.empty()) return {};
  std::filesystem::path own =
      parent / fmt::format("eigenbayes-mpi-{}-{:08x}", getpid(), std::random_device()());
  setenv("OMPI_MCA_orte_top_session_dir", own.c_str(), 0);
  return own;
}

/// Puts back what the start of MPI changes. A child that found its variables would take itself for
/// a rank.
class Surroundings {
 public:
  Surroundings() : environment_(environment()) {
    for (int number = 1; number < std::ssize(actions_); ++number)
      sigaction(number, nullptr, &actions_[number]);
  }
  Surroundings(const Surroundings&) = delete;
  Surroundings& operator=(const Surroundings&) = delete;
  ~Surroundings() {
    for (const auto& [name, value] : environment()) {
      if (!environment_.contains(name)) unsetenv(name.c_str());
    }
    for (const auto& [name, value] : environment_) setenv(name.c_str(), value.c_str(), 1);
    for (int number = 1; number < std::ssize(actions_); ++number)
      sigaction(number, &actions_[number], nullptr);
  }

 private:
  static std::map<std::string, std::string> environment() {
    std::map<std::string, std::string> all;
    for (char** entry = environ; *entry != nullptr; ++entry) {
      const std::string_view text = *entry;
      const std::size_t equals = text.find('=');
      all.emplace(text.substr(0, equals), text.substr(equals + 1));
    }
    return all;
  }

  std::map<std::string, std::string> environment_;
  std::array<struct sigaction, 32> actions_{};
};

bool all_ranks_arrive(MPI_Comm comm, double patience = seconds_to_wait_for_others) {
  MPI_Request request = MPI_REQUEST_NULL;
  MPI_Ibarrier(comm, &request);
  int arrived = 0;
  for (const Stopwatch waited; arrived == 0 && waited.seconds() < patience;) {
    MPI_Test(&request, &arrived, MPI_STATUS_IGNORE);
    if (arrived == 0) std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
  return arrived != 0;
}

}  // namespace

void abort_unless_all_arrive(const Comm& comm, const char* message) {
  if (comm.size() == 1 || all_ranks_arrive(comm.get())) return;
  (void)std::fprintf(stderr, "error: %s\n", message);
  MPI_Abort(MPI_COMM_WORLD, 1);
}

Process::Process() {
  limit_blas_threads();
  int running = 0;
  MPI_Initialized(&running);
  owns_mpi_ = running == 0;
  if (owns_mpi_ && is_lone()) {
    hasten_lone_start();
    session_folder_ = choose_session_folder();
  }
  int provided = 0;
  if (owns_mpi_) MPI_Init_thread(nullptr, nullptr, MPI_THREAD_SERIALIZED, &provided);
  MPI_Comm_dup(MPI_COMM_WORLD, &farewell_);
}

bool Process::has_ended() {
  int ended = 0;
  MPI_Finalized(&ended);
  return ended != 0;
}

void Process::ensure_running() {
  if (has_ended()) fail("MPI has been finalised, and cannot be started again.");
  int running = 0;
  MPI_Initialized(&running);
  if (running != 0) return;
  const Surroundings kept;
  static const pid_t starter = getpid();
  on_exit(
      [](int status, void* process) {
        if (getpid() == starter) static_cast<Process*>(process)->end(status);
      },
      new Process);
}

// A rank that fails alone must not wait in MPI_Finalize for others that wait for it elsewhere. Its
// launcher then ends them.
void Process::end(int status) {
  constexpr double for_ever = std::numeric_limits<double>::infinity();
  if (!has_ended() &&
      !all_ranks_arrive(farewell_, status == 0 ? for_ever : seconds_to_wait_for_others))
    return;
  delete this;
}

Process::~Process() {
  if (!has_ended()) {
    MPI_Comm_free(&farewell_);
    if (owns_mpi_) MPI_Finalize();
  }
  remove_session_folder();
}

void Process::remove_session_folder() const {
  std::error_code ignored;
  std::filesystem::remove_all(session_folder_, ignored);
}

int Process::exit_status_of(const std::function<int()>& work) {
  // A closed pipe or a file-size limit then shows as a failed write, which is reported.
  (void)std::signal(SIGPIPE, SIG_IGN);
  (void)std::signal(SIGXFSZ, SIG_IGN);
  int status = 1;
  std::string message;
  try {
    return work();
  } catch (const InputError& error) {
    status = 2;
    message = fmt::format("error: {}", error.what());
  } catch (const Interrupted& stop) {
    status = 75;
    message = stop.what();
  } catch (const std::bad_alloc&) {
    message = "error: out of memory. Run on more nodes, or ask for less.";
  } catch (const std::exception& error) {
    message = fmt::format("error: {}", error.what());
  } catch (...) {
    message = "error: something was thrown that is no std::exception";
  }
  const bool shared = all_ranks_arrive(farewell_);
  if (shared) Comm(farewell_).broadcast(status);  // Users' functions may have thrown unlike errors.
  if (!shared || world().is_root()) (void)std::fprintf(stderr, "%s\n", message.c_str());
  // MPI_Finalize makes HDF5 close its files again, which crashes after a write has failed.
  if (status == 1) owns_mpi_ = false;
  if (status == 1 && shared) MPI_Barrier(farewell_);
  if (!shared || (status == 1 && world().size() > 1)) MPI_Abort(MPI_COMM_WORLD, status);
  return status;
}

}  // namespace eigenbayes::detail

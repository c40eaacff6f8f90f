#include "app/process.hpp"

#include <cblas.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <random>
#include <thread>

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

void limit_blas_threads() {
  if (std::getenv("OPENBLAS_NUM_THREADS") == nullptr) openblas_set_num_threads(1);
}

bool all_ranks_arrive(MPI_Comm comm) {
  MPI_Request request = MPI_REQUEST_NULL;
  MPI_Ibarrier(comm, &request);
  int arrived = 0;
  for (const Stopwatch waited; arrived == 0 && waited.seconds() < seconds_to_wait_for_others;) {
    MPI_Test(&request, &arrived, MPI_STATUS_IGNORE);
    if (arrived == 0) std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
  return arrived != 0;
}

}  // namespace

Process::Process() {
  limit_blas_threads();
  int running = 0;
  MPI_Initialized(&running);
  owns_mpi_ = running == 0;
  if (owns_mpi_ && is_lone()) {
    hasten_lone_start();
    session_folder_ = choose_session_folder();
  }
  if (owns_mpi_) MPI_Init(nullptr, nullptr);
  MPI_Comm_dup(MPI_COMM_WORLD, &farewell_);
}

void Process::ensure_running() {
  int running = 0;
  MPI_Initialized(&running);
  if (running == 0) {
    static const Process until_exit;
  }
  limit_blas_threads();
}

Process::~Process() {
  MPI_Comm_free(&farewell_);
  if (owns_mpi_) MPI_Finalize();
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

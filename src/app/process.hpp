#pragma once

#include <filesystem>
#include <functional>

#include "core/comm.hpp"

namespace eigenbayes::detail {

/// Starts MPI unless it is running, and ends it if it was started here. It also limits BLAS to one
/// thread, unless OPENBLAS_NUM_THREADS says otherwise.
class Process {
 public:
  Process();
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;
  ~Process();

  /// Starts MPI for the rest of the process, unless it is running. The environment and the signals'
  /// handlers stay as they were.
  static void ensure_running();
  static bool has_ended();
  static Comm world() { return Comm(MPI_COMM_WORLD); }

  /// A lone process has a scratch folder of its own for MPI, which only MPI-IO needs after the
  /// start. A program that does without removes it at once, so that a kill leaves nothing behind.
  void remove_session_folder() const;

  /// Runs a program's work and turns an exception into one message and an exit status: 2 for bad
  /// input, 75 for a stop on request, otherwise 1. If only some ranks throw, it aborts them all.
  int exit_status_of(const std::function<int()>& work);

 private:
  /// At exit, for the one that ensure_running() made. It deletes this object, or leaves MPI
  /// running.
  void end(int status);

  bool owns_mpi_ = false;
  std::filesystem::path session_folder_;
  MPI_Comm farewell_ = MPI_COMM_NULL;  ///< a copy of the world, where the ranks meet at the end
};

/// For a rank that has an error. It returns if all the others come with one too, and else prints
/// the message and aborts the job.
void abort_unless_all_arrive(const Comm& comm, const char* message);

}  // namespace eigenbayes::detail

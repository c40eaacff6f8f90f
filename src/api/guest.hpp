#pragma once

#include <mutex>

#include "core/comm.hpp"
#include "core/log.hpp"
#include "core/stop_signal.hpp"
#include "eigenbayes/eigenbayes.hpp"

namespace eigenbayes::detail {

/// One call of the library from another's program, which it leaves as it found it. Calls from
/// several threads take turns, since PETSc allows one at a time. MPI is started if need be.
class Guest {
 public:
  Guest();
  Guest(const Guest&) = delete;
  Guest& operator=(const Guest&) = delete;
  ~Guest();

  /// Runs `work`, during which the hooks are heard, and signals too if it has a folder to save in.
  static void listening(const Hooks& hooks, bool has_folder, const Comm& world, Log& log,
                        const std::function<void()>& work);
  /// Runs `work` with PETSc. If it throws on only some ranks, the job is aborted and does not hang.
  static void with_petsc(const std::vector<std::string>& options, const Comm& world,
                         const std::function<void()>& work);
  /// Frees something that holds objects of PETSc's: at once, or after another thread's call.
  static void release(std::shared_ptr<const void> held);

 private:
  std::unique_lock<std::recursive_mutex> turn_;
  int blas_threads_;
};

}  // namespace eigenbayes::detail

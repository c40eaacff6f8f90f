#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "core/comm.hpp"

namespace eigenbayes::detail {

/// Keeps PETSc and SLEPc running. MPI must have been started.
class PetscSession {
 public:
  /// `options` are PETSc's and SLEPc's own, as on a command line. No others are read.
  explicit PetscSession(const std::vector<std::string>& options = {});
  PetscSession(const PetscSession&) = delete;
  PetscSession& operator=(const PetscSession&) = delete;
  ~PetscSession();

 private:
  // PETSc keeps pointers to its arguments.
  std::vector<std::string> words_;
  std::vector<char*> arguments_;
};

/// Uses PETSc inside another's program, which may use it too. It is started if need be, as that
/// program would start it, and then stays. While this lives, the only options are the given ones.
class PetscVisit {
 public:
  /// Collective.
  PetscVisit(const std::vector<std::string>& options, const Comm& world);
  PetscVisit(const PetscVisit&) = delete;
  PetscVisit& operator=(const PetscVisit&) = delete;
  ~PetscVisit();

 private:
  struct Options;
  std::unique_ptr<Options> options_;
};

/// Destroys the objects that exceptions have left. Collective over the ranks that had those.
void destroy_abandoned();

/// Refuses a count of some things that this PETSc's indices cannot hold.
void require_indices(std::int64_t count, std::string_view things);

/// Makes a stage of -log_view the present one. An empty name stands for none.
void enter_petsc_stage(const std::string& name);

}  // namespace eigenbayes::detail

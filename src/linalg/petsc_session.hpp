#pragma once

#include <string>
#include <vector>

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

/// The largest index that this PETSc can hold.
double largest_index();

}  // namespace eigenbayes::detail

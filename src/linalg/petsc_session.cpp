#include "linalg/petsc_session.hpp"

#include <slepcsys.h>

#include <cstdlib>
#include <limits>

#include "core/error.hpp"
#include "linalg/petsc_compatibility.hpp"

namespace eigenbayes::detail {

void check(PetscErrorCode code, const char* function) {
  if (code == 0) return;
  const char* kind = nullptr;
  ErrorDetail detail = nullptr;
  (void)PetscErrorMessage(code, &kind, &detail);
  fail("PETSc failed in {}: {} {}", function, kind == nullptr ? "unknown error" : kind,
       detail == nullptr ? "" : detail);
}

PetscSession::PetscSession(const std::vector<std::string>& options)
    : words_{"eigenbayes", "-no_signal_handler", "-skip_petscrc"} {
  // Options that a user keeps for other programs must not change a case's answer.
  unsetenv("PETSC_OPTIONS");
  unsetenv("PETSC_OPTIONS_YAML");
  words_.insert(words_.end(), options.begin(), options.end());
  for (std::string& word : words_) arguments_.push_back(word.data());
  auto count = static_cast<int>(arguments_.size());
  arguments_.push_back(nullptr);
  char** values = arguments_.data();
  check(SlepcInitialize(&count, &values, nullptr, nullptr));
  check(PetscPushErrorHandler(PetscReturnErrorHandler, nullptr));
}

PetscSession::~PetscSession() {
  if (std::uncaught_exceptions() == 0) (void)SlepcFinalize();  // as in Handle
}

double largest_index() { return static_cast<double>(std::numeric_limits<PetscInt>::max()); }

}  // namespace eigenbayes::detail

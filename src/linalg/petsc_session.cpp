#include "linalg/petsc_session.hpp"

#include <fmt/ranges.h>
#include <slepcsys.h>

#include <cstdlib>
#include <limits>

#include "core/error.hpp"
#include "core/log.hpp"
#include "linalg/petsc_compatibility.hpp"

namespace eigenbayes::detail {
namespace {

bool is_in_stage = false;
std::vector<std::function<void()>> abandoned;

}  // namespace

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
  // All ranks must have the same stages, even those that never enter one.
  for (const char* name : Log::stage_names) {
    PetscLogStage stage = -1;
    check(PetscLogStageRegister(name, &stage));
  }
}

PetscSession::~PetscSession() {
  if (std::uncaught_exceptions() == 0) (void)SlepcFinalize();  // as in Handle
}

struct PetscVisit::Options {
  ~Options() { (void)PetscOptionsDestroy(&own); }

  PetscOptions own = nullptr;
};

PetscVisit::PetscVisit(const std::vector<std::string>& options, const Comm& world)
    : options_(std::make_unique<Options>()) {
  if (PetscFinalizeCalled == PETSC_TRUE) fail("PETSc has been finalised, so no case can be run.");
  if (SlepcInitializeCalled == PETSC_FALSE) {
    // Its start is collective over its world, and the other ranks may never come.
    if (PetscInitializeCalled == PETSC_FALSE && world.size() < Comm(MPI_COMM_WORLD).size())
      PETSC_COMM_WORLD = MPI_COMM_SELF;
    static std::array<std::string, 2> words{"eigenbayes", "-no_signal_handler"};
    static std::array<char*, 3> arguments{words[0].data(), words[1].data(), nullptr};
    int count = words.size();
    char** values = arguments.data();
    const bool is_first = PetscInitializeCalled == PETSC_FALSE;
    check(SlepcInitialize(&count, &values, nullptr, nullptr));
    // petsc4py sets no handler once PETSc runs, and the default one ends all ranks but the first.
    if (is_first) check(PetscPushErrorHandler(PetscReturnErrorHandler, nullptr));
  }
  check(PetscOptionsCreate(&options_->own));
  check(PetscOptionsInsertString(options_->own, fmt::to_string(fmt::join(options, " ")).c_str()));
  check(PetscOptionsPush(options_->own));
  check(PetscPushErrorHandler(PetscReturnErrorHandler, nullptr));
}

PetscVisit::~PetscVisit() {
  (void)PetscPopErrorHandler();
  (void)PetscOptionsPop();
}

void abandon(std::function<void()> destroy) { abandoned.push_back(std::move(destroy)); }

void destroy_abandoned() {
  for (const auto& destroy : std::exchange(abandoned, {})) destroy();
}

void require_indices(std::int64_t count, std::string_view things) {
  if (count <= std::numeric_limits<PetscInt>::max()) return;
  refuse(
      "{} number {}, which exceeds this PETSc's 32-bit indices. Build against one with 64-bit "
      "indices, as docs/install.md says, or use a coarser mesh.",
      things, count);
}

// Stages end in destructors, so errors are not thrown.
void enter_petsc_stage(const std::string& name) {
  PetscLogStage stage = -1;
  if (std::exchange(is_in_stage, false)) (void)PetscLogStagePop();
  (void)PetscLogStageGetId(name.c_str(), &stage);
  if (stage > 0) is_in_stage = PetscLogStagePush(stage) == 0;
}

}  // namespace eigenbayes::detail

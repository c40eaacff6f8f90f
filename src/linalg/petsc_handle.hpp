#pragma once

#include <petscsys.h>

#include <exception>
#include <functional>
#include <utility>

namespace eigenbayes::detail {

/// Turns a PETSc or SLEPc error code into a ComputeError.
void check(PetscErrorCode code, const char* function = __builtin_FUNCTION());

/// Puts off a destruction until destroy_abandoned().
void abandon(std::function<void()> destroy);

/// Sole owner of a PETSc or SLEPc object. Destruction is collective.
template <class T, PetscErrorCode (*Destroy)(T*)>
class Handle {
 public:
  Handle() = default;
  Handle(Handle&& other) noexcept : object_(std::exchange(other.object_, nullptr)) {}
  Handle& operator=(Handle&& other) noexcept {
    std::swap(object_, other.object_);
    return *this;
  }
  // An exception may be on this rank alone, and then a collective call would hang.
  ~Handle() {
    if (object_ == nullptr || PetscFinalizeCalled == PETSC_TRUE) return;
    if (std::uncaught_exceptions() > 0) {
      abandon([object = object_]() mutable { (void)Destroy(&object); });
      return;
    }
    (void)Destroy(&object_);
  }

  operator T() const { return object_; }  // NOLINT(google-explicit-constructor)
  /// Destroys the present object and gives the place where a creation call puts the next.
  T* out() {
    check(Destroy(&object_));
    return &object_;
  }

 private:
  T object_ = nullptr;
};

}  // namespace eigenbayes::detail

#pragma once

#include <fmt/core.h>

#include <utility>

#include "eigenbayes/errors.hpp"

namespace eigenbayes::detail {

/// An iterative solve did not converge. Every rank of its group throws it, so it may be caught.
class SolveFailure : public ComputeError {
 public:
  using ComputeError::ComputeError;
};

/// Throws an InputError with a formatted message.
template <class... Args>
[[noreturn]] void refuse(fmt::format_string<Args...> text, Args&&... args) {
  throw InputError(fmt::format(text, std::forward<Args>(args)...));
}

/// Throws a ComputeError with a formatted message.
template <class... Args>
[[noreturn]] void fail(fmt::format_string<Args...> text, Args&&... args) {
  throw ComputeError(fmt::format(text, std::forward<Args>(args)...));
}

}  // namespace eigenbayes::detail

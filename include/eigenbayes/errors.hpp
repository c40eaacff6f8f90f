#pragma once

#include <stdexcept>

namespace eigenbayes {

/// Something the user supplied cannot be used. The message names the place and the way out.
struct InputError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// The input was acceptable, but the computation or its output failed.
struct ComputeError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// The run stopped on request after saving its state, and can be resumed.
struct Interrupted : std::runtime_error {
  using std::runtime_error::runtime_error;
  int signal = 0;  ///< that this rank had, if any
};

}  // namespace eigenbayes

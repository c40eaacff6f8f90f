#pragma once

#include <deque>

#include "problem/forward_model.hpp"

namespace eigenbayes::detail {

enum class Subject { unknown, latent, state };

struct FunctionalOptions {
  std::string name;
  Field weight;
  Subject subject = Subject::unknown;
};

/// Named numbers whose posteriors are wanted. Those that share work are entries of one quantity.
struct Functionals {
  struct Entry {
    std::string name;
    int quantity;
    int entry;
    std::optional<double> truth;
  };
  std::vector<Entry> entries;  ///< in the user's order
  std::deque<Quantity> quantities;
};

/// The integrals of weights times the model's first unknown, its latent field, or the state at
/// `time`. They refer to the model. Collective over the whole grid.
Functionals make_functionals(std::span<const FunctionalOptions> options, const ForwardModel& model,
                             double time, const std::optional<Coefficient>& truth);

}  // namespace eigenbayes::detail

#pragma once

#include "inference/number_cloud.hpp"

namespace eigenbayes::detail {

/// Something that the data leave open about the numbers.
struct NumberAmbiguity {
  enum class Kind : std::uint8_t {
    modes,        ///< separate sets of values fit
    combination,  ///< only a combination of the numbers is fixed
    one_sided,    ///< a number is bounded from one side only
    uninformed    ///< a number keeps its prior
  };
  Kind kind;
  std::vector<std::string> names;
  std::string sentence;
};

namespace integrator {

/// For a posterior given as one cloud about each mode, the heaviest first.
std::vector<NumberAmbiguity> find_ambiguities(const Space& space, std::span<const Cloud> clouds);

}  // namespace integrator
}  // namespace eigenbayes::detail

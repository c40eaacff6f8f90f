#pragma once

#include <cmath>
#include <optional>

#include "fem/field.hpp"

namespace eigenbayes::detail {

enum class Subject { field, latent, state, history, number };
enum class Taken { integral, max, min };

/// One number that a case asks for.
struct FunctionalOptions {
  std::string name;
  Field weight;  ///< for a history an expression in t
  Subject subject = Subject::field;
  /// The subject's position among the unknowns. Numbers count among themselves, constants first.
  int position = 0;
  std::string of;  ///< the subject's name
  Taken take = Taken::integral;
  bool is_average = false;
  std::optional<double> time;  ///< at which a state or a history is taken
  std::optional<double> limit;
  bool asks_below = false;      ///< whether the probability is that of staying under the limit
  bool in_value_units = false;  ///< whether it is a value of what the sensors read

  bool is_extreme() const { return take != Taken::integral; }
  bool is_on_body() const { return subject != Subject::history && subject != Subject::number; }
  bool is_of_field(int unknown) const {
    return is_on_body() && subject != Subject::state && position == unknown;
  }
  /// The limit, moved by rounding's worth towards the side that is asked for. A fixed boundary
  /// value that equals the limit is then neither above nor below it.
  double strict_limit() const {
    const double margin = 1e-12 * std::abs(limit.value()) + 1e-300;
    return *limit + (asks_below ? -margin : margin);
  }
  double sign() const { return take == Taken::min ? -1 : 1; }
};

}  // namespace eigenbayes::detail

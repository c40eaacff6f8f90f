#pragma once

#include "physics/conduction.hpp"

namespace eigenbayes::detail {

/// Linear elements on one unbroken interval are resistors in series, whose system two running sums
/// solve. Returns null for any other space. `transfer` holds the Robin terms of the matrix.
std::unique_ptr<Conduction> make_rod_conduction(const Space& space, const SystemFamily& family,
                                                std::span<const double> transfer,
                                                std::span<const int> site_class);

}  // namespace eigenbayes::detail

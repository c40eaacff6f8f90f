#pragma once

#include "fem/peak_search.hpp"
#include "problem/functional_options.hpp"

// What a functional's weight comes to, on a mesh or on a history's knots. An answer and the truth
// that it is tested against both take it from here. A history is taken from its first knot to
// `end`.
namespace eigenbayes::detail {

/// On the body, and divided by its integral for an average. Collective.
Coefficient body_weight(const FunctionalOptions& functional, const Space& space);

/// Their products with a history's values give the functional.
Vector knot_weights(const FunctionalOptions& functional, const Vector& knots, double end);

/// Refuses an extreme whose search, over this many values, finds no place. Collective.
void require_places(const PeakSearch& search, int values, const FunctionalOptions& functional);

/// The search for a history's extreme, whose place is a time. It does not communicate.
PeakSearch search_knots(const FunctionalOptions& functional, const Vector& knots, double end);

}  // namespace eigenbayes::detail

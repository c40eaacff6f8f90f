#pragma once

#include "evolution/pencil.hpp"
#include "physics/field_map.hpp"
#include "physics/sampling.hpp"

namespace eigenbayes::detail {

// Solutions from which to tell where a mesh is too coarse, as FieldMap::States holds them. The
// pencil must be prepared for the rule. All calls are collective over the space group.

/// A few backward Euler steps with each factorisation, for a block of `columns` loads. The layers
/// that need a fine mesh are those of each pole's time scale, so these show them all.
void sketch_by_poles(Pencil& pencil, const RationalRule& rule, const Sampling& sampling,
                     const Loads& loads, int columns, FieldMap::States& states);

/// Random sums of the true states over time, with the adjoint states of an experiment's forms. A
/// flow carries detail far, which Euler's steps would smear, and an error matters only upstream of
/// a sensor. At a point source the state's error never ends, and only the adjoint's does.
void sketch_with_adjoints(Pencil& pencil, const RationalRule& rule, const Sampling& sampling,
                          int experiment, const Loads& loads, int columns,
                          FieldMap::States& states);

/// How many times longer than its start the longest of a rough state's terms is, in the norm of M.
double growth_of_terms(Pencil& pencil, const RationalRule& rule);

}  // namespace eigenbayes::detail

#pragma once

#include "config/section.hpp"
#include "config/unknown_section.hpp"
#include "problem/case.hpp"

// Each function reads one table of the case from the top-level one.
namespace eigenbayes::detail {

MeshOptions read_mesh(Section& root);
/// Sets the model, and the unknowns that are no fields.
void read_model(Section& root, const DeclaredUnknowns& declared, Case& setup);
/// Replaces the model's equation, and its physics with it.
void set_equation(EquationOptions equation, Case& setup);
/// From a field's own table. `fixed` is where a series vanishes by default.
PriorOptions read_prior(Section& prior, const UnknownRole& role, FixedNodes fixed);
/// Sets the method, the sampler and the time between checkpoints.
void read_inference(Section& root, Case& setup);

// These read one key.

/// A number or an expression in t; 0 by default.
Field read_function_of_time(Section& section, std::string_view key);
/// A list of times, or { from, to, step }. They are sorted, and empty if the key is absent.
Vector read_times(Section& section, std::string_view key);

}  // namespace eigenbayes::detail

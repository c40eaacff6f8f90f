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
/// Sets the output with its [units], and the inference's level and number of draws.
void read_output(Section& root, Command command, Case& setup);
ParallelOptions read_parallel(Section& root, const ModelOptions& model);

}  // namespace eigenbayes::detail

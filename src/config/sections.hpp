#pragma once

#include "config/section.hpp"
#include "problem/case.hpp"

// Each function reads one table of the case from the top-level one.
namespace eigenbayes::detail {

MeshOptions read_mesh(Section& root);
ModelOptions read_model(Section& root);
PriorOptions read_prior(Section& root, const PhysicsTraits& model);
/// Sets the method, the sampler and the time between checkpoints.
void read_inference(Section& root, bool is_linear, Case& setup);

}  // namespace eigenbayes::detail

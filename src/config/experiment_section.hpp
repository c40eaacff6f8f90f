#pragma once

#include "config/section.hpp"
#include "physics/equation.hpp"

namespace eigenbayes::detail {

/// A table's boundary, part by part over `base`. A base without an origin is the default, which
/// holds only where nothing is said.
BoundaryOptions read_boundary(Section& section, BoundaryOptions base);

/// The source, the point sources and the boundary that [model] or an [[experiment]] gives, over
/// those of `base`.
Experiment read_experiment(Section& section, Experiment base);

/// The [[experiment]] tables of a case.
std::vector<Section> experiment_sections(Section& root);

/// Gives all experiments the same list of parts, so that their matrices can be compared.
void align_boundaries(std::span<Experiment> experiments);

}  // namespace eigenbayes::detail

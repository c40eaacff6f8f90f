#pragma once

#include "fem/patch.hpp"
#include "fem/space.hpp"

// Adaptive quadrature for users' fields, which may jump or peak inside a cell, however narrowly.
// Enclosures show where that may happen. A cell is split along plane fronts, crossed by cut lines
// where its features lie side by side, and otherwise bisected. Decisions involve one patch and sums
// over the whole domain, so they do not depend on the partition.
namespace eigenbayes::detail {

/// A cell, or one of its facets.
struct CellOrFacet {
  int cell = 0;
  int facet = Patch::whole_cell;
};

using SampleVisit = std::function<void(const FieldSamples&)>;

/// What the samples are for.
enum class Integrand {
  load,     ///< the field times a function of the space; points where it vanishes are left out
  product,  ///< anything up to the field times two such functions
};

/// Calls `visit` with rules that together cover the places, one place after the other. The places
/// are all cells or all facets. Refuses a feature that would take too much work. Collective.
void sample_field(const Space& space, const Coefficient& field, std::span<const CellOrFacet> places,
                  Integrand integrand, const SampleVisit& visit);
/// The same over this rank's cells.
void sample_field(const Space& space, const Coefficient& field, const SampleVisit& visit,
                  Integrand integrand = Integrand::load);

/// This rank's cells in which the field's bounds show a front or a narrow peak. Collective.
std::vector<CellOrFacet> cells_with_features(const DistributedMesh& mesh, const Coefficient& field);

}  // namespace eigenbayes::detail

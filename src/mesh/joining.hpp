#pragma once

#include "mesh/drawing_mesher.hpp"

// Ways to make the separate parts of a drawing share their common sides.
namespace eigenbayes::detail {

/// Cuts the parts of `separate`, and the sides that are in groups, by each other
/// (BooleanFragments). Each piece keeps the groups of what it was cut from, and where one part lies
/// wholly inside another, of the inner one. Parts of different groups that overlap otherwise are
/// refused. Gaps up to `gap` are closed. It gives a GmshError unless the drawing is one for
/// OpenCASCADE.
DrawingMesher::Treatment join_by_fragments(GmshProgram& gmsh, const RawMesh& separate, double gap);

/// Merges the points, curves and surfaces that Gmsh's built-in kernel has twice (Coherence).
DrawingMesher::Treatment join_duplicates();

}  // namespace eigenbayes::detail

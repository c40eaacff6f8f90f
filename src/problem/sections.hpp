#pragma once

#include "fem/locator.hpp"
#include "problem/output_options.hpp"

namespace eigenbayes::detail {

constexpr int points_per_section = 201;

/// The points along each section, one section after the other. Without any, the sections are the
/// domain's principal axes. Collective.
std::vector<Point> section_points(std::span<const SectionOptions> sections,
                                  const DistributedMesh& mesh, const Locator& locator);

}  // namespace eigenbayes::detail

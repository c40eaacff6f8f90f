#include "problem/sections.hpp"

#include "core/error.hpp"
#include "mesh/principal_axes.hpp"

namespace eigenbayes::detail {
namespace {

using Segment = std::pair<Point, Point>;

/// Each principal axis from where it first enters the domain to where it last leaves.
std::vector<Segment> default_sections(const DistributedMesh& mesh, const Locator& locator) {
  constexpr int steps = 1000;  // five to each point of a section
  constexpr double rounding = 1e-9;
  const auto [centre, axes] = principal_axes(mesh);
  std::vector<Segment> sections;
  for (int k = 0; k < mesh.dim(); ++k) {
    const auto [lowest, highest] = extent_along(mesh, centre, axes.columns[k]);
    const Segment span{centre + lowest * axes.columns[k], centre + highest * axes.columns[k]};
    std::vector<Point> trial;
    for (int i = 0; i <= steps; ++i)
      trial.push_back(span.first + (double(i) / steps) * (span.second - span.first));
    const std::vector<int> outside =
        locator.locate(trial, {.distance = rounding * mesh.bounds().diameter()}).outside;
    int first = 0;
    int last = steps;
    while (first < last && std::binary_search(outside.begin(), outside.end(), first)) ++first;
    while (last > first && std::binary_search(outside.begin(), outside.end(), last)) --last;
    sections.push_back(first < last ? Segment{trial[first], trial[last]} : span);
  }
  return sections;
}

}  // namespace

std::vector<Point> section_points(std::span<const SectionOptions> sections,
                                  const DistributedMesh& mesh, const Locator& locator) {
  std::vector<Segment> segments;
  for (const SectionOptions& section : sections)
    segments.emplace_back(to_point(section.from), to_point(section.to));
  if (segments.empty()) segments = default_sections(mesh, locator);
  std::vector<Point> points;
  for (const auto& [from, to] : segments) {
    for (int i = 0; i < points_per_section; ++i)
      points.push_back(from + (i / (points_per_section - 1.0)) * (to - from));
  }
  return points;
}

}  // namespace eigenbayes::detail

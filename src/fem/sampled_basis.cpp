#include "fem/sampled_basis.hpp"

#include "linalg/dense.hpp"

namespace eigenbayes::detail {

const Matrix& SampledBasis::at(const FieldSamples& samples) {
  Matrix& basis = samples.is_undivided ? undivided_[samples.facet + 1] : last_;
  if (samples.is_undivided && basis.rows() > 0) return basis;
  std::vector<Point> points;
  points.reserve(samples.sites.size());
  for (const Site& site : samples.sites) points.push_back(site.xi);
  basis = space_.element().values_at(points);
  if (samples.facet == Patch::whole_cell) return basis;
  // Rounding must not give a share to the nodes off the facet.
  Vector on_facet(basis.cols());
  for (const int node : space_.facet_nodes(samples.facet)) on_facet[node] = 1;
  scale_columns(basis, on_facet);
  return basis;
}

}  // namespace eigenbayes::detail

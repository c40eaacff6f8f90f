#include "physics/field_loads.hpp"

#include "linalg/dense.hpp"

namespace eigenbayes::detail {

FieldLoads::FieldLoads(const FieldRule& rule, Matrix Loads::*member, const Coefficient& density,
                       Vector mass)
    : member_(member), sites_(static_cast<int>(rule.sites().size())), entries_(std::move(mass)) {
  integrals_.emplace(rule, density, entries_);
}

FieldLoads::FieldLoads(const Space& space, Vector factors)
    : member_(&Loads::lift),
      sites_(space.layout().owned()),
      entries_(std::move(factors)),
      layout_(&space.layout()) {}

Loads FieldLoads::of(ConstView values) const {
  Loads loads;
  Matrix& block = loads.*member_;
  if (integrals_) {
    block = integrals_->of(values.row_range(0, sites_));
    return loads;
  }
  block = Matrix(layout_->local(), values.cols);
  copy(values.row_range(0, sites_), block);
  scale_rows(block, entries_);
  layout_->update_ghosts(block);
  return loads;
}

void FieldLoads::add_transposed(const Loads& adjoint, View gradients) const {
  Matrix part = integrals_ ? integrals_->transposed(adjoint.*member_) : adjoint.*member_;
  if (!integrals_) scale_rows(part, entries_);
  for (int s = 0; s < sites_; ++s) add_scaled(1, part.row(s), gradients.row(s));
}

}  // namespace eigenbayes::detail

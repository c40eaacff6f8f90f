#include "problem/field_variance.hpp"

#include <cmath>
#include <numeric>

#include "fem/assembly.hpp"
#include "priors/series.hpp"
#include "priors/tail_variance.hpp"

namespace eigenbayes::detail {
namespace {

constexpr int width = 2 * lanes;
constexpr int sites_at_once = 1024;

SiteList::Remainder remainder_for(bool for_a_map, bool knows_average) {
  if (for_a_map) return SiteList::Remainder::for_a_map;
  return knows_average ? SiteList::Remainder::ignored : SiteList::Remainder::estimated;
}

/// Sensors leave little but a series' tail, which is therefore needed better than the prior's sd
/// has it.
double average_variance(const Unknown& unknown) {
  const Series* series = unknown.prior->series();
  if (series == nullptr || !series->tail_variance)
    return std::pow(unknown.prior->properties().sd, 2);
  const Vector& sds = series->weights.values;
  return (dot(sds, sds) +
          sds.back() * sds.back() * series->tail_variance->integral(unknown.space, true)) /
         unknown.space.mesh().measure();
}

}  // namespace

FieldVariance::FieldVariance(const Unknown& unknown, bool for_a_map)
    : unknown_(unknown),
      rule_(unknown.space, unknown.is_continuous),
      knows_average_(unknown.link == Link::identity && unknown.spectrum) {
  const Quantity field = on_body(unknown, Use::few, remainder_for(for_a_map, knows_average_)).field;
  latent_ = field.affine;
  slopes_.assign(latent_->size(), 1.0);
  if (knows_average_ && !for_a_map) return;

  const Prior& prior = *unknown.prior;
  if (prior.series() == nullptr && prior.properties().is_continuous) {  // It is stationary.
    variances_.assign(slopes_.size(), std::pow(prior.properties().sd, 2));
  } else {
    variances_ = row_squares(changes(Directions::all(latent_->dimension())));
    if (field.remainder) add_scaled(1, field.remainder->variances, variances_);
  }
  for (std::size_t s = 0; s < slopes_.size(); ++s) {
    const double sd = std::sqrt(variances_[s]);
    if (unknown.link == Link::identity || sd == 0) continue;
    slopes_[s] = linked_moments(unknown.link, latent_->offset()[s], sd).second / sd;
    variances_[s] *= slopes_[s] * slopes_[s];
  }
}

Matrix FieldVariance::changes(const Directions& directions) const {
  const int count = directions.are_all() ? latent_->dimension() : directions.size();
  Matrix all(latent_->size(), count);
  Matrix values(latent_->size(), width);
  for (int first = 0; first < count; first += width) {
    latent_->apply(directions.block(first, width).view().row_range(0, latent_->dimension()),
                   values);
    copy(values.view().col_range(0, std::min(width, count - first)),
         all.view().col_range(first, std::min(width, count - first)));
  }
  scale_rows(all, slopes_);
  return all;
}

Matrix FieldVariance::mean_products(const Matrix& changes) const {
  const Space& space = unknown_.space;
  const auto sites = static_cast<int>(rule_.sites().size());
  const ConstView on_rule = changes.view().row_range(changes.rows() - sites, sites);
  const Coefficient one = Coefficient::constant(1);
  const Vector weights =
      rule_.is_nodal() ? assemble(space, Form::mass, one) : rule_.weights_for(one);
  Matrix products(changes.cols(), changes.cols());
  for (int first = 0; first < changes.cols(); first += 4 * width) {
    const int count = std::min(4 * width, changes.cols() - first);
    Matrix block(sites, padded_width(count));
    copy(on_rule.col_range(first, count), block);
    if (rule_.is_nodal()) {
      block = FieldRule::Loads(rule_, one, weights).of(block);
    } else {
      scale_rows(block, weights);
    }
    multiply(on_rule, Op::transposed, block.view().row_range(0, sites).col_range(0, count),
             Op::plain, products.view().col_range(first, count), 1 / space.mesh().measure());
  }
  space.comm().sum_in_place(products.values());
  return products;
}

DesignPosterior FieldVariance::prior(const Directions& directions, int numbers) {
  if (on_all_) return *on_all_;
  const Matrix along = changes(directions);
  SymmetricEigen eigen = symmetric_eigen(mean_products(along));
  double rest = 0;
  if (knows_average_) {
    rest =
        average_variance(unknown_) - std::accumulate(eigen.values.begin(), eigen.values.end(), 0.0);
  } else {
    const Vector left = combine(variances_, -1, row_squares(along));
    const Vector weights = rule_.weights_for(Coefficient::constant(1));
    rest = unknown_.space.comm().sum(dot(weights, std::span(left).last(weights.size()))) /
           unknown_.space.mesh().measure();
  }
  for (double& value : eigen.values) value = std::sqrt(std::max(value, 0.0));
  scale_rows(eigen.vectors, eigen.values);
  Matrix goal(along.cols(), directions.size() + numbers);
  copy(eigen.vectors, goal);
  DesignPosterior result(goal, std::max(rest, 0.0));
  if (directions.are_all()) on_all_ = result;
  return result;
}

Vector FieldVariance::at_sites(const Directions& directions,
                               const DesignPosterior& posterior) const {
  const Matrix along = changes(directions);
  Vector variances = combine(variances_, -1, row_squares(along));
  for (double& unseen : variances) unseen = std::max(unseen, 0.0);
  for (int first = 0; first < along.rows(); first += sites_at_once) {
    const int count = std::min(sites_at_once, along.rows() - first);
    const Matrix left = product(along.view().row_range(first, count),
                                posterior.root().view().row_range(0, along.cols()));
    add_scaled(1, row_squares(left), std::span(variances).subspan(first, count));
  }
  return variances;
}

}  // namespace eigenbayes::detail

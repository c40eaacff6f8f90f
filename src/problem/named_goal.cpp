#include "problem/named_goal.hpp"

#include <bit>
#include <cmath>

#include "linalg/dense.hpp"

namespace eigenbayes::detail {
namespace {

constexpr double unknown_step = 1e-4;
/// Random directions that measure the goal's variance outside the given ones. Over the draws they
/// give its root to 3%.
constexpr int probes = 64;

}  // namespace

NamedGoal::NamedGoal(const Functionals& all, const std::string& name,
                     const Coordinates& coordinates)
    : coordinates_(coordinates) {
  const Functionals::Entry& found =
      *std::ranges::find(all.entries, name, &Functionals::Entry::name);
  quantity_ = &all.quantities[found.quantity];
  entry_ = found.entry;
  link_ = quantity_->link.value_or(Link::identity);
}

double NamedGoal::at(std::span<const double> z) const {
  Vector values(quantity_->entries.size());
  quantity_->evaluate_latent(z, values);
  return apply_link(link_, values[entry_]);
}

std::optional<Vector> NamedGoal::gradient(std::span<const double> z) const {
  if (quantity_->number) return Vector(coordinates_.of_unknowns());
  const std::shared_ptr<const AffineMap> affine =
      quantity_->given ? quantity_->given(coordinates_.values(z)).affine : quantity_->affine;
  if (!affine) return std::nullopt;
  Vector weights(affine->size());
  weights[entry_] = 1;
  if (link_ != Link::identity) {
    const Vector value{apply_link(link_, (*affine)(z)[entry_])};
    link_slopes(link_, value, std::span(weights).subspan(entry_, 1));
  }
  Vector result(affine->dimension());
  affine->apply_transposed(as_column(weights), as_writable_column(result));
  result.resize(coordinates_.of_unknowns());
  return result;
}

Vector NamedGoal::slopes(std::span<const double> z, const Matrix& block, int count) const {
  const double here = at(z);
  Vector all;
  for (int k = 0; k < count; ++k) {
    Vector moved(z.begin(), z.end());
    add_scaled(unknown_step, block.column(k), std::span(moved).first(block.rows()));
    all.push_back((at(moved) - here) / unknown_step);
  }
  return all;
}

std::optional<DesignPosterior> NamedGoal::prior(std::span<const double> z,
                                                const std::optional<Vector>& gradient,
                                                const Directions& directions) const {
  Vector goal = gradient ? directions.along(*gradient)
                         : slopes(z, directions.block(0, directions.size()), directions.size());
  double rest = 0;
  if (!directions.are_all()) {
    Matrix outside(directions.dimension(), gradient ? 1 : probes);
    if (gradient) {
      outside.set_column(0, *gradient);
    } else {  // Each z has probes of its own.
      Random(std::bit_cast<std::uint64_t>(z[0]), Purpose::range_finder)
          .fill_normal(outside.values());
    }
    directions.remove_from(outside);
    const Vector unseen = gradient ? outside.column(0) : slopes(z, outside, probes);
    rest = dot(unseen, unseen) / outside.cols();
  }
  for (int k = coordinates_.of_unknowns(); k < coordinates_.dimension(); ++k) {
    Vector moved(z.begin(), z.end());
    moved[k] = z[k] + number_step;
    const double above = at(moved);
    moved[k] = z[k] - number_step;
    goal.push_back((above - at(moved)) / (2 * number_step));
  }
  if (!std::isfinite(rest + dot(goal, goal))) return std::nullopt;
  return DesignPosterior(Matrix(as_row(goal)), rest);
}

}  // namespace eigenbayes::detail

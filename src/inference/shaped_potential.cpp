#include "inference/shaped_potential.hpp"

#include <cmath>

namespace eigenbayes::detail {
namespace {

/// Directions that the data hardly inform may as well follow the shape, and each costs time.
constexpr double least_curvature = 0.05;
constexpr int most_directions = 500;
/// A unit of u is this many of the fit's standard deviations, so that draws of the standard normal
/// prior are dispersed starts.
constexpr double sds_in_a_unit = 3;
/// The Jacobian is tabulated in steps of this many of those, or of the prior's if that is less.
/// Its logarithm is then good to about 0.01.
constexpr double step_in_sds = 1.5;
constexpr double step_in_prior_sds = 0.3;
constexpr int table_reach = 30;
/// The coordinates must be regular this many standard deviations to each side. Otherwise all the
/// shares are lowered, by this factor at a time.
constexpr double regular_sds = 6;
constexpr double lowering = 0.8;
constexpr int most_lowerings = 30;
/// Of one-sided differences by a number's coordinate, which take no solve.
constexpr double number_step = 1e-6;

/// By elimination with pivoting. It is not a number if the determinant is negative.
double log_determinant_of(Matrix a) {
  double sum = 0;
  double sign = 1;
  for (int k = 0; k < a.rows(); ++k) {
    int pivot = k;
    for (int i = k + 1; i < a.rows(); ++i)
      pivot = std::abs(a(i, k)) > std::abs(a(pivot, k)) ? i : pivot;
    if (pivot != k) std::ranges::swap_ranges(a.row(k), a.row(pivot));
    if ((pivot != k) != (a(k, k) < 0)) sign = -sign;
    sum += std::log(std::abs(a(k, k)));
    for (int i = k + 1; i < a.rows(); ++i)
      add_scaled(-a(i, k) / a(k, k), a.row(k).subspan(k), a.row(i).subspan(k));
  }
  return sum + std::log(sign);
}

}  // namespace

ShapedPotential::ShapedPotential(const NumberedProblem& problem, const Vector& data,
                                 const ShapeFit& fit, const Laplace& laplace)
    : problem_(problem),
      plain_(problem),
      inputs_(problem.map->inputs()),
      of_priors_{problem.model_numbers, problem.model_numbers + problem.prior_numbers},
      fitted_(fit.numbers().z),
      spread_(
          gram(fit.numbers().root.view().col_range(problem.model_numbers, problem.prior_numbers))) {
  plain_.set_data(data);
  for (const double curvature : laplace.curvatures) {
    if (curvature > least_curvature && std::ssize(shares_) < most_directions)
      shares_.push_back(curvature / (1 + curvature));
  }
  directions_ = Matrix(laplace.directions.view().row_range(0, static_cast<int>(shares_.size())));
  images_ = fit.reshaping().of_rows(directions_, Op::plain);
  duals_ = fit.reshaping().of_rows(directions_, Op::transposed, Reshaping::Power::minus_one);
  centre_ = product(directions_, laplace.mode.z);

  Vector steps;
  for (int k = 0; k < spread_.rows(); ++k)
    steps.push_back(std::min(step_in_sds * std::sqrt(spread_(k, k)), step_in_prior_sds));
  if (!cholesky(spread_)) spread_ = Matrix::identity(spread_.rows());
  for (int i = 0; i < spread_.rows(); ++i) {
    for (int j = 0; j < spread_.cols(); ++j) spread_(i, j) *= j <= i ? sds_in_a_unit : 0;
  }
  for (int k = 0; k < most_lowerings && problem.sensors.comm.any(!is_regular()); ++k) {
    for (double& share : shares_) share *= lowering;
  }
  log_determinants_.emplace(
      [this](std::span<const double> numbers) { return Vector{log_determinant(numbers)}; },
      Vector(fitted_.begin() + of_priors_.begin, fitted_.begin() + of_priors_.end), steps,
      table_reach);
  // A product with T counts several times over, since T is made anew for each shape.
  constexpr double cost_of_a_shape = 20;
  cost_ = plain_.cost() + (1 + problem.prior_numbers) * (cost_of_a_shape * fit.reshaping().cost() +
                                                         3.0 * directions_.rows() * inputs_);
}

// The Jacobian of z = T^-1 x by w is I + T^-1 F U' C (U - U F^-1 T), of low rank.
double ShapedPotential::log_determinant(std::span<const double> of_priors) const {
  Vector numbers = fitted_;
  std::ranges::copy(of_priors, numbers.begin() + of_priors_.begin);
  const Matrix solved = problem_.reshaping(problem_.values(numbers))
                            ->of_rows(images_, Op::plain, Reshaping::Power::minus_one);
  Matrix jacobian = product(directions_, solved, Op::plain, Op::transposed);
  scale_rows(jacobian, shares_);
  for (int k = 0; k < jacobian.rows(); ++k) jacobian(k, k) += 1 - shares_[k];
  return log_determinant_of(std::move(jacobian));
}

bool ShapedPotential::is_regular() const {
  const auto centre = std::span(fitted_).subspan(of_priors_.begin, of_priors_.size());
  for (int k = 0; k < spread_.cols(); ++k) {
    for (const double side : {-regular_sds, regular_sds}) {
      if (!std::isfinite(log_determinant(combine(centre, side / sds_in_a_unit, spread_.column(k)))))
        return false;
    }
  }
  return true;
}

ShapedPotential::State ShapedPotential::state_at(std::span<const double> v) const {
  Vector numbers(v.begin() + inputs_, v.end());
  const std::span<double> of_priors =
      std::span(numbers).subspan(of_priors_.begin, of_priors_.size());
  std::ranges::copy(combine(product(spread_, of_priors), 1,
                            std::span(fitted_).subspan(of_priors_.begin, of_priors_.size())),
                    of_priors.begin());
  const Vector values = problem_.values(numbers);
  State state{{v.begin(), v.end()}, {}, problem_.reshaping(values), {}};
  const std::optional<int>& sigma = problem_.sigma;
  const double ratio =
      sigma ? values[*sigma] / problem_.numbers[*sigma].prior.value(fitted_[*sigma]) : 1;
  for (const double share : shares_) state.stretches.push_back(std::pow(ratio, share));
  state.plain = field(state, v.first(inputs_), true);
  state.plain.insert(state.plain.end(), numbers.begin(), numbers.end());
  return state;
}

Vector ShapedPotential::field(const State& state, std::span<const double> w, bool is_affine) const {
  Vector x(w.begin(), w.end());
  Vector along = product(directions_, w);
  if (problem_.sigma) {
    Vector moves = combine(along, is_affine ? -1 : 0, centre_);
    for (std::size_t k = 0; k < moves.size(); ++k) moves[k] *= state.stretches[k] - 1;
    multiply(directions_, Op::transposed, moves, x, 1, 1);
    add_scaled(1, moves, along);
  }
  state.reshaping->apply(as_writable_column(x), Op::plain);
  multiply(duals_, Op::plain, x, along, -1, 1);
  scale_rows(as_writable_column(along), shares_);
  multiply(images_, Op::transposed, along, x, 1, 1);
  return x;
}

void ShapedPotential::pull_back(const State& state, std::span<double> gradient) const {
  Vector along = product(images_, gradient);
  scale_rows(as_writable_column(along), shares_);
  multiply(duals_, Op::transposed, along, gradient, -1, 1);
  state.reshaping->apply(as_writable_column(gradient), Op::transposed);
  if (problem_.sigma) {
    const Vector others = product(directions_, gradient);
    for (std::size_t k = 0; k < along.size(); ++k)
      along[k] += (state.stretches[k] - 1) * (along[k] + others[k]);
  }
  multiply(directions_, Op::transposed, along, gradient, 1, 1);
}

double ShapedPotential::correction(const State& state, Vector& z) const {
  z = state.plain;
  state.reshaping->solve(as_writable_column(std::span(z).first(inputs_)), Op::plain);
  double sum = 0;
  for (std::size_t i = 0; i < z.size(); ++i) sum += (z[i] - state.v[i]) * (z[i] + state.v[i]) / 2;
  for (const double stretch : state.stretches) sum -= std::log(stretch);
  return sum - log_determinants_.value()(
                   std::span(z).subspan(inputs_ + of_priors_.begin, of_priors_.size()))[0];
}

std::span<const double> ShapedPotential::plain(std::span<const double> v) {
  if (!std::ranges::equal(v, last_.v)) last_ = state_at(v);
  return last_.plain;
}

double ShapedPotential::evaluate(std::span<const double> v, std::span<double> gradient) {
  const Comm& space = problem_.sensors.comm;
  const State& state = evaluated_ = state_at(v);
  Vector z;
  const double added = space.max(correction(state, z));
  if (space.any(!std::isfinite(added))) return INFINITY;
  const double phi = plain_.evaluate(state.plain, gradient) + added;
  if (gradient.empty() || !std::isfinite(phi)) return phi;

  // The last numbers come first, since they leave the shapes as they were just made.
  const std::span<double> by_field = gradient.first(inputs_);
  for (int k = dimension() - inputs_ - 1; k >= of_priors_.begin; --k) {
    if (k >= of_priors_.end && k != problem_.sigma) continue;
    Vector moved(v.begin(), v.end());
    moved[inputs_ + k] += number_step;
    const State next = state_at(moved);
    Vector unused;
    const double change = dot(by_field, combine(std::span(next.plain).first(inputs_), -1,
                                                std::span(state.plain).first(inputs_))) +
                          correction(next, unused) - added;
    gradient[inputs_ + k] += change / number_step;
  }
  z.resize(inputs_);
  state.reshaping->solve(as_writable_column(z), Op::transposed);
  add_scaled(1, z, by_field);
  pull_back(state, by_field);
  add_scaled(-1, v.first(inputs_), by_field);
  // Differences would magnify the rounding in which ranks differ.
  space.broadcast_in_place(gradient);
  return phi;
}

void ShapedPotential::apply_hessian(std::span<const double> /*v*/,
                                    std::span<const double> direction, std::span<double> result) {
  Vector change = field(evaluated_, direction.first(inputs_), false);
  change.insert(change.end(), direction.begin() + inputs_, direction.end());
  plain_.apply_hessian(evaluated_.plain, change, result);
  pull_back(evaluated_, result.first(inputs_));
  for (auto k = inputs_ + of_priors_.begin; k < inputs_ + of_priors_.end; ++k)
    result[k] = (sds_in_a_unit * sds_in_a_unit - 1) * direction[k];
}

}  // namespace eigenbayes::detail

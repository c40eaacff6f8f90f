#include "inference/shaped_potential.hpp"

#include <cmath>

namespace eigenbayes::detail {
namespace {

/// Directions that the data hardly inform may as well follow the shape, and each costs time.
constexpr double least_curvature = 0.05;
constexpr int most_directions = 500;
/// A unit of u is this many of the fit's standard deviations, so that draws of the standard normal
/// prior are dispersed starts.
constexpr double sds_in_a_unit = 1.5;
/// The shares and the Jacobian are tabulated in steps of this many of those, or of the prior's if
/// that is less. The Jacobian's logarithm is then good to about 0.01.
constexpr double step_in_sds = 1.5;
constexpr double step_in_prior_sds = 0.3;
constexpr int table_reach = 30;
/// The coordinates must be regular this many standard deviations to each side. Otherwise all the
/// shares are lowered, by this factor at a time.
constexpr double regular_sds = 6;
constexpr double lowering = 0.8;
constexpr int most_lowerings = 30;
/// Of one-sided differences by u, which take no solve.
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

class ShapedPotential::Guide final : public Potential {
 public:
  explicit Guide(ShapedPotential& of) : of_(of) {}

  int dimension() const override { return of_.dimension(); }
  double cost() const override { return of_.plain_.cost(); }
  bool has_exact_hessian() const override { return true; }

  double evaluate(std::span<const double> v, std::span<double> gradient) override {
    x_ = reshaped(v);
    std::ranges::copy(of_.fitted_, x_.begin() + of_.first_);
    const double phi = of_.plain_.evaluate(x_, gradient);
    if (!gradient.empty()) pull_back(v, gradient);
    const std::span<const double> u = v.subspan(of_.first_);
    return phi + curvature * dot(u, u) / 2;
  }
  void apply_hessian(std::span<const double> /*v*/, std::span<const double> direction,
                     std::span<double> result) override {
    of_.plain_.apply_hessian(x_, reshaped(direction), result);
    pull_back(direction, result);
  }

 private:
  static constexpr double curvature = sds_in_a_unit * sds_in_a_unit - 1;

  /// With zeros in place of u.
  Vector reshaped(std::span<const double> v) const {
    Vector x(v.begin(), v.begin() + of_.first_);
    of_.reshaping_->apply(as_writable_column(std::span(x).first(of_.inputs_)), Op::plain);
    x.resize(v.size());
    return x;
  }
  void pull_back(std::span<const double> v, std::span<double> result) const {
    of_.reshaping_->apply(as_writable_column(result.first(of_.inputs_)), Op::transposed);
    for (int k = of_.first_; k < dimension(); ++k) result[k] = curvature * v[k];
  }

  ShapedPotential& of_;
  Vector x_;  ///< the plain coordinates of the last v
};

ShapedPotential::ShapedPotential(const NumberedProblem& problem, const Vector& data,
                                 const ShapeFit& fit, const Laplace& laplace)
    : problem_(problem),
      plain_(problem),
      inputs_(problem.map->inputs()),
      first_(inputs_ + problem.model_numbers),
      fitted_(fit.numbers().z.begin() + problem.model_numbers, fit.numbers().z.end()),
      spread_(gram(fit.numbers().root.view().col_range(problem.model_numbers,
                                                       problem.dimension() - first_))),
      reshaping_(fit.reshaping()) {
  plain_.set_data(data);
  for (const double curvature : laplace.curvatures) {
    if (curvature > least_curvature && std::ssize(curvatures_) < most_directions)
      curvatures_.push_back(curvature);
  }
  const auto rank = static_cast<int>(curvatures_.size());
  directions_ = Matrix(laplace.directions.view().row_range(0, rank));
  images_ = reshaping_->of_rows(directions_, Op::plain);
  duals_ = reshaping_->of_rows(directions_, Op::transposed, Reshaping::Power::minus_one);
  centre_ = product(directions_, laplace.mode.z);

  Vector steps(problem.prior_numbers);
  for (int k = 0; k < problem.prior_numbers; ++k)
    steps[k] = std::min(step_in_sds * std::sqrt(spread_(k, k)), step_in_prior_sds);
  // Being triangular, it leaves the shapes as they are when a later u moves.
  if (!cholesky(spread_)) spread_ = Matrix::identity(spread_.rows());
  for (double& value : spread_.values()) value *= sds_in_a_unit;
  for (int k = 0; k < most_lowerings && problem.sensors.comm.any(!is_regular()); ++k)
    centring_ *= lowering;
  table_.emplace([this](std::span<const double> numbers) { return tabulate(numbers); },
                 Vector(fitted_.begin(), fitted_.begin() + problem.prior_numbers), steps,
                 table_reach);
  // A product with T counts several times over, since T is made anew for each shape.
  constexpr double cost_of_a_shape = 20;
  cost_ = plain_.cost() +
          (1 + spread_.rows()) * (cost_of_a_shape * reshaping_->cost() + 3.0 * rank * inputs_);
}

std::unique_ptr<Potential> ShapedPotential::guide() { return std::make_unique<Guide>(*this); }

// If the prior's sd along a direction of curvature h is multiplied by s, the posterior's is by s q,
// with q^2 = (1 + h) / (1 + h s^2). This share makes (1 - c) s + c equal to that.
Vector ShapedPotential::shares_for(std::span<const double> log_factors) const {
  Vector shares;
  for (const double h : curvatures_) {
    const double s = std::exp(log_factors[shares.size()]);
    const double precision = 1 + h * s * s;
    shares.push_back(centring_ * h * s * (1 + s) / precision /
                     (1 + std::sqrt((1 + h) / precision)));
  }
  return shares;
}

// The Jacobian of z = T^-1 x by w is I + T^-1 F U' C (U - U F^-1 T), of low rank.
Vector ShapedPotential::tabulate(std::span<const double> of_priors) const {
  Vector numbers(problem_.numbers.size());
  std::ranges::copy(of_priors, numbers.begin() + problem_.model_numbers);
  const auto reshaping = problem_.reshaping(problem_.values(numbers));
  const Matrix solved = reshaping->of_rows(images_, Op::plain, Reshaping::Power::minus_one);
  // The prior's sd along each direction is taken with all the others held, as a move holds them.
  Vector result = row_squares(solved);
  for (double& value : result) value = -std::log(value) / 2;
  const Vector shares = shares_for(result);
  Matrix jacobian = product(directions_, solved, Op::plain, Op::transposed);
  scale_rows(jacobian, shares);
  for (int k = 0; k < jacobian.rows(); ++k) jacobian(k, k) += 1 - shares[k];
  result.push_back(log_determinant_of(std::move(jacobian)));
  return result;
}

bool ShapedPotential::is_regular() const {
  for (int k = 0; k < problem_.prior_numbers; ++k) {
    for (const double side : {-regular_sds, regular_sds}) {
      const Vector numbers = combine(fitted_, side / sds_in_a_unit, spread_.column(k));
      if (!std::isfinite(tabulate(std::span(numbers).first(problem_.prior_numbers)).back()))
        return false;
    }
  }
  return true;
}

void ShapedPotential::follow_sigma(double sigma, Vector& w, Vector& along, State& state) const {
  const int number = problem_.sigma.value();
  const double fitted =
      problem_.numbers[number].prior.value(fitted_[number - problem_.model_numbers]);
  const double sharpening = std::pow(fitted / sigma, 2);
  Vector moves;
  for (std::size_t k = 0; k < along.size(); ++k) {
    const double square = (1 + curvatures_[k]) / (1 + sharpening * curvatures_[k]);
    const double stretch = state.stretches.emplace_back(std::sqrt(square));
    moves.push_back(sharpening * square * centre_[k] + stretch * (along[k] - centre_[k]) -
                    along[k]);
    state.correction -= std::log(stretch);
  }
  multiply(directions_, Op::transposed, moves, w, 1, 1);
  add_scaled(1, moves, along);
}

ShapedPotential::State ShapedPotential::state_at(std::span<const double> v) const {
  Vector numbers(v.begin() + inputs_, v.end());
  const std::span<double> moving = std::span(numbers).subspan(problem_.model_numbers);
  std::ranges::copy(combine(fitted_, 1, product(spread_, moving)), moving.begin());
  const Vector values = problem_.values(numbers);
  const Vector tabulated = table_.value()(moving.first(problem_.prior_numbers));
  State state{.plain = {v.begin(), v.begin() + inputs_},
              .reshaping = problem_.reshaping(values),
              .shares = shares_for(tabulated),
              .correction = -tabulated.back()};
  Vector& x = state.plain;
  Vector along = product(directions_, x);
  if (problem_.sigma) follow_sigma(values[*problem_.sigma], x, along, state);
  state.reshaping->apply(as_writable_column(x), Op::plain);
  multiply(duals_, Op::plain, x, along, -1, 1);
  scale_rows(as_writable_column(along), state.shares);
  multiply(images_, Op::transposed, along, x, 1, 1);
  state.reshaping->solve(as_writable_column(state.z = x), Op::plain);
  x.insert(x.end(), numbers.begin(), numbers.end());
  for (int i = 0; i < dimension(); ++i) {
    const double standard = i < inputs_ ? state.z[i] : x[i];
    state.correction += (standard - v[i]) * (standard + v[i]) / 2;
  }
  return state;
}

void ShapedPotential::pull_back(const State& state, std::span<double> gradient) const {
  Vector along = product(images_, gradient);
  scale_rows(as_writable_column(along), state.shares);
  multiply(duals_, Op::transposed, along, gradient, -1, 1);
  state.reshaping->apply(as_writable_column(gradient), Op::transposed);
  if (problem_.sigma) {
    const Vector others = product(directions_, gradient);
    for (std::size_t k = 0; k < along.size(); ++k)
      along[k] += (state.stretches[k] - 1) * (along[k] + others[k]);
  }
  multiply(directions_, Op::transposed, along, gradient, 1, 1);
}

std::span<const double> ShapedPotential::plain(std::span<const double> v) {
  if (std::ranges::equal(v, last_v_)) return last_plain_;
  last_v_.assign(v.begin(), v.end());
  return last_plain_ = state_at(v).plain;
}

double ShapedPotential::evaluate(std::span<const double> v, std::span<double> gradient) {
  const Comm& space = problem_.sensors.comm;
  State state = state_at(v);
  if (space.any(!std::isfinite(state.correction))) return INFINITY;
  const double phi = plain_.evaluate(state.plain, gradient) + space.max(state.correction);
  if (gradient.empty() || !std::isfinite(phi)) return phi;

  // The last numbers come first, since they leave the shapes as they were just made.
  const Vector by_plain(gradient.begin(), gradient.end());
  for (int k = dimension() - 1; k >= first_; --k) {
    Vector moved(v.begin(), v.end());
    moved[k] += number_step;
    const State next = state_at(moved);
    gradient[k] =
        (dot(by_plain, combine(next.plain, -1, state.plain)) + next.correction - state.correction) /
        number_step;
  }
  const std::span<double> by_field = gradient.first(inputs_);
  state.reshaping->solve(as_writable_column(state.z), Op::transposed);
  add_scaled(1, state.z, by_field);
  pull_back(state, by_field);
  add_scaled(-1, v.first(inputs_), by_field);
  // Differences would magnify the rounding in which ranks differ.
  space.broadcast_in_place(gradient);
  return phi;
}

}  // namespace eigenbayes::detail

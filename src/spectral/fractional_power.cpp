#include "spectral/fractional_power.hpp"

#include <cmath>
#include <numbers>

#include <boost/math/special_functions/gamma.hpp>

#include "core/error.hpp"
#include "evolution/step_polynomial.hpp"
#include "fem/assembly.hpp"
#include "mesh/cell_map.hpp"

namespace eigenbayes::detail {
namespace {

/// Neighbouring poles differ by at most this factor. The fit's ripple is 2 exp(-2 pi^2 / ln of it).
constexpr double pole_ratio = 12;
/// The range of eigenvalues that is fitted, over `unit`. A mesh that is graded further than that
/// has its smallest cells at corners, where they hold next to no variance.
constexpr double least_range = 100;
constexpr double most_range = 1e7;
constexpr int fitted_points_per_pole = 12;
/// The modes that are left out return through rounding, at 1e-8 of a vector, and are removed again
/// before they have grown by this factor.
constexpr double most_growth = 1e6;
/// A filter takes this many backward-Euler steps, of this share of its time, for an error of 1e-5.
constexpr int filter_terms = 20;
constexpr double filter_step = 0.15;
/// A mesh gives a point's value of a mode up to this wavenumber, times the nodes' spacing.
constexpr double pointwise_phase = 2.2;
/// The times after t hold the modes up to lambda = (this + power) / t, but for a few percent.
constexpr double time_offset = 3.5;

}  // namespace

double cell_width(const DistributedMesh& mesh, int cell) {
  const Mesh& local = mesh.local();
  // The longest edge of the simplices that tile a cube is its diagonal.
  return local.cell_size(cell) / (local.reference().is_simplex ? std::sqrt(mesh.dim()) : 1);
}

FractionalPower::FractionalPower(const Space& space, const SystemFamily& family, double shift,
                                 double unit, Comm ensemble, const Eigenbasis* lowest, int modes)
    : space_(space),
      family_(family),
      ensemble_(std::move(ensemble)),
      lowest_(lowest),
      modes_(modes),
      mass_(assemble(space, Form::mass, Coefficient::constant(1))),
      operator_(combine(assemble(space, Form::stiffness, Coefficient::constant(1 / unit)),
                        shift / unit, mass_)),
      unit_(unit) {
  if (modes > 0) growth_ = unit / (lowest->values[0] + shift);
  double narrowest = infinity;
  for (int cell = 0; cell < space.mesh().local().cell_count(); ++cell)
    narrowest = std::min(narrowest, cell_width(space.mesh(), cell));
  const double nyquist = std::numbers::pi * space.degree() / space.comm().min(narrowest);
  const double range = std::clamp(2 * nyquist * nyquist / unit, least_range, most_range);
  highest_ = range * unit;
  // The first pole is zero, which the whole powers need anyway, and the last lies past the range.
  const int count = static_cast<int>(std::ceil(std::log(range) / std::log(pole_ratio))) + 1;
  poles_.push_back(0);
  for (int k = 0; k < count; ++k) poles_.push_back(1.5 * std::pow(2 * range, k / (count - 1.0)));
}

/// Least squares in the relative error, at eigenvalues that are even in their logarithm.
Vector FractionalPower::fit_weights(double beta) const {
  const auto count = static_cast<int>(poles_.size());
  const int points = fitted_points_per_pole * count;
  Matrix terms(points, count);
  Vector sizes;
  for (const double pole : poles_) sizes.push_back(std::pow(1 + pole, 1 - beta));
  for (int i = 0; i < points; ++i) {
    const double lambda = std::pow(highest_ / unit_, i / (points - 1.0));
    for (int k = 0; k < count; ++k)
      terms(i, k) = sizes[k] * std::pow(lambda, beta) / (lambda + poles_[k]);
  }
  Vector weights =
      product(inverse(gram(terms)), product(terms, Vector(points, 1.0), Op::transposed));
  scale_rows(as_writable_column(weights), sizes);
  return weights;
}

void FractionalPower::solve(double pole, Matrix& block) {
  std::unique_ptr<Solver>& solver = solvers_[pole];
  if (!solver) {
    solver = family_.make_solver();
    if (!solver->factorise(combine(operator_, pole, mass_)))
      fail("the prior's operator is singular. Raise prior.shift, or leave it out.");
  }
  solver->solve(block);
}

Matrix FractionalPower::times_mass(const Matrix& functions) const {
  Matrix loads(functions.rows(), functions.cols());
  family_.multiply(mass_, functions, loads);
  return loads;
}

Matrix FractionalPower::by_groups(const Matrix& block,
                                  const std::function<void(Matrix&)>& transform) const {
  const Range mine = ensemble_.share(block.cols() / lanes);
  const int first = static_cast<int>(mine.begin) * lanes;
  Matrix part(block.view().col_range(first, mine.size() * lanes));
  if (mine.size() > 0) transform(part);
  if (ensemble_.size() == 1) return part;
  Matrix all(block.rows(), block.cols());
  copy(part, all.view().col_range(first, part.cols()));
  ensemble_.sum_in_place(all.values());
  return all;
}

Matrix FractionalPower::along_lowest(const Matrix& loads) const {
  const TallMatrix& vectors = lowest_->vectors;
  Matrix products = product(
      vectors.local().view().col_range(0, modes_),
      loads.view().row_range(static_cast<int>(vectors.share().begin), vectors.share().size()),
      Op::transposed);
  ensemble_.sum_in_place(products.values());
  space_.comm().sum_in_place(products.values());
  return products;
}

Matrix FractionalPower::from_lowest(const Matrix& coefficients) const {
  return lowest_->combine(space_, ensemble_, transposed(coefficients));
}

Matrix FractionalPower::without_lowest(Matrix loads) const {
  if (modes_ > 0)
    add_scaled(-1, times_mass(from_lowest(along_lowest(loads))).values(), loads.values());
  return loads;
}

Matrix FractionalPower::apply(double power, Matrix loads) {
  const auto whole = static_cast<int>(power + 1e-9);
  const double beta = power - whole;
  const Vector weights = beta > 1e-9 ? fit_weights(beta) : Vector();
  const int stages = whole + (weights.empty() ? 0 : 1);
  const auto run_stage = [&](int stage, Matrix& block) {
    if (stage < whole) return solve(0, block);
    Matrix sum(block.rows(), block.cols());
    for (std::size_t k = 0; k < poles_.size(); ++k) {
      Matrix term = block;
      solve(poles_[k], term);
      add_scaled(weights[k], term.values(), sum.values());
    }
    block = std::move(sum);
  };

  const int stages_at_once =
      growth_ > 1 ? std::max(1, static_cast<int>(std::log(most_growth) / std::log(growth_)))
                  : stages;
  for (int first = 0;; first += stages_at_once) {
    loads = without_lowest(std::move(loads));
    const int end = std::min(first + stages_at_once, stages);
    Matrix functions = by_groups(loads, [&](Matrix& block) {
      for (int stage = first; stage < end; ++stage) {
        if (stage > first) block = times_mass(block);
        run_stage(stage, block);
      }
    });
    loads = times_mass(functions);
    if (end < stages) continue;
    if (modes_ > 0) add_scaled(-1, from_lowest(along_lowest(loads)).values(), functions.values());
    return functions;
  }
}

double FractionalPower::resolved_time(int cell, double power, double longest) const {
  const double wavenumber = pointwise_phase * space_.degree() / cell_width(space_.mesh(), cell);
  const double wanted = (time_offset + power) / std::min(wavenumber * wavenumber, highest_);
  double time = longest;
  while (time > 2 * wanted) time /= 4;
  return time;
}

Matrix FractionalPower::point_loads(std::span<const Site> sites, std::span<const int> columns,
                                    int count) const {
  Matrix units(static_cast<int>(sites.size()), padded_width(count));
  for (int k = 0; k < units.rows(); ++k) units(k, columns[k]) = 1;
  Matrix loads(space_.size(), units.cols());
  space_.evaluation(sites).add_transposed(units, loads);
  space_.layout().sum_shared(loads);
  return loads;
}

Matrix FractionalPower::apply_after(double power, double time, const Matrix& loads) {
  Matrix functions = apply(power, loads);
  if (time == 0) return functions;
  const double scaled_time = time * unit_;
  const StepPolynomial polynomial(filter_step * scaled_time, filter_terms);
  const Vector coefficients = polynomial.interpolate(
      [&](double rate) { return boost::math::gamma_q(power, scaled_time * std::max(rate, 0.0)); });
  return by_groups(functions, [&](Matrix& block) {
    if (std::exchange(stepper_time_, time) != time)
      stepper_.emplace(family_, mass_, operator_, polynomial.step());
    constexpr int width = 4 * lanes;  // bounds the stepper's work space
    for (int first = 0; first < block.cols(); first += width) {
      const View part = block.view().col_range(first, std::min(width, block.cols() - first));
      copy(stepper_->combine_terms(times_mass(Matrix(part)), coefficients), part);
    }
  });
}

// With independent normal numbers at the Gauss points, times the roots of their weights, the loads'
// covariance is the mass matrix.
Matrix FractionalPower::white_noise(std::uint64_t seed, Purpose purpose, int first,
                                    int count) const {
  const Mesh& mesh = space_.mesh().local();
  const Quadrature rule = assembly_rule(space_);
  const Matrix basis = space_.element().values_at(rule.points);
  TabulatedMap map(mesh, rule.points);
  Matrix loads(space_.size(), padded_width(count));
  Matrix noise(count, rule.size());
  Vector roots(rule.size());
  for (int cell = 0; cell < mesh.cell_count(); ++cell) {
    const std::vector<MappedPoint>& mapped = map.map(cell);
    for (int q = 0; q < rule.size(); ++q)
      roots[q] = std::sqrt(rule.weights[q] * std::abs(mapped[q].jacobian.determinant()));
    for (int k = 0; k < count; ++k)
      Random(seed, purpose, first + k, first_cell_step + space_.mesh().first_cell() + cell)
          .fill_normal(noise.row(k));
    scale_columns(noise, roots);
    const Matrix on_nodes = product(basis, noise, Op::transposed, Op::transposed);
    for (int n = 0; n < on_nodes.rows(); ++n)
      add_scaled(1, on_nodes.row(n), loads.row(space_.cell_nodes(cell)[n]));
  }
  space_.layout().sum_shared(loads);
  return loads;
}

}  // namespace eigenbayes::detail

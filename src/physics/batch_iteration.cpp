#include "physics/batch_iteration.hpp"

#include <cmath>

#include "core/error.hpp"
#include "core/random.hpp"
#include "fem/grid_laplacian.hpp"
#include "linalg/rounded_factor.hpp"

namespace eigenbayes::detail {
namespace {

/// About the price of factorising a batch's matrices, in iterations with each central solver.
constexpr int most_with_a_factor = 25;
constexpr int most_on_a_grid = 100;

SparseRows without_zeros(const Pattern& pattern, std::span<const double> entries) {
  SparseRows rows;
  for (int i = 0; i < pattern.rows() && !entries.empty(); ++i) {
    for (std::int64_t k = pattern.row_start[i]; k < pattern.row_start[i + 1]; ++k) {
      if (entries[k] != 0) rows.add(pattern.columns[k], entries[k]);
    }
    rows.end_row();
  }
  return rows;
}

/// Whether it undoes the product with these entries, for a random batch.
bool inverts(GridSolver& solver, const SystemFamily& family, std::span<const double> entries) {
  constexpr double tolerable_error = 1e-2;
  Matrix given =
      transposed(standard_draws(0, Purpose::test_field, batch_width, family.pattern().rows()));
  family.zero_fixed_rows(given);
  Matrix error = given;
  family.multiply(entries, given, error);
  solver.solve(error, error);
  add_scaled(-1, given.values(), error.values());
  return std::ranges::all_of(error.values(),
                             [](double value) { return std::abs(value) < tolerable_error; });
}

BatchIteration::Central central_solver(const Space& space, const SystemFamily& family,
                                       ConductivityMatrix& matrix, std::span<const double> transfer,
                                       const Vector& centre) {
  Vector entries(family.pattern().entries());
  matrix.assemble(as_column(centre), as_writable_column(entries));
  add_scaled(1, transfer, entries);
  std::optional grid = grid_laplacian(space, family.fixed(), centre[0]);
  if (grid && inverts(*grid, family, entries))
    return {std::bind_front(&GridSolver::solve, std::move(*grid)), most_on_a_grid};
  std::optional factor =
      RoundedFactor::make(family.panels(), family.pattern(), family.fixed(), std::move(entries));
  if (!factor) fail("the model is singular at the prior's mean");
  return {std::bind_front(&RoundedFactor::solve, std::move(*factor)), most_with_a_factor};
}

/// Visits each entry of a block by its index and its column.
template <class Visit>
void for_each_entry(const Matrix& block, const Visit& visit) {
  for (std::size_t first = 0; first < block.values().size(); first += batch_width) {
    for (int c = 0; c < batch_width; ++c) visit(first + c, c);
  }
}

std::array<double, batch_width> products(const Matrix& a, const Matrix& b) {
  std::array<double, batch_width> sums{};
  for_each_entry(a, [&](std::size_t k, int c) { sums[c] += a.data()[k] * b.data()[k]; });
  return sums;
}

}  // namespace

BatchIteration::BatchIteration(const Space& space, const SystemFamily& family,
                               ConductivityMatrix& matrix, std::span<const double> transfer,
                               Vector centre)
    : matrix_(matrix),
      transfer_(without_zeros(family.pattern(), transfer)),
      centre_(std::move(centre)),
      central_(central_solver(space, family, matrix, transfer, centre_)),
      a_(static_cast<int>(centre_.size()), batch_width),
      inverted_(a_),
      solution_(family.pattern().rows(), batch_width),
      residual_(solution_),
      direction_(solution_),
      image_(solution_),
      middle_(solution_) {}

void BatchIteration::set(ConstView a) {
  copy(a, a_);
  for (int i = 0; i < a.rows; ++i) {
    for (int c = 0; c < batch_width; ++c) inverted_(i, c) = centre_[i] * (centre_[i] / a(i, c));
  }
}

void BatchIteration::apply(ConstView a, ConstView u, View result) {
  matrix_.apply(a, u, result);
  if (transfer_.rows() > 0) transfer_.add_transposed(u, result);
}

BatchIteration::Numbers BatchIteration::precondition() {
  central_.solve(residual_, middle_);
  apply(inverted_, middle_, image_);
  central_.solve(image_, image_);
  return products(image_, residual_);
}

// The residual's rows at the fixed nodes count for nothing, since the central solver leaves zeros
// there.
std::array<bool, batch_width> BatchIteration::solve(View loads, double tolerance) {
  copy(loads, residual_);
  solution_.set_zero();
  const Numbers first = precondition();
  direction_ = image_;
  Numbers energies = first;  // of the errors, about
  Numbers rates{1, 1, 1, 1};
  std::array<bool, batch_width> done{};
  // A column that is not a number has failed, and no solver would mend it.
  const auto are_done = [&](const Numbers& factors) {
    for (int c = 0; c < batch_width; ++c)
      done[c] = done[c] || !(std::abs(factors[c] * energies[c]) > tolerance * tolerance * first[c]);
    return std::ranges::count(done, false) == 0;
  };
  double* const x = solution_.data();
  double* const r = residual_.data();
  double* const p = direction_.data();
  const double* const q = image_.data();
  for (int iteration = 0; iteration < central_.most_iterations && !are_done({1, 1, 1, 1});
       ++iteration) {
    apply(direction_, image_);
    Numbers factors = products(direction_, image_);
    for (int c = 0; c < batch_width; ++c) factors[c] = done[c] ? 0 : energies[c] / factors[c];
    for_each_entry(image_, [=](std::size_t k, int c) {
      x[k] += factors[c] * p[k];
      r[k] -= factors[c] * q[k];
    });
    // The error is taken to have fallen as it did last time, which spares the last two solves.
    if (are_done(rates)) break;
    const Numbers next = precondition();
    for (int c = 0; c < batch_width; ++c) {
      rates[c] = done[c] ? 0 : next[c] / energies[c];
      if (!done[c]) energies[c] = next[c];
    }
    for_each_entry(image_, [=](std::size_t k, int c) { p[k] = q[k] + rates[c] * p[k]; });
  }
  for (int c = 0; c < batch_width; ++c) {
    for (int i = 0; i < loads.rows && done[c]; ++i)
      loads(i, c) = std::isfinite(energies[c]) ? solution_(i, c) : NAN;
  }
  return done;
}

}  // namespace eigenbayes::detail

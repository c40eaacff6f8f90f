#include "spectral/eigenvalue_error.hpp"

#include "fem/assembly.hpp"
#include "linalg/dense.hpp"

namespace eigenbayes::detail {
namespace {

/// Up to this many nodes, it is cheap to look at every mode.
constexpr int small_mesh_nodes = 50'000;
/// Modes whose error is this share of the tolerance help to decide where to refine.
constexpr double notable_share = 0.3;

/// The next degree has an error too. At the tip of a crack, the worst case, it falls as degree^-2.
double safety_factor(int degree) { return 1 / (1 - std::pow(degree / (degree + 1.0), 2)); }

/// Approximates A^-1 r for each column by Jacobi-preconditioned CG, and returns r' A^-1 r. The
/// residuals are orthogonal to the coarser space, hence oscillatory, so few steps are needed.
Vector inverse_energy(const SystemFamily& family, const Vector& entries, const Vector& jacobi,
                      Matrix& residual, Matrix& solution) {
  const int rows = residual.rows();
  const int owned = family.layout().owned();
  Matrix direction(rows, lanes);
  Matrix image(rows, lanes);
  Vector energy(lanes);
  std::array<double, lanes> alpha{};
  std::array<double, lanes> beta{};
  std::array<double, lanes> rho{};  // r' diag(A)^-1 r
  constexpr int most_iterations = 200;
  // One digit will do: CG ends when as many steps again, like the last, would add under a tenth.
  constexpr double tolerance = 0.1;
  for (int iteration = 0; iteration < most_iterations; ++iteration) {
    std::array<double, lanes> new_rho{};
    for (int i = 0; i < rows; ++i) {
      const double weight = i < owned ? jacobi[i] : 0;
      for (int j = 0; j < lanes; ++j) {
        residual(i, j) -= alpha[j] * image(i, j);
        new_rho[j] += weight * residual(i, j) * residual(i, j);
      }
    }
    family.layout().comm().sum_in_place(new_rho);
    for (int j = 0; j < lanes; ++j) beta[j] = rho[j] > 0 ? new_rho[j] / rho[j] : 0;
    rho = new_rho;
    for (int i = 0; i < rows; ++i) {
      for (int j = 0; j < lanes; ++j) {
        solution(i, j) += alpha[j] * direction(i, j);
        direction(i, j) = jacobi[i] * residual(i, j) + beta[j] * direction(i, j);
      }
    }
    family.multiply(entries, direction, image);
    const Vector curvature = family.layout().dots(direction, image);
    bool converged = true;
    for (int j = 0; j < lanes; ++j) {
      alpha[j] = curvature[j] > 0 ? rho[j] / curvature[j] : 0;
      energy[j] += alpha[j] * rho[j];
      converged = converged && (iteration + 1) * alpha[j] * rho[j] <= tolerance * energy[j];
    }
    if (converged) break;
  }
  return energy;
}

/// Residuals of chosen modes in the finer space, with the groups taking a block each in turn. The
/// finer stiffness matrix has been shifted by its unit.
class Residuals {
 public:
  Residuals(const Space& space, const Eigenbasis& basis, const Eigenproblem& finer,
            const Comm& ensemble)
      : space_(space), basis_(basis), finer_(finer), ensemble_(ensemble) {}

  void for_each_block(
      std::span<const int> modes,
      const std::function<void(std::span<const int> modes, Matrix& residuals)>& visit) const {
    const auto count = static_cast<int>(modes.size());
    Matrix block(space_.size(), lanes);
    Matrix residual(finer_.space.size(), lanes);
    for (int done = 0; done < count; done += lanes * ensemble_.size()) {
      const int first = std::min(done + lanes * ensemble_.rank(), count);
      const std::span<const int> mine = modes.subspan(first, std::min(lanes, count - first));
      block.set_zero();
      Vector eigenvalues(lanes);
      for (int j = 0; j < lanes; ++j) {
        const Range column = j < std::ssize(mine) ? Range{mine[j], mine[j] + 1} : Range{};
        basis_.vectors.fetch_columns(column, block.view().col_range(j, 1));
        eigenvalues[j] = basis_.values[column.begin] + finer_.unit;
      }
      if (mine.empty()) continue;
      space_.layout().update_ghosts(block);
      find_residuals(finer_.space.interpolate(space_, block), eigenvalues, residual);
      visit(mine, residual);
    }
  }

 private:
  /// Its blocks are gone before the residuals are used, which is at a large run's peak of memory.
  void find_residuals(const Matrix& lifted, const Vector& eigenvalues, Matrix& residual) const {
    Matrix weighted(lifted.rows(), lanes);
    finer_.family.multiply(finer_.stiffness, lifted, residual);
    finer_.family.multiply(finer_.mass, lifted, weighted);
    for (int i = 0; i < residual.rows(); ++i) {
      for (int j = 0; j < lanes; ++j) residual(i, j) -= eigenvalues[j] * weighted(i, j);
    }
  }

  const Space& space_;
  const Eigenbasis& basis_;
  const Eigenproblem& finer_;
  const Comm& ensemble_;
};

/// All modes but the constants, which are exact; or, on a large mesh that cannot change, the first
/// few, where corners tell most, and the last few.
std::vector<int> candidates(const Eigenbasis& basis, int count, bool all) {
  constexpr int lowest = 3;  // with the highest, they fill one block
  std::vector<int> modes;
  for (int j = 0; j < count; ++j) {
    if (basis.values[j] > 0 && (all || j < lowest || j >= count - (lanes - lowest)))
      modes.push_back(j);
  }
  return modes;
}

}  // namespace

EigenvalueError estimate_eigenvalue_error(const Space& space, const Eigenbasis& basis, int count,
                                          Eigenproblem finer, const Comm& ensemble,
                                          std::optional<double> locate_above) {
  const Layout& layout = finer.family.layout();
  // In place, since these are the largest matrices of a run.
  Vector& shifted = finer.stiffness;
  add_scaled(finer.unit, finer.mass, shifted);
  const Vector jacobi = finer.family.inverse_diagonal(shifted);
  const Residuals residuals(space, basis, finer, ensemble);
  std::vector<int> modes =
      candidates(basis, count, locate_above || layout.total() < small_mesh_nodes);

  // The diagonal alone ranks the modes well, and only the worst get the solve.
  if (modes.size() > lanes) {
    Vector score(count);
    residuals.for_each_block(modes, [&](std::span<const int> mine, const Matrix& residual) {
      for (int i = 0; i < layout.owned(); ++i) {
        for (int j = 0; j < std::ssize(mine); ++j)
          score[mine[j]] += jacobi[i] * residual(i, j) * residual(i, j);
      }
    });
    layout.comm().sum_in_place(score);
    ensemble.sum_in_place(score);
    // Rounded, so that symmetric modes tie on any number of ranks.
    for (const int j : modes) score[j] = std::round(1e3 * std::log(score[j] / basis.values[j]));
    std::stable_sort(modes.begin(), modes.end(), [&](int a, int b) { return score[a] > score[b]; });
    modes.resize(std::min<std::size_t>(modes.size(),
                                       locate_above && finer.weyl.dim < 3 ? 4 * lanes : lanes));
  }

  EigenvalueError error;
  if (locate_above) error.by_cell.resize(space.mesh().local().cell_count());
  residuals.for_each_block(modes, [&](std::span<const int> mine, Matrix& residual) {
    Matrix correction(residual.rows(), lanes);
    const Vector energy = inverse_energy(finer.family, shifted, jacobi, residual, correction);
    Matrix by_cell;
    for (int j = 0; j < std::ssize(mine); ++j) {
      const double eigenvalue = basis.values[mine[j]];
      const double relative = safety_factor(space.degree()) * energy[j] / eigenvalue;
      error.largest = std::max(error.largest, relative);
      if (!locate_above || relative < notable_share * *locate_above) continue;
      if (by_cell.cols() == 0)
        by_cell = cell_energies(finer.space, Coefficient::constant(1), correction);
      for (int cell = 0; cell < by_cell.rows(); ++cell) {
        error.by_cell[cell] = std::max(error.by_cell[cell], by_cell(cell, j) / eigenvalue);
      }
    }
  });
  ensemble.max_in_place(error.by_cell);
  error.largest = ensemble.max(error.largest);
  return error;
}

}  // namespace eigenbayes::detail

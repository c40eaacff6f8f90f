#include "spectral/lanczos.hpp"

#include <numeric>

#include "core/error.hpp"
#include "core/random.hpp"
#include "linalg/blocks.hpp"

namespace eigenbayes::detail {
namespace {

constexpr int width = lanes;
constexpr int most_restarts = 100;
/// An odd share of the slice, by which an unlucky shift moves.
constexpr double shift_nudge = 0.0137;
/// The backward error that a factor should have, and what will do after several shifts.
constexpr double good_backward_error = 1e-11;
constexpr double tolerable_backward_error = 1e-9;

double largest_magnitude(const Comm& comm, std::span<const double> values) {
  double largest = 0;
  for (const double value : values) largest = std::max(largest, std::abs(value));
  return comm.max(largest);
}

/// The slice's converged Ritz pairs, by ascending eigenvalue.
std::vector<int> converged_pairs(const SymmetricEigen& ritz, const Matrix& coupling, double shift,
                                 const Slice& slice, double residual_tolerance) {
  const auto eigenvalue = [&](int i) { return shift + 1 / ritz.values[i]; };
  std::vector<int> inside;
  for (int i = 0; i < std::ssize(ritz.values); ++i) {
    if (eigenvalue(i) >= slice.lower && eigenvalue(i) < slice.upper) inside.push_back(i);
  }
  std::sort(inside.begin(), inside.end(),
            [&](int a, int b) { return eigenvalue(a) < eigenvalue(b); });
  inside.resize(std::min<std::size_t>(inside.size(), slice.count));
  std::erase_if(inside, [&](int i) {
    // The residual of a Ritz vector V y has the norm of R times the last block of y.
    const Vector residual = product(coupling, ritz.vectors.row(i).last(width));
    return std::sqrt(dot(residual, residual)) > residual_tolerance * std::abs(ritz.values[i]);
  });
  return inside;
}

}  // namespace

// Somewhat more than solve() builds before its first check, so that a restart is the exception.
int BlockLanczos::capacity_for(int count) { return block_width(5 * count / 2 + 10 * width); }

BlockLanczos::BlockLanczos(const Eigenproblem& problem, Solver& solver, int largest_count)
    : problem_(problem),
      solver_(solver),
      capacity_(capacity_for(largest_count)),
      basis_(problem.family.layout(), capacity_),
      projected_(capacity_, capacity_),
      previous_(problem.space.size(), width),
      newest_(previous_),
      weighted_(previous_),
      work_(previous_) {}

// Keyed by the node's global number, so the Krylov space is the same on any number of ranks.
void BlockLanczos::randomise(Matrix& block) const {
  for (int i = 0; i < block.rows(); ++i) {
    Random random(0, Purpose::krylov_start, problem_.family.layout().global(i), starts_);
    for (double& value : block.row(i)) value = random.uniform() - 0.5;
  }
  problem_.family.zero_fixed_rows(block);
}

double BlockLanczos::backward_error(std::span<const double> entries) {
  const Comm& comm = problem_.space.comm();
  const Vector right = newest_.column(0);
  Vector solution = right;
  solver_.solve(as_writable_column(solution));
  Vector residual = problem_.family.multiply(entries, solution);
  add_scaled(-1, right, residual);
  problem_.family.zero_fixed_rows(as_writable_column(residual));
  return largest_magnitude(comm, residual) /
         (largest_magnitude(comm, entries) * largest_magnitude(comm, solution));
}

// The panel factor does not pivot, so now and then a shift is unlucky. A nearby one is not.
double BlockLanczos::factorise_near(const Slice& slice) {
  const bool definite = slice.upper == infinity;
  if (definite && definite_shift_ == slice.lower) return slice.lower;
  definite_shift_ = definite ? std::optional(slice.lower) : std::nullopt;
  constexpr int attempts = 6;
  for (int attempt = 0; attempt < attempts; ++attempt) {
    const double shift =
        definite ? slice.lower : std::lerp(slice.lower, slice.upper, 0.5 + shift_nudge * attempt);
    const Vector entries = combine(problem_.stiffness, -shift, problem_.mass);
    if (!solver_.factorise(entries)) continue;
    if (definite || backward_error(entries) <
                        (attempt < attempts / 2 ? good_backward_error : tolerable_backward_error))
      return shift;
  }
  fail(
      "no shift between {:.6g} and {:.6g} gave a stable factorisation. Check the mesh for nearly "
      "flat cells.",
      slice.lower, slice.upper);
}

/// Makes `newest_` M-orthonormal and orthogonal to the basis, and sets `weighted_`. Returns R, and
/// adds H' to `along_basis`, such that the old block is V H + (new block) R.
Matrix BlockLanczos::orthonormalise(Matrix& along_basis) {
  const Layout& layout = problem_.family.layout();
  constexpr int most_passes = 5;
  constexpr double rounding = 1e-15;  // of the Gram matrix, relatively
  // A pass that leaves less than this of a squared length has lost digits, and is repeated.
  constexpr double least_remainder = 1e-5;
  // A pass that removes less than this of it changes M times the block no more than a solve's
  // error.
  constexpr double unnoticed_square = 1e-22;
  Matrix coupling = Matrix::identity(width);
  problem_.family.multiply(problem_.mass, newest_, weighted_);
  for (int pass = 0; pass < most_passes; ++pass) {
    if (deflated_) deflated_->project_out(weighted_, newest_);
    const Matrix removed = basis_.project_out(weighted_, newest_);
    multiply(coupling, Op::transposed, removed, Op::plain, along_basis, 1, 1);
    layout.update_ghosts(newest_);
    const auto find_gram = [&] {
      return solve_projected(layout.comm(), layout.inner_products(newest_, weighted_));
    };
    SymmetricEigen gram = find_gram();
    const double removed_square = dot(removed.values(), removed.values());
    if (deflated_ || removed_square > unnoticed_square * gram.values.front()) {
      problem_.family.multiply(problem_.mass, newest_, weighted_);
      gram = find_gram();
    }

    // A direction that has vanished is rounding noise, which serves as a fresh random start.
    Matrix normalise(width, width);
    Matrix restore(width, width);
    for (int k = 0; k < width; ++k) {
      const double length = std::sqrt(std::max(gram.values[k], rounding * gram.values.back()));
      for (int j = 0; j < width; ++j) {
        normalise(j, k) = gram.vectors(k, j) / length;
        restore(k, j) = gram.vectors(k, j) * length;
      }
    }
    transform_block(newest_, normalise);
    transform_block(weighted_, normalise);
    coupling = product(restore, coupling);
    const double before = gram.values.back() + removed_square;
    if (gram.values.front() > least_remainder * before) break;
  }
  return coupling;
}

/// Moves the newest block into the basis and makes the next. `coupling` is the R of the last step,
/// or empty after a start or restart.
Matrix BlockLanczos::extend(const Matrix& coupling) {
  const int first = basis_.size();
  basis_.append(newest_);
  copy(weighted_, work_);
  solver_.solve(work_);

  // The three-term recurrence removes nearly everything, so one full pass is then enough.
  Matrix along_basis(width, basis_.size());
  const Matrix diagonal = problem_.family.layout().inner_products(weighted_, work_);
  subtract_block_product(newest_, diagonal, work_);
  transpose(diagonal, along_basis.view().col_range(first, width));
  if (coupling.rows() > 0) {
    subtract_block_product(previous_, transposed(coupling), work_);
    copy(coupling, along_basis.view().col_range(first - width, width));
  }
  std::swap(previous_, newest_);
  std::swap(newest_, work_);
  Matrix next_coupling = orthonormalise(along_basis);
  for (int j = 0; j < width; ++j) {
    for (int i = 0; i <= first + j; ++i) {
      projected_(first + j, i) = projected_(i, first + j) = along_basis(j, i);
    }
  }
  return next_coupling;
}

void BlockLanczos::restart(const SymmetricEigen& ritz, int keep) {
  std::vector<int> order(ritz.values.size());
  std::iota(order.begin(), order.end(), 0);
  std::sort(order.begin(), order.end(),
            [&](int a, int b) { return std::abs(ritz.values[a]) > std::abs(ritz.values[b]); });
  order.resize(keep);
  basis_.recombine(select_rows(ritz.vectors, order));
  projected_.set_zero();
  for (int i = 0; i < keep; ++i) projected_(i, i) = ritz.values[order[i]];
}

void BlockLanczos::deflate(const Matrix& vectors) {
  ++starts_;
  const int padded = padded_width(vectors.cols());
  deflated_.emplace(problem_.family.layout(), padded).append(vectors);
  deflated_->append(Matrix(vectors.rows(), padded - vectors.cols()));
}

Eigenpairs BlockLanczos::solve(const Slice& slice, double residual) {
  randomise(newest_);
  const double shift = factorise_near(slice);
  basis_.clear();
  Matrix none(width, 0);
  orthonormalise(none);

  Matrix coupling;
  // The projected problem is costly, so it is first solved when the slice may have converged.
  int next_check = 2 * slice.count + 4 * width;
  for (int restarts = 0; restarts <= most_restarts;) {
    coupling = extend(coupling);
    listener_();
    const int size = basis_.size();
    const bool full = size + width > capacity_;
    if (!full && size < next_check) continue;
    const SymmetricEigen ritz = solve_projected(
        problem_.space.comm(), projected_.view().row_range(0, size).col_range(0, size));
    const std::vector<int> wanted = converged_pairs(ritz, coupling, shift, slice, residual);
    if (std::ssize(wanted) == slice.count) {
      basis_.recombine(select_rows(ritz.vectors, wanted));
      Eigenpairs pairs{{}, basis_.extract()};
      for (const int i : wanted) pairs.values.push_back(shift + 1 / ritz.values[i]);
      return pairs;
    }
    // A further vector brings in less than one more pair.
    next_check = full ? 0 : size + slice.count - static_cast<int>(wanted.size());
    if (!full) continue;
    restart(ritz, block_width((slice.count + size) / 2));
    coupling = {};
    ++restarts;
  }
  fail(
      "the eigensolver did not find the {} eigenvalues between {:.6g} and {:.6g}. Check the mesh "
      "for nearly flat cells, and any PETSc option that loosens a tolerance.",
      slice.count, slice.lower, slice.upper);
}

}  // namespace eigenbayes::detail

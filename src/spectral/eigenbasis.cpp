#include "spectral/eigenbasis.hpp"

#include <fmt/format.h>

#include "core/random.hpp"
#include "spectral/missed_eigenvalues.hpp"
#include "spectral/slepc_eigensolver.hpp"
#include "spectral/slicing.hpp"

namespace eigenbayes::detail {
namespace {

/// An eigenvalue below this many of the problem's units is the constant mode's zero.
constexpr double zero_eigenvalue = 1e-7;
/// Eigenvalues this close, relatively, are one repeated eigenvalue.
constexpr double repeated_gap = 1e-10;
/// A dense basis keeps the neighbours this close to its last mode, for a cut to move past them.
constexpr double cluster_gap = 1e-3;

/// All eigenpairs of a problem that is too small for a Krylov method.
Eigenpairs solve_densely(const Eigenproblem& problem) {
  const Layout& layout = problem.family.layout();
  const Vector fixed(problem.family.fixed().begin(), problem.family.fixed().end());
  std::vector<int> unknown_of;
  int size = 0;
  for (const double flag : layout.gather_all(fixed)) unknown_of.push_back(flag > 0 ? -1 : size++);
  const auto densify = [&](const Vector& entries) {
    const Pattern& pattern = problem.family.pattern();
    Matrix dense(size, size);
    for (int i = 0; i < pattern.rows(); ++i) {
      const int row = unknown_of[layout.global(i)];
      for (std::int64_t k = pattern.row_start[i]; k < pattern.row_start[i + 1]; ++k) {
        const int column = unknown_of[layout.global(pattern.columns[k])];
        if (row >= 0 && column >= 0) dense(row, column) += entries[k];
      }
    }
    layout.comm().sum_in_place(dense.values());
    return dense;
  };
  // As M e = theta (K + unit M) e, the low eigenvalues stay accurate however graded the mesh is.
  const Matrix shifted = densify(combine(problem.stiffness, problem.unit, problem.mass));
  const SymmetricEigen eigen = solve_projected(layout.comm(), densify(problem.mass), &shifted);
  Eigenpairs pairs{Vector(size), Matrix(layout.owned(), size)};
  for (int j = 0; j < size; ++j) {
    constexpr double least_theta = 1e-17;  // relative; rounding can make the smallest negative
    const double theta = std::max(eigen.values[size - 1 - j], least_theta * eigen.values.back());
    pairs.values[j] = 1 / theta - problem.unit;
    for (int i = 0; i < layout.owned(); ++i) {
      const int unknown = unknown_of[layout.global(i)];
      if (unknown >= 0)
        pairs.vectors(i, j) = eigen.vectors(size - 1 - j, unknown) / std::sqrt(theta);
    }
  }
  return pairs;
}

/// Rounding alone decides an eigenvector's sign, and the mix within a repeated eigenvalue. This
/// fixes both by their products with test vectors, the first of which is mostly positive.
void make_canonical(const Eigenproblem& problem, Eigenpairs& pairs) {
  const Layout& layout = problem.family.layout();
  for (double& value : pairs.values) value = value < zero_eigenvalue * problem.unit ? 0 : value;
  std::vector<Range> clusters;
  int widest = 1;
  for (int first = 0; first < std::ssize(pairs.values); first += clusters.back().size()) {
    clusters.push_back({first, cut_after_cluster(pairs.values, first + 1, repeated_gap)});
    widest = std::max(widest, clusters.back().size());
  }
  Matrix test_vectors(layout.owned(), widest);
  for (int i = 0; i < layout.owned(); ++i) {
    Random(0, Purpose::eigenvector_sign, layout.global(i)).fill_normal(test_vectors.row(i));
    test_vectors(i, 0) += 3;  // standard deviations, so that a mode of one sign comes out positive
  }
  Matrix products = product(test_vectors, pairs.vectors, Op::transposed);
  layout.comm().sum_in_place(products.values());
  Vector signs(pairs.values.size(), 1.0);
  for (const Range& cluster : clusters) {
    const auto first = static_cast<int>(cluster.begin);
    Matrix rotation(products.view().row_range(0, cluster.size()).col_range(first, cluster.size()));
    if (cluster.size() == 1) {
      signs[first] = std::copysign(1.0, rotation(0, 0));
      continue;
    }
    orthonormalise_rows(rotation);
    const View members = pairs.vectors.view().col_range(first, cluster.size());
    copy(product(members, rotation, Op::plain, Op::transposed), members);
  }
  for (int i = 0; i < layout.owned(); ++i) {
    for (int j = 0; j < pairs.vectors.cols(); ++j) pairs.vectors(i, j) *= signs[j];
  }
}

Eigenbasis empty_basis(const Eigenproblem& problem, const ProcessGrid& grid, int size) {
  return {Vector(size), TallMatrix(grid, problem.family.layout().owned(), size)};
}

Eigenbasis dense_basis(const Eigenproblem& problem, int count, const ProcessGrid& grid) {
  Eigenpairs pairs = solve_densely(problem);
  make_canonical(problem, pairs);
  const int size = cut_after_cluster(pairs.values, count, cluster_gap);
  Eigenbasis basis = empty_basis(problem, grid, size);
  std::copy_n(pairs.values.begin(), size, basis.values.begin());
  grid.ensemble.broadcast(basis.values);
  basis.vectors.deliver_columns({0, grid.ensemble.is_root() ? size : 0}, pairs.vectors);
  return basis;
}

/// One group's work on slices.
class SliceSolver {
 public:
  SliceSolver(const Eigenproblem& problem, Solver& solver, Eigensolver method, int largest_count)
      : problem_(problem), solver_(solver) {
    if (method == Eigensolver::slepc) {
      slepc_.emplace(problem, solver);
    } else {
      lanczos_.emplace(problem, solver, largest_count);
    }
  }

  Eigenpairs solve(const Slice& slice, bool may_stop, Log& log) {
    const std::function<void()> progress = [&log, may_stop, first = slice.first,
                                            solved = 0]() mutable {
      log.progress(fmt::format("eigenbasis: {} eigenpairs, and {} solves for the next", first,
                               solved += lanes));
      if (may_stop) log.stopping_point();
    };
    if (lanczos_) lanczos_->on_progress(progress);
    Eigenpairs pairs = slepc_ ? slepc_->solve(slice) : lanczos_.value().solve(slice);
    // Without an upper end it is the only slice, and nothing has counted its eigenvalues.
    if (slice.upper == infinity) {
      slepc_.reset();
      lanczos_.reset();
      log.say(
          fmt::format("eigenbasis: a search among the other vectors found {} missed eigenvalues",
                      add_missed_pairs(problem_, solver_, pairs, progress)));
    }
    make_canonical(problem_, pairs);
    return pairs;
  }

 private:
  const Eigenproblem& problem_;
  Solver& solver_;
  std::optional<BlockLanczos> lanczos_;
  std::optional<SlepcEigensolver> slepc_;
};

Eigenbasis sliced_basis(const Eigenproblem& problem, int count, const ProcessGrid& grid,
                        ColumnStore& store, Log& log, Eigensolver method) {
  const std::unique_ptr<Solver> solver = problem.family.make_solver();
  const bool is_counted = method == Eigensolver::slepc
                              ? SlepcEigensolver::takes_slices(problem.family)
                              : problem.family.kind() == SolverKind::direct;
  std::vector<Slice> slices = is_counted ? plan_slices(problem, *solver, count, grid.ensemble)
                                         : std::vector{Slice::lowest(problem, count)};
  int largest = 0;
  for (const Slice& slice : slices) largest = std::max(largest, slice.count);
  if (std::max(BlockLanczos::capacity_for(largest) + 2 * lanes,
               is_counted ? 0 : room_for_missed_pairs(count)) > problem.family.unknowns()) {
    store.discard();
    return dense_basis(problem, count, grid);
  }
  Eigenbasis basis = empty_basis(problem, grid, slices.back().first + slices.back().count);
  int stored = store.load(basis.vectors, basis.values);
  // Vectors from two different slicings might not be orthogonal inside a cluster.
  if (std::none_of(slices.begin(), slices.end(),
                   [&](const Slice& slice) { return slice.first + slice.count == stored; })) {
    store.discard();
    stored = 0;
  }
  std::erase_if(slices, [&](const Slice& slice) { return slice.first + slice.count <= stored; });

  // Within a slice, only where no other group works and no finished slice would be lost.
  const bool may_stop = grid.ensemble.size() == 1 && (slices.size() == 1 || !store.keeps());
  std::optional<SliceSolver> slice_solver;
  for (std::size_t round = 0; round < slices.size(); round += grid.ensemble.size()) {
    log.progress(fmt::format("eigenbasis: {} of {} eigenpairs", slices[round].first, basis.size()));
    const std::size_t mine = round + grid.ensemble.rank();
    Eigenpairs pairs;
    Range columns;
    // A failure is on all the ranks of a group, but perhaps in that group alone.
    grid.ensemble.together([&] {
      if (mine >= slices.size()) return;
      if (!slice_solver) slice_solver.emplace(problem, *solver, method, largest);
      pairs = slice_solver->solve(slices[mine], may_stop, log);
      columns = {slices[mine].first, slices[mine].first + slices[mine].count};
    });
    basis.vectors.deliver_columns(columns, pairs.vectors);
    const Vector values = grid.ensemble.all_gather<double>(pairs.values);
    std::copy(values.begin(), values.end(), basis.values.begin() + slices[round].first);
    store.offer(basis.vectors, basis.values, slices[round].first + static_cast<int>(values.size()));
    if (!store.keeps()) log.stopping_point();
  }
  return basis;
}

}  // namespace

Matrix Eigenbasis::combine(const Space& space, const Comm& ensemble, ConstView coefficients) const {
  Matrix result(space.size(), block_width(coefficients.rows));
  const Range share = vectors.share();
  multiply(vectors.local().view().col_range(0, coefficients.cols), Op::plain, coefficients,
           Op::transposed,
           result.view()
               .row_range(static_cast<int>(share.begin), share.size())
               .col_range(0, coefficients.rows));
  ensemble.sum_in_place(result.values());
  space.layout().update_ghosts(result);
  return result;
}

Eigenbasis compute_eigenbasis(const Eigenproblem& problem, int count, const ProcessGrid& grid,
                              ColumnStore& store, Log& log, Eigensolver method) {
  if (const int stored = store.complete_columns(); stored >= count) {
    Eigenbasis basis = empty_basis(problem, grid, stored);
    store.load(basis.vectors, basis.values);
    return basis;
  }
  const int largest_slice = std::min(count, slice_target(problem.weyl.dim));
  const bool small = problem.family.unknowns() < (method == Eigensolver::slepc ? 1L : 2L) *
                                                     BlockLanczos::capacity_for(largest_slice);
  if (small) store.discard();
  Eigenbasis basis = small ? dense_basis(problem, count, grid)
                           : sliced_basis(problem, count, grid, store, log, method);
  store.offer(basis.vectors, basis.values, basis.size());
  return basis;
}

TallMatrix map_basis(const Eigenbasis& basis, int modes, const Space& space,
                     const ProcessGrid& grid, int rows, ColumnStore& store,
                     const std::function<void(const Matrix&, View)>& map,
                     const std::function<void(int)>& progress) {
  TallMatrix result(grid, rows, modes);
  Vector eigenvalues = basis.values;
  eigenvalues.resize(modes);
  const int groups = grid.ensemble.size();
  const int width = modes > lanes * groups ? 2 * lanes : lanes;
  Matrix block(space.size(), width);
  Matrix columns(rows, width);
  for (int done = store.load(result, eigenvalues); done < modes;) {
    progress(done);
    const int first = std::min(done + grid.ensemble.rank() * width, modes);
    const Range mine{first, std::min(first + width, modes)};
    basis.vectors.fetch_columns(mine, block);
    if (mine.size() > 0) {
      space.layout().update_ghosts(block);
      map(block, columns);
    }
    result.deliver_columns(mine, columns);
    done = std::min(done + groups * width, modes);
    store.offer(result, eigenvalues, done);
  }
  return result;
}

int cut_after_cluster(std::span<const double> values, int count, double relative_gap) {
  while (count < std::ssize(values) &&
         values[count] - values[count - 1] <= relative_gap * values[count]) {
    ++count;
  }
  return count;
}

}  // namespace eigenbayes::detail

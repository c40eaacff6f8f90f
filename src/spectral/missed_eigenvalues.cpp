#include "spectral/missed_eigenvalues.hpp"

#include <numeric>

#include "spectral/lanczos.hpp"

namespace eigenbayes::detail {
namespace {

/// The look for one more eigenvalue stops at this residual, with solves that are as good as that
/// needs. Its Ritz value is then too high by less than the margin.
constexpr double loose_residual = 2e-2;
constexpr double loose_solves = 1e-3;
constexpr double margin = 5e-3;
/// An eigenvalue that is no further below the last is a copy of it.
constexpr double same_value = 1e-9;

/// The lowest of both, as many as the first has. Returns how many of those are new.
int merge(Eigenpairs& pairs, const Eigenpairs& more) {
  const auto count = static_cast<int>(pairs.values.size());
  int taken = 0;
  while (taken < std::min(count, static_cast<int>(more.values.size())) &&
         more.values[taken] < (1 - same_value) * pairs.values[count - 1 - taken])
    ++taken;
  for (int k = 0; k < taken; ++k) {
    pairs.values[count - 1 - k] = more.values[k];
    pairs.vectors.set_column(count - 1 - k, more.vectors.column(k));
  }
  std::vector<int> order(count);
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](int j) { return pairs.values[j]; });
  const auto sort = [&](std::span<double> row) {
    const Vector before(row.begin(), row.end());
    for (int j = 0; j < count; ++j) row[j] = before[order[j]];
  };
  sort(pairs.values);
  for (int i = 0; i < pairs.vectors.rows(); ++i) sort(pairs.vectors.row(i));
  return taken;
}

}  // namespace

int room_for_missed_pairs(int count) {
  return count + BlockLanczos::capacity_for(lanes) + 2 * lanes;
}

int add_missed_pairs(const Eigenproblem& problem, Solver& solver, Eigenpairs& pairs,
                     const std::function<void()>& progress) {
  BlockLanczos lanczos(problem, solver, lanes);
  lanczos.on_progress(progress);
  for (int missed = 0;;) {
    lanczos.deflate(pairs.vectors);
    solver.set_tolerance(loose_solves);
    const double next = lanczos.solve(Slice::lowest(problem, 1), loose_residual).values[0];
    solver.set_tolerance(Solver::strictest_tolerance);
    if (next > (1 + margin) * pairs.values.back()) return missed;
    const int taken = merge(pairs, lanczos.solve(Slice::lowest(problem, lanes)));
    if (taken == 0) return missed;
    missed += taken;
  }
}

}  // namespace eigenbayes::detail

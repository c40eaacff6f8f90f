#include "linalg/aggregation.hpp"

#include <petscksp.h>
#include <numeric>

#include "core/sorted.hpp"
#include "linalg/petsc_matrix.hpp"

namespace eigenbayes::detail {
namespace {

/// Couplings below this share of the diagonal join no aggregate, so that coarsening follows jumps
/// of the material and stretched cells.
constexpr double weak_coupling = 0.01;
constexpr int coarsest_unknowns = 100;

/// PETSc's interpolation has the rows `owned_rows` of the finer layout. The ghosts get copies.
Coarsening localised(Mat interpolation, const Layout& finer, std::span<const int> owned_rows) {
  PetscInt first_row = 0;
  PetscInt first = 0;
  PetscInt end = 0;
  check(MatGetOwnershipRange(interpolation, &first_row, nullptr));
  check(MatGetOwnershipRangeColumn(interpolation, &first, &end));
  const auto for_each_row = [&](const auto& visit) {
    for (PetscInt i = 0; i < std::ssize(owned_rows); ++i) {
      PetscInt count = 0;
      const PetscInt* columns = nullptr;
      const double* values = nullptr;
      check(MatGetRow(interpolation, first_row + i, &count, &columns, &values));
      visit(owned_rows[i], std::span(columns, count), values);
      check(MatRestoreRow(interpolation, first_row + i, &count, &columns, &values));
    }
  };
  double longest = 1;
  for_each_row([&](int /*row*/, auto columns, const double* /*values*/) {
    longest = std::max(longest, static_cast<double>(columns.size()));
  });
  // Each row as pairs of a column and a value, padded with zeros.
  Matrix pairs(finer.local(), 2 * static_cast<int>(finer.comm().max(longest)));
  for_each_row([&](int row, auto columns, const double* values) {
    for (int k = 0; k < std::ssize(columns); ++k) {
      pairs(row, 2 * k) = static_cast<double>(columns[k]);
      pairs(row, 2 * k + 1) = values[k];
    }
  });
  finer.update_ghosts(pairs);

  const auto for_each_entry = [&](int row, const auto& visit) {
    for (int k = 0; k < pairs.cols(); k += 2) {
      if (pairs(row, k + 1) != 0)
        visit(static_cast<std::int64_t>(pairs(row, k)), pairs(row, k + 1));
    }
  };
  const auto is_owned = [&](std::int64_t column) { return column >= first && column < end; };
  std::vector<std::int64_t> ghosts;
  for (int row = 0; row < pairs.rows(); ++row) {
    for_each_entry(row, [&](std::int64_t column, double /*value*/) {
      if (!is_owned(column)) ghosts.push_back(column);
    });
  }
  ghosts = sorted_distinct(std::move(ghosts));
  const auto owned = static_cast<int>(end - first);
  SparseRows rows;
  for (int row = 0; row < pairs.rows(); ++row) {
    for_each_entry(row, [&](std::int64_t column, double value) {
      rows.add(static_cast<int>(is_owned(column) ? column - first
                                                 : std::ranges::lower_bound(ghosts, column) -
                                                       ghosts.begin() + owned),
               value);
    });
    rows.end_row();
  }
  return {std::make_shared<const Layout>(finer.comm(), owned, std::move(ghosts)), std::move(rows)};
}

}  // namespace

std::vector<Coarsening> aggregate(const SystemFamily& family, std::span<const double> entries) {
  const FreeNumbering free(family);
  const OwnedMat matrix = petsc_matrix(free, family.pattern(), entries);
  check(MatSetOption(matrix, MAT_SPD, PETSC_TRUE));
  Handle<PC, PCDestroy> gamg;
  check(PCCreate(family.layout().comm().get(), gamg.out()));
  check(PCSetOptionsPrefix(gamg, "coarse_"));
  check(PCSetOperators(gamg, matrix, matrix));
  check(PCSetType(gamg, PCGAMG));
  std::array threshold{weak_coupling};
  check(PCGAMGSetThreshold(gamg, threshold.data(), 1));
  check(PCGAMGSetCoarseEqLim(gamg, coarsest_unknowns));
  check(PCSetFromOptions(gamg));
  // Aggregates of neighbours' neighbours would double the iterations. PETSc 3.18 turns them on
  // again when it reads the options, so this comes after.
  check(PCGAMGSetAggressiveLevels(gamg, 0));
  check(PCSetUp(gamg));

  PetscInt levels = 0;
  check(PCMGGetLevels(gamg, &levels));
  std::vector<Coarsening> coarsenings;
  std::vector<int> owned_rows = free.owned_rows();
  for (PetscInt level = levels - 1; level > 0; --level) {
    Mat interpolation = nullptr;
    check(PCMGGetInterpolation(gamg, level, &interpolation));
    coarsenings.push_back(
        localised(interpolation, coarsenings.empty() ? family.layout() : *coarsenings.back().layout,
                  owned_rows));
    owned_rows.resize(coarsenings.back().layout->owned());
    std::iota(owned_rows.begin(), owned_rows.end(), 0);
  }
  return coarsenings;
}

}  // namespace eigenbayes::detail

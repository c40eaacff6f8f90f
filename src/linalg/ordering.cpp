#include "linalg/ordering.hpp"

#include <cholmod.h>

#include <numeric>

#include "core/error.hpp"

namespace eigenbayes::detail {
namespace {

using Long = SuiteSparse_long;

struct Cholmod {
  cholmod_common common{};
  cholmod_sparse* graph = nullptr;
  cholmod_factor* symbolic = nullptr;

  Cholmod() {
    cholmod_l_start(&common);
    common.print = 0;
    common.nmethods = 1;
    common.supernodal = CHOLMOD_SUPERNODAL;
    // A panel costs the same however few pivots it has, but wider supernodes gain nothing.
    common.nrelax[0] = lanes;
    // The shares of zeros that merging may bring into small, middling and large supernodes.
    common.zrelax[0] = 0.6;
    common.zrelax[1] = 0.1;
    common.zrelax[2] = 0.01;
  }
  Cholmod(const Cholmod&) = delete;
  Cholmod& operator=(const Cholmod&) = delete;
  ~Cholmod() {
    cholmod_l_free_factor(&symbolic, &common);
    cholmod_l_free_sparse(&graph, &common);
    cholmod_l_finish(&common);
  }

  /// Keeps this ordering if it is the first or needs fewer operations.
  void try_ordering(int ordering) {
    const double best = common.fl;
    common.method[0].ordering = ordering;
    cholmod_factor* candidate = cholmod_l_analyze(graph, &common);
    if (candidate != nullptr && (symbolic == nullptr || common.fl < best)) {
      std::swap(candidate, symbolic);
    }
    cholmod_l_free_factor(&candidate, &common);
    if (symbolic == nullptr) fail("CHOLMOD could not order the matrix (status {})", common.status);
  }
};

}  // namespace

Supernodes find_supernodes(const Pattern& pattern, const std::vector<bool>& fixed,
                           double expected_solves) {
  std::vector<int> free_rows;
  std::vector<int> free_index(pattern.rows(), -1);
  for (int i = 0; i < pattern.rows(); ++i) {
    if (fixed[i]) continue;
    free_index[i] = static_cast<int>(free_rows.size());
    free_rows.push_back(i);
  }
  const std::size_t size = free_rows.size();
  if (size == 0) return {{0}, {}};

  Cholmod cholmod;
  cholmod.graph = cholmod_l_allocate_sparse(size, size, (pattern.entries() + pattern.rows()) / 2, 1,
                                            1, 1, CHOLMOD_PATTERN, &cholmod.common);
  if (cholmod.graph == nullptr) throw std::bad_alloc();
  auto* starts = static_cast<Long*>(cholmod.graph->p);
  auto* indices = static_cast<Long*>(cholmod.graph->i);
  for (std::size_t j = 0; j < size; ++j) {
    starts[j + 1] = starts[j];
    for (const int i : pattern.row(free_rows[j])) {
      if (!fixed[i] && i <= free_rows[j]) indices[starts[j + 1]++] = free_index[i];
    }
  }

  // Nested dissection takes as long as some 2e4 operations for each entry of the matrix, and
  // saves about a third of the work. A solve takes four operations for each entry of the factor.
  constexpr double break_even_per_entry = 6e4;
  constexpr double assumed_factorisations = 5;
  cholmod.try_ordering(CHOLMOD_AMD);
  const double work =
      assumed_factorisations * cholmod.common.fl + 4 * expected_solves * cholmod.common.lnz;
  if (work > break_even_per_entry * static_cast<double>(starts[size]))
    cholmod.try_ordering(CHOLMOD_METIS);

  const cholmod_factor& symbolic = *cholmod.symbolic;
  const auto* order = static_cast<const Long*>(symbolic.Perm);
  const auto* first_pivot = static_cast<const Long*>(symbolic.super);
  const auto* row_start = static_cast<const Long*>(symbolic.pi);
  const auto* rows = static_cast<const Long*>(symbolic.s);
  Supernodes result{{first_pivot, first_pivot + symbolic.nsuper + 1}, {}};
  result.rows.row_start.assign(row_start, row_start + symbolic.nsuper + 1);
  for (Long k = 0; k < row_start[symbolic.nsuper]; ++k) {
    result.rows.columns.push_back(free_rows[order[rows[k]]]);
  }
  return result;
}

std::vector<int> dissection_places(int size, std::vector<int> rows, std::vector<int> columns) {
  Cholmod cholmod;
  cholmod.graph = cholmod_l_allocate_sparse(size, size, rows.size(), 0, 1, -1, CHOLMOD_PATTERN,
                                            &cholmod.common);
  if (cholmod.graph == nullptr) throw std::bad_alloc();
  auto* starts = static_cast<Long*>(cholmod.graph->p);
  auto* indices = static_cast<Long*>(cholmod.graph->i);
  for (const int column : columns) ++starts[column - 1];
  std::partial_sum(starts, starts + size + 1, starts);
  for (std::size_t k = 0; k < rows.size(); ++k) indices[--starts[columns[k] - 1]] = rows[k] - 1;
  rows = columns = std::vector<int>();
  // Entries between ranks come from both.
  Long kept = 0;
  for (int j = 0; j < size; ++j) {
    Long* first = indices + std::exchange(starts[j], kept);
    std::sort(first, indices + starts[j + 1]);
    kept = std::move(first, std::unique(first, indices + starts[j + 1]), indices + kept) - indices;
  }
  starts[size] = kept;

  std::vector<Long> order(size);
  if (cholmod_l_metis(cholmod.graph, nullptr, 0, 0, order.data(), &cholmod.common) == 0 &&
      cholmod_l_amd(cholmod.graph, nullptr, 0, order.data(), &cholmod.common) == 0) {
    fail("CHOLMOD could not order the matrix (status {})", cholmod.common.status);
  }
  std::vector<int> places(size);
  for (int k = 0; k < size; ++k) places[order[k]] = k + 1;
  return places;
}

}  // namespace eigenbayes::detail

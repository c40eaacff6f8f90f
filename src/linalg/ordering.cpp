#include "linalg/ordering.hpp"

#include <cholmod.h>

#include <climits>
#include <cmath>
#include <numeric>

#include "core/error.hpp"

namespace eigenbayes::detail {
namespace {

using Long = SuiteSparse_long;

/// CHOLMOD's analysis of the graph between some rows, the last of which are not to be moved.
struct Cholmod {
  cholmod_common common{};
  cholmod_sparse* graph = nullptr;
  cholmod_factor* symbolic = nullptr;
  double operations = HUGE_VAL;  ///< of that one
  double factor_entries = 0;

  Cholmod(const Pattern& pattern, const std::vector<int>& rows, Merging merging) {
    // The size of `common` differs between versions.
    if (cholmod_l_version(nullptr) / 1000 != CHOLMOD_MAIN_VERSION)
      fail(
          "CHOLMOD's header and library are of different versions. Set CHOLMOD_INCLUDE_DIR and "
          "build again.");
    cholmod_l_start(&common);
    common.print = 0;
    common.nmethods = 1;
    common.supernodal = CHOLMOD_SUPERNODAL;
    // A panel costs the same however few pivots it has, but wider supernodes gain nothing.
    common.nrelax[0] = merging == Merging::sparing ? 1 : lanes;
    // The shares of zeros that merging may bring into small, middling and large supernodes.
    common.zrelax[0] = merging == Merging::sparing ? 0.15 : 0.6;
    common.zrelax[1] = 0.1;
    common.zrelax[2] = 0.01;

    std::vector<int> index(pattern.rows(), INT_MAX);
    for (int j = 0; j < std::ssize(rows); ++j) index[rows[j]] = j;
    graph = cholmod_l_allocate_sparse(rows.size(), rows.size(),
                                      (pattern.entries() + pattern.rows()) / 2, 0, 1, 1,
                                      CHOLMOD_PATTERN, &common);
    if (graph == nullptr) throw std::bad_alloc();
    auto* starts = static_cast<Long*>(graph->p);
    auto* indices = static_cast<Long*>(graph->i);
    for (int j = 0; j < std::ssize(rows); ++j) {
      starts[j + 1] = starts[j];
      for (const int i : pattern.row(rows[j])) {
        if (index[i] <= j) indices[starts[j + 1]++] = index[i];
      }
    }
  }
  Cholmod(const Cholmod&) = delete;
  Cholmod& operator=(const Cholmod&) = delete;
  ~Cholmod() {
    cholmod_l_free_factor(&symbolic, &common);
    cholmod_l_free_sparse(&graph, &common);
    cholmod_l_finish(&common);
  }

  double entries() const { return static_cast<double>(static_cast<Long*>(graph->p)[graph->ncol]); }

  /// Keeps this ordering if it is the first or needs fewer operations.
  void try_ordering(int ordering, Long* given = nullptr) {
    common.method[0].ordering = ordering;
    cholmod_factor* candidate = cholmod_l_analyze_p(graph, given, nullptr, 0, &common);
    if (candidate != nullptr && common.fl < operations) {
      std::swap(candidate, symbolic);
      operations = common.fl;
      factor_entries = common.lnz;
    }
    cholmod_l_free_factor(&candidate, &common);
    if (symbolic == nullptr) fail("CHOLMOD could not order the matrix (status {})", common.status);
  }

  /// Minimum degree, with the rows from `movable` on at the end.
  void try_minimum_degree(std::size_t movable) {
    if (movable == graph->ncol) return try_ordering(CHOLMOD_AMD);
    std::vector<Long> sets(movable, 0);
    sets.resize(graph->ncol, 1);
    std::vector<Long> order(graph->ncol);
    if (cholmod_l_camd(graph, nullptr, 0, sets.data(), order.data(), &common) == 0)
      throw std::bad_alloc();
    try_given(order, movable);
  }

  /// The same for nested dissection.
  void try_dissection(std::size_t movable) {
    if (movable == graph->ncol) return try_ordering(CHOLMOD_METIS);
    cholmod_sparse leading = *graph;  // The upper triangle's first columns have no later rows.
    leading.nrow = leading.ncol = movable;
    std::vector<Long> order(graph->ncol);
    if (cholmod_l_metis(&leading, nullptr, 0, 0, order.data(), &common) != 0)
      try_given(order, movable);
  }

  /// Tries an order of the movable rows. False if it is clearly worse than the best before.
  bool is_competitive(std::vector<Long> order) {
    constexpr double margin = 1.1;
    const std::size_t movable = order.size();
    order.resize(graph->ncol);
    try_given(order, movable);
    return common.fl < margin * operations;
  }

  void try_given(std::vector<Long>& order, std::size_t movable) {
    std::iota(order.begin() + static_cast<Long>(movable), order.end(), movable);
    try_ordering(CHOLMOD_GIVEN, order.data());
  }
};

// CHOLMOD's postorder may have moved some of the rows from `movable` on forward, but only past rows
// that they have nothing to do with. So leaving them out changes no other pivot's rows.
Supernodes supernodes_of(const cholmod_factor& symbolic, const std::vector<int>& rows,
                         int movable) {
  const auto* order = static_cast<const Long*>(symbolic.Perm);
  const auto* first_pivot = static_cast<const Long*>(symbolic.super);
  const auto* row_start = static_cast<const Long*>(symbolic.pi);
  const auto* places = static_cast<const Long*>(symbolic.s);
  Supernodes result{{0}, {}};
  std::vector<int> late;
  for (std::size_t s = 0; s < symbolic.nsuper; ++s) {
    const auto pivots = static_cast<int>(std::count_if(
        order + first_pivot[s], order + first_pivot[s + 1], [&](Long j) { return j < movable; }));
    if (pivots == 0) continue;
    late.clear();
    for (Long k = row_start[s]; k < row_start[s + 1]; ++k) {
      const auto j = static_cast<int>(order[places[k]]);
      j < movable ? result.rows.columns.push_back(rows[j]) : late.push_back(j);
    }
    std::ranges::sort(late);
    for (const int j : late) result.rows.columns.push_back(rows[j]);
    result.rows.end_row();
    result.first_pivot.push_back(result.first_pivot.back() + pivots);
  }
  return result;
}

}  // namespace

std::vector<int> dissection_order(const CellSpans& spans) {
  int cells = 0;
  for (const auto [first, last] : spans) cells = std::max(cells, last + 1);
  std::vector<std::array<int, 3>> keys;  // the end of each row's run, its length, and the row
  for (const auto [first, last] : spans) {
    int begin = 0;
    int end = cells;
    for (int middle = end / 2; end - begin > 1 && (last < middle || first >= middle);
         middle = begin + (end - begin) / 2)
      (last < middle ? end : begin) = middle;
    keys.push_back({end, end - begin, static_cast<int>(keys.size())});
  }
  std::ranges::sort(keys);
  std::vector<int> order;
  order.reserve(keys.size());
  for (const std::array<int, 3>& key : keys) order.push_back(key[2]);
  return order;
}

Supernodes find_supernodes(const Pattern& pattern, const std::vector<bool>& fixed,
                           double expected_solves, std::span<const int> last,
                           std::span<const int> suggested, Merging merging) {
  std::vector<bool> is_left_out = fixed;
  for (const int row : last) is_left_out[row] = true;
  std::vector<int> rows;
  for (int i = 0; i < pattern.rows(); ++i) {
    if (!is_left_out[i]) rows.push_back(i);
  }
  const auto movable = static_cast<int>(rows.size());
  if (movable == 0) return {{0}, {}};
  rows.insert(rows.end(), last.begin(), last.end());

  // Nested dissection takes as long as some 2e4 operations for each entry of the matrix, and
  // saves about a third of the work. A solve takes four operations for each entry of the factor.
  constexpr double break_even_per_entry = 6e4;
  constexpr double assumed_factorisations = 5;
  Cholmod cholmod(pattern, rows, merging);
  cholmod.try_minimum_degree(movable);
  const double work =
      assumed_factorisations * cholmod.operations + 4 * expected_solves * cholmod.factor_entries;
  if (work > break_even_per_entry * cholmod.entries()) {
    std::vector<Long> order;
    for (const int row : suggested) {
      if (!is_left_out[row])
        order.push_back(std::lower_bound(rows.begin(), rows.begin() + movable, row) - rows.begin());
    }
    if (order.empty() || !cholmod.is_competitive(std::move(order))) cholmod.try_dissection(movable);
  }
  return supernodes_of(*cholmod.symbolic, rows, movable);
}

}  // namespace eigenbayes::detail

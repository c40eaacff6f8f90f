#include "physics/cellwise_matrix.hpp"

#include <cstring>
#include <numeric>

#include "fem/cube_axis.hpp"
#include "linalg/batches.hpp"
#include "linalg/dense.hpp"
#include "linalg/kernels.hpp"
#include "mesh/cell_map.hpp"
#include "physics/cube_stiffness.hpp"

namespace eigenbayes::detail {

namespace {

/// The columns of one product, and the rows of the table in it. Its blocks then stay in the cache.
constexpr int columns_at_once = 96;
constexpr int entries_at_once = 24;
/// A larger table (32 MB) is made again for each product. Only tetrahedra of high degree have
/// one, and only to estimate an error.
constexpr double most_kept_entries = 4e6;
/// From this degree on, a hexahedron's matrix costs less by sum factorisation than from the table.
constexpr int least_factorised_degree = 3;
/// A term of the metric that is this small beside the diagonal ones is rounding.
constexpr double negligible_term = 1e-13;

/// result = left right. BLAS would spend as long packing blocks this small as multiplying them.
void multiply_small(ConstView left, ConstView right, View result) {
  set_zero(result);
  add_rows(right, left, result);
}

template <class Width>
void add_entries(const double* __restrict from, Width width, double* __restrict to) {
  for (int c = 0; c < width; ++c) to[c] += from[c];
}

/// With G the metric at a quadrature point and D the reference gradients there, a cell's matrix is
/// the sum of a D' G D. The products of the D are one table for all cells.
///
/// The blocks below have a column for each of some cells and each column of the caller's block.
class CellwiseMatrix final : public ConductivityMatrix {
 public:
  CellwiseMatrix(const Space& space, std::span<const int> site_class, std::span<const Frame> roots)
      : space_(space), cells_(space.mesh().local().cell_count()) {
    const Quadrature rule = conduction_rule(space.element().cell(), space.degree());
    const Tabulation table = space.element().tabulate(rule.points);
    points_ = rule.size();
    derivatives_ = Matrix(points_ * space.mesh().dim(), space.element().size());
    for (int k = 0; k < space.mesh().dim(); ++k)
      copy(table.derivatives[k], derivatives_.view().row_range(k * points_, points_));
    for (int q = 0; q < points_; ++q) {
      for (int cell = 0; cell < cells_; ++cell) classes_.push_back(site_class[cell * points_ + q]);
    }
    for (int i = 0; i < derivatives_.cols(); ++i) {
      for (int cell = 0; cell < cells_; ++cell) nodes_.push_back(space.cell_nodes(cell)[i]);
      for (int j = 0; j <= i; ++j) pairs_.push_back({i, j});
    }
    by_node_ = transposed(derivatives_);
    if (space.element().cell().shape == Shape::hexahedron) tabulate_axis();
    find_metrics(rule, roots);
    if (axis_) cube_classes_.assign(site_class.begin(), site_class.end());
  }

  void assemble(ConstView a, View entries) override {
    set_zero(entries);
    if (cube_ && a.cols == 1) return add_cubes(*cube_, a.values(), entries.values());
    if (places_.empty()) place_entries();
    add_by_table(a, entries);
    with_width(a.cols, [&](auto width) {
      for (const auto [lower, upper] : mirrored_)
        std::memcpy(&entries(lower, 0), &entries(upper, 0), width * sizeof(double));
    });
  }

  void apply(ConstView a, ConstView u, View result) override {
    if (goes_by_axes(result.cols)) {
      return fill_by_batches(result, work_[0], [&](int first, View batch) {
        set_zero(batch);
        kernels().conduct_cubes(cubes(), batch_from(a, first, work_[1]).data,
                                batch_from(u, first, work_[2]).data, batch.data);
      });
    }
    set_zero(result);
    for_each_run(result.cols, [&](auto width, int first, int count) {
      const View slopes = slopes_of(u, first, count, width, work_[1]);
      const View values = gather(a, classes_, points_, first, count, width, work_[0]);
      const View fluxes = reshaped(work_[2], slopes.rows, slopes.cols);
      set_zero(fluxes);
      for_each_term(first, [&](int q, int left, int right, const double* metric) {
        const double* slope = &slopes(right, 0);
        const double* value = &values(q, 0);
        double* flux = &fluxes(left, 0);
        for_each_column(count, width,
                        [=](int cell, int k) { flux[k] += metric[cell] * value[k] * slope[k]; });
      });
      const View loads = reshaped(work_[0], derivatives_.cols(), slopes.cols);
      multiply_small(by_node_, fluxes, loads);
      scatter(loads, nodes_, first, width, result);
    });
  }

  void sensitivity(ConstView v, ConstView u, View result) override {
    if (goes_by_axes(result.cols) && result.cols == v.cols) {
      return fill_by_batches(result, work_[0], [&](int first, View batch) {
        set_zero(batch);
        kernels().cube_energies(cubes(), batch_from(v, first, work_[1]).data,
                                batch_from(u, first, work_[2]).data, batch.data);
      });
    }
    set_zero(result);
    for_each_run(v.cols, [&](auto width, int first, int count) {
      const View of_v = slopes_of(v, first, count, width, work_[1]);
      const View of_u = slopes_of(u, first, count, width, work_[2]);
      const View energies = reshaped(work_[0], points_, of_v.cols);
      set_zero(energies);
      for_each_term(first, [&](int q, int left, int right, const double* metric) {
        const double* one = &of_v(left, 0);
        const double* other = &of_u(right, 0);
        double* energy = &energies(q, 0);
        for_each_column(count, width,
                        [=](int cell, int k) { energy[k] += metric[cell] * one[k] * other[k]; });
      });
      if (result.cols == width) return scatter(energies, classes_, first, width, result);
      for (int q = 0; q < points_; ++q) {
        const int* classes = &classes_[static_cast<std::size_t>(q) * cells_ + first];
        for (int cell = 0; cell < count; ++cell) {
          const double* columns = &energies(q, cell * width);
          result(classes[cell], 0) += std::accumulate(columns, columns + int{width}, 0.0);
        }
      }
    });
  }

 private:
  /// One entry of the metric, which includes the quadrature's weight, at each point of each cell.
  struct Term {
    int row;
    int column;
    Matrix metric;
    Matrix by_cell;  ///< its transpose, once Cubes have needed it
  };

  int term_count() const { return static_cast<int>(terms_.size()); }

  void add_by_table(ConstView a, View entries) {
    for_each_run(a.cols, [&](auto width, int first, int count) {
      const View weights = reshaped(work_[0], points_ * term_count(), count * width);
      const View values = gather(a, classes_, points_, first, count, width, work_[1]);
      for (int row = 0; row < weights.rows; ++row) {
        const double* metric = &terms_[row / points_].metric(row % points_, first);
        const double* from = &values(row % points_, 0);
        double* to = &weights(row, 0);
        for_each_column(count, width, [=](int cell, int k) { to[k] = metric[cell] * from[k]; });
      }
      for (int entry = 0; entry < std::ssize(pairs_); entry += entries_at_once) {
        const Matrix& table = table_from(entry);
        const View matrices = reshaped(work_[1], table.rows(), weights.cols);
        multiply_small(table, weights, matrices);
        scatter(matrices, std::span(places_).subspan(static_cast<std::size_t>(entry) * cells_),
                first, width, entries);
      }
    });
  }

  /// Calls `visit` with each row of each cell's matrix, and the place in the pattern of each node's
  /// entry in that row.
  template <class Visit>
  void for_each_cell_row(const Visit& visit) const {
    const Pattern& pattern = space_.pattern();
    std::vector<int> place(space_.size());
    for (int cell = 0; cell < cells_; ++cell) {
      for (int i = 0; const int node : space_.cell_nodes(cell)) {
        for (auto k = pattern.row_start[node]; k < pattern.row_start[node + 1]; ++k)
          place[pattern.columns[k]] = static_cast<int>(k);
        visit(cell, i++, place);
      }
    }
  }

  // Whole rows are added in turn, since a triangle and its mirror image would miss the cache.
  void add_cubes(CubeStiffness& cube, std::span<const double> a, std::span<double> entries) {
    if (row_places_.empty()) {
      row_places_.reserve(cells_ * in_cube_[0].size() * in_cube_[1].size());
      for_each_cell_row([&](int cell, int /*i*/, std::span<const int> place) {
        for (const int node : space_.cell_nodes(cell)) row_places_.push_back(place[node]);
      });
    }
    Vector weights(points_);
    const int* place = row_places_.data();
    for (int cell = 0; cell < cells_; ++cell) {
      cube.clear();
      for (const auto& [row, column, metric, by_cell] : terms_) {
        for (int q = 0; q < points_; ++q)
          weights[q] = metric(q, cell) * a[classes_[static_cast<std::size_t>(q) * cells_ + cell]];
        cube.add(row, column, weights);
        if (row != column) cube.add(column, row, weights);
      }
      for (const int row : in_cube_[0]) {
        const double* values = &cube.values()[row];
        for (const int column : in_cube_[1]) entries[*place++] += values[column];
      }
    }
  }

  /// At a low degree that pays only for a batch.
  bool goes_by_axes(int width) const {
    return axis_ && axis_->has_kernels() &&
           (width == batch_width || space_.degree() > least_factorised_degree);
  }

  void tabulate_axis() {
    const CubeAxis& axis = axis_.emplace(space_.degree());
    if (space_.degree() < least_factorised_degree) return;
    const CubeStiffness& cube = cube_.emplace(axis.table);
    for (int i = 0; i < derivatives_.cols(); ++i) {
      in_cube_[0].push_back(cube.place(i, 0));
      in_cube_[1].push_back(cube.place(0, i));
    }
  }

  Cubes cubes() {
    Cubes all = axis_.value().cubes(space_);
    all.classes = cube_classes_.data();
    for (Term& term : terms_) {
      if (term.by_cell.rows() == 0) term.by_cell = transposed(term.metric);
      all.metric[term.row][term.column] = all.metric[term.column][term.row] = term.by_cell.data();
    }
    return all;
  }

  void find_metrics(const Quadrature& rule, std::span<const Frame> roots) {
    for (int k = 0; k < space_.mesh().dim(); ++k) {
      for (int l = 0; l <= k; ++l) terms_.push_back({k, l, Matrix(points_, cells_)});
    }
    TabulatedMap map(space_.mesh().local(), rule.points);
    for (int cell = 0; cell < cells_; ++cell) {
      const std::vector<MappedPoint>& mapped = map.map(cell);
      for (int q = 0; q < points_; ++q) {
        const Frame dual =
            gradient_map(mapped[q].jacobian, roots, static_cast<std::size_t>(cell) * points_ + q);
        const double weight = rule.weights[q] * std::abs(mapped[q].jacobian.determinant());
        for (Term& term : terms_) {
          const Point& left = dual.columns[term.row];
          const Point& right = dual.columns[term.column];
          if (std::abs(inner(left, right)) > negligible_term * norm(left) * norm(right))
            term.metric(q, cell) = weight * inner(left, right);
        }
      }
    }
    // A grid has none off the diagonal.
    std::erase_if(terms_, [](const Term& term) {
      return std::ranges::all_of(term.metric.values(), [](double value) { return value == 0; });
    });
  }

  void place_entries() {
    const Pattern& pattern = space_.pattern();
    places_.resize(pairs_.size() * cells_);
    for_each_cell_row([&](int cell, int i, std::span<const int> place) {
      const std::span<const int> nodes = space_.cell_nodes(cell);
      for (int j = 0; j < std::ssize(nodes); ++j) {
        const std::size_t later = std::max(i, j);
        if (nodes[j] >= nodes[i])
          places_[(later * (later + 1) / 2 + std::min(i, j)) * cells_ + cell] = place[nodes[j]];
      }
    });
    // Rows are sorted and the pattern is symmetric, so each row's lower entries come up in order.
    std::vector<std::int64_t> next_lower = pattern.row_start;
    for (int i = 0; i < pattern.rows(); ++i) {
      for (std::int64_t k = next_lower[i]; k < pattern.row_start[i + 1]; ++k) {
        if (const int j = pattern.columns[k]; j > i)
          mirrored_.push_back({static_cast<int>(next_lower[j]++), static_cast<int>(k)});
      }
    }
  }

  /// A row for each of the next pairs of nodes, with an entry for each term at each point.
  const Matrix& table_from(int first) {
    const bool is_kept =
        1.0 * points_ * term_count() * static_cast<double>(pairs_.size()) <= most_kept_entries;
    const std::size_t index = is_kept ? first / entries_at_once : 0;
    if (is_kept && index < tables_.size()) return tables_[index];
    tables_.resize(index + 1);
    Matrix& table = tables_[index] = Matrix(
        std::min(entries_at_once, static_cast<int>(pairs_.size()) - first), points_ * term_count());
    for (int e = 0; e < table.rows(); ++e) {
      const auto [i, j] = pairs_[first + e];
      for (int t = 0; t < term_count(); ++t) {
        const int k = terms_[t].row * points_;
        const int l = terms_[t].column * points_;
        for (int q = 0; q < points_; ++q) {
          table(e, t * points_ + q) = by_node_(i, k + q) * by_node_(j, l + q) +
                                      (k == l ? 0 : by_node_(i, l + q) * by_node_(j, k + q));
        }
      }
    }
    return table;
  }

  template <class Visit>
  void for_each_run(int columns, const Visit& visit) const {
    const int size = std::max(1, columns_at_once / columns);
    with_width(columns, [&](auto width) {
      for (int first = 0; first < cells_; first += size)
        visit(width, first, std::min(size, cells_ - first));
    });
  }

  template <class Width, class Visit>
  static void for_each_column(int count, Width width, const Visit& visit) {
    for (int cell = 0; cell < count; ++cell) {
      for (int c = 0; c < width; ++c) visit(cell, cell * width + c);
    }
  }

  /// Visits each point with the two rows of slopes that each entry of its metric joins.
  template <class Visit>
  void for_each_term(int first, const Visit& visit) const {
    for (const auto& [row, column, metric, by_cell] : terms_) {
      for (int q = 0; q < points_; ++q) {
        const double* values = metric.row(q).data() + first;
        visit(q, row * points_ + q, column * points_ + q, values);
        if (row != column) visit(q, column * points_ + q, row * points_ + q, values);
      }
    }
  }

  /// The block's rows that `indices` name, which have a run of all the cells for each of `rows`.
  template <class Width>
  View gather(ConstView block, std::span<const int> indices, int rows, int first, int count,
              Width width, Vector& space) const {
    const View values = reshaped(space, rows, count * width);
    for (int row = 0; row < rows; ++row) {
      const int* index = &indices[static_cast<std::size_t>(row) * cells_ + first];
      double* to = &values(row, 0);
      if (block.cols < width) {
        for_each_column(count, width, [=](int cell, int k) { to[k] = block(index[cell], 0); });
        continue;
      }
      for (int cell = 0; cell < count; ++cell, to += width)
        std::memcpy(to, &block(index[cell], 0), width * sizeof(double));
    }
    return values;
  }

  /// The transpose of that, which adds to the block.
  template <class Width>
  void scatter(ConstView values, std::span<const int> indices, int first, Width width,
               View block) const {
    const int count = values.cols / width;
    for (int row = 0; row < values.rows; ++row) {
      const int* index = &indices[static_cast<std::size_t>(row) * cells_ + first];
      const double* from = &values(row, 0);
      for (int cell = 0; cell < count; ++cell, from += width) {
        add_entries(from, width, block.data + std::ptrdiff_t{index[cell]} * width);
      }
    }
  }

  /// The reference gradients, a row for each axis at each point. A single column is repeated.
  template <class Width>
  View slopes_of(ConstView block, int first, int count, Width width, Vector& space) {
    const View slopes = reshaped(space, derivatives_.rows(), count * width);
    if (block.cols == width) {
      multiply_small(derivatives_,
                     gather(block, nodes_, derivatives_.cols(), first, count, width, work_[0]),
                     slopes);
      return slopes;
    }
    const View own = reshaped(work_[3], slopes.rows, count);
    multiply_small(derivatives_,
                   gather(block, nodes_, derivatives_.cols(), first, count,
                          std::integral_constant<int, 1>(), work_[0]),
                   own);
    for_each_column(slopes.rows * count, width,
                    [=](int place, int k) { slopes.data[k] = own.data[place]; });
    return slopes;
  }

  const Space& space_;
  int cells_;
  int points_;
  Matrix derivatives_;            ///< of the basis functions, a row for each axis at each point
  Matrix by_node_;                ///< its transpose
  std::optional<CubeAxis> axis_;  ///< this and the next four, only of hexahedra
  std::vector<int> cube_classes_;
  std::optional<CubeStiffness> cube_;
  /// An entry's place there is the sum of one for its row and one for its column.
  std::array<std::vector<int>, 2> in_cube_;
  std::vector<int> row_places_;  ///< in the pattern, of each cell's entries by rows
  std::vector<Term> terms_;
  std::vector<std::array<int, 2>> pairs_;  ///< of a cell's nodes
  std::vector<Matrix> tables_;
  // These three have a run of all the cells for each point, node and pair.
  std::vector<int> classes_;
  std::vector<int> nodes_;
  std::vector<int> places_;                   ///< in the pattern's upper triangle
  std::vector<std::array<int, 2>> mirrored_;  ///< each lower entry, and its upper one
  std::array<Vector, 4> work_;
};

}  // namespace

std::unique_ptr<ConductivityMatrix> make_cellwise_matrix(const Space& space,
                                                         std::span<const int> site_class,
                                                         std::span<const Frame> roots) {
  return std::make_unique<CellwiseMatrix>(space, site_class, roots);
}

}  // namespace eigenbayes::detail

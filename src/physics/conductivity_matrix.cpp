#include "physics/conductivity_matrix.hpp"

#include <numeric>

#include "fem/assembly.hpp"
#include "linalg/dense.hpp"

namespace eigenbayes::detail {
namespace {

/// With more entries than this for each cell, a table is slower than dense products.
constexpr double most_tabulated = 1500;

double table_entries(double classes, double nodes) { return classes * nodes * (nodes + 1) / 2; }

/// From reference gradients to physical ones, times a site's R'.
Frame gradient_map(const Frame& jacobian, std::span<const Frame> roots, std::size_t site) {
  Frame map = jacobian.dual();
  if (roots.empty()) return map;
  for (Point& column : map.columns) column = roots[site].transposed_times(column);
  return map;
}

/// Assembly is one sparse product: each entry of K's upper triangle is a fixed combination of the
/// conductivity's values.
class TabulatedMatrix final : public ConductivityMatrix {
 public:
  TabulatedMatrix(const Space& space, std::span<const int> site_class, std::span<const Frame> roots)
      : pattern_(space.pattern()) {
    number_upper_entries();
    tabulate(space, site_class, roots);
    upper_.resize(positions_.size());
  }

  void assemble(std::span<const double> a, std::span<double> entries) override {
    std::ranges::fill(upper_, 0.0);
    by_class_.add_transposed(as_column(a), as_writable_column(upper_));
    for (std::size_t k = 0; k < entries.size(); ++k) entries[k] = upper_[upper_of_[k]];
  }

  void apply(std::span<const double> a, ConstView u, View result) override {
    entries_.resize(upper_of_.size());
    assemble(a, entries_);
    kernels().sparse_product(pattern_.with(entries_), u.data, result.data, u.cols);
  }

  void sensitivity(ConstView v, ConstView u, std::span<double> result) override {
    if (u.stride == 1 && v.stride == 1) {
      for (std::size_t e = 0; e < positions_.size(); ++e) {
        const auto [i, j] = positions_[e];
        upper_[e] = v.data[i] * u.data[j] + v.data[j] * u.data[i];
      }
    } else {
      kernels().crossed_dots(positions_.data()->data(), std::ssize(positions_), v.data, u.data,
                             u.cols, upper_.data());
    }
    for (const int e : diagonal_) upper_[e] /= 2;
    by_class_.apply(as_column(upper_), as_writable_column(result));
  }

 private:
  void number_upper_entries() {
    upper_of_.resize(pattern_.entries());
    // Rows are sorted and the pattern is symmetric, so each row's lower entries come up in order.
    std::vector<std::int64_t> next_lower = pattern_.row_start;
    for (int i = 0; i < pattern_.rows(); ++i) {
      for (std::int64_t k = next_lower[i]; k < pattern_.row_start[i + 1]; ++k) {
        const int j = pattern_.columns[k];
        upper_of_[k] = static_cast<int>(positions_.size());
        if (j > i) upper_of_[next_lower[j]++] = upper_of_[k];
        if (j == i) diagonal_.push_back(upper_of_[k]);
        positions_.push_back({i, j});
      }
    }
  }

  int upper_entry(int i, int j) const {
    const std::span<const int> row = pattern_.row(i);
    return upper_of_[pattern_.row_start[i] +
                     (std::lower_bound(row.begin(), row.end(), j) - row.begin())];
  }

  void tabulate(const Space& space, std::span<const int> site_class, std::span<const Frame> roots) {
    const Quadrature rule = conduction_rule(space.element().cell(), space.degree());
    const Tabulation table = space.element().tabulate(rule.points);
    const int size = space.element().size();
    std::vector<int> order(site_class.size());
    std::iota(order.begin(), order.end(), 0);
    std::stable_sort(order.begin(), order.end(),
                     [&](int a, int b) { return site_class[a] < site_class[b]; });

    CellMap map(space.mesh().local());
    std::vector<Point> gradients(size);
    std::vector<std::int64_t> slot(positions_.size(), -1);  // of each entry in by_class_
    for (std::size_t k = 0; k < order.size(); ++k) {
      const int cell = order[k] / rule.size();
      const int q = order[k] % rule.size();
      map.select(cell);
      const Frame jacobian = map(rule.points[q]).jacobian;
      const Frame dual = gradient_map(jacobian, roots, order[k]);
      for (int n = 0; n < size; ++n) {
        Point reference_gradient{};
        for (int axis = 0; axis < space.mesh().dim(); ++axis)
          reference_gradient[axis] = table.derivatives[axis](q, n);
        gradients[n] = dual * reference_gradient;
      }
      const double weight = rule.weights[q] * std::abs(jacobian.determinant());
      const std::span<const int> nodes = space.cell_nodes(cell);
      for (int a = 0; a < size; ++a) {
        for (int b = 0; b <= a; ++b) {
          const int entry = upper_entry(nodes[a], nodes[b]);
          if (slot[entry] < by_class_.pattern.entries()) {
            slot[entry] = std::ssize(by_class_.values);
            by_class_.add(entry, 0);
          }
          by_class_.values[slot[entry]] += weight * inner(gradients[a], gradients[b]);
        }
      }
      if (k + 1 == order.size() || site_class[order[k + 1]] != site_class[order[k]])
        by_class_.end_row();
    }
  }

  const Pattern& pattern_;
  std::vector<std::array<int, 2>> positions_;  ///< the row and column of each upper entry
  std::vector<int> upper_of_;                  ///< for each entry of the pattern
  std::vector<int> diagonal_;
  SparseRows by_class_;  ///< each class's part in the upper entries
  Vector upper_;
  Vector entries_;
};

/// For large elements: dense products with the reference gradients, a cell at a time.
class CellwiseMatrix final : public ConductivityMatrix {
 public:
  CellwiseMatrix(const Space& space, std::span<const int> site_class, std::span<const Frame> roots)
      : space_(space),
        dim_(space.mesh().dim()),
        site_class_(site_class.begin(), site_class.end()),
        assembler_(space) {
    const Quadrature rule = conduction_rule(space.element().cell(), space.degree());
    const Tabulation table = space.element().tabulate(rule.points);
    points_ = rule.size();
    derivatives_ = Matrix(points_ * dim_, space.element().size());
    for (int row = 0; row < derivatives_.rows(); ++row)
      std::ranges::copy(table.derivatives[row % dim_].row(row / dim_),
                        derivatives_.row(row).begin());
    TabulatedMap map(space.mesh().local(), rule.points);
    for (int cell = 0; cell < cells(); ++cell) {
      const std::vector<MappedPoint>& mapped = map.map(cell);
      for (int q = 0; q < points_; ++q) {
        Frame& root = roots_.emplace_back(gradient_map(mapped[q].jacobian, roots, roots_.size()));
        const double weight = rule.weights[q] * std::abs(mapped[q].jacobian.determinant());
        for (Point& column : root.columns) column = std::sqrt(weight) * column;
      }
    }
  }

  // A cell's matrix is W'W, where W holds the gradients times the root of each point's weight.
  void assemble(std::span<const double> a, std::span<double> entries) override {
    std::ranges::fill(entries, 0.0);
    Matrix weighted(derivatives_.rows(), derivatives_.cols());
    Matrix matrix(weighted.cols(), weighted.cols());
    for (int cell = 0; cell < cells(); ++cell) {
      weighted.set_zero();
      for (int q = 0; q < points_; ++q) {
        const Frame& root = roots_[cell * points_ + q];
        const double factor = std::sqrt(a[site_class_[cell * points_ + q]]);
        for (int k = 0; k < dim_ * dim_; ++k) {
          if (const double entry = root.columns[k / dim_][k % dim_]; entry != 0)
            add_scaled(factor * entry, derivatives_.row(q * dim_ + k / dim_),
                       weighted.row(q * dim_ + k % dim_));
        }
      }
      matrix.set_zero();
      add_lower_gram(weighted, matrix);
      mirror_lower(matrix);
      assembler_.add(cell, matrix, entries);
    }
  }

  void apply(std::span<const double> a, ConstView u, View result) override {
    set_zero(result);
    Matrix slopes;
    for_each_batch(u.cols, [&](int first, int count) {
      find_slopes(u, first, count, slopes);
      for (int row = 0; row < slopes.rows(); ++row) {
        for (int q = 0; q < points_; ++q) {
          const int site = (first + row / u.cols) * points_ + q;
          const Point flux = roots_[site].transposed_times(gradient(slopes, row, q, site));
          for (int k = 0; k < dim_; ++k) slopes(row, q * dim_ + k) = a[site_class_[site]] * flux[k];
        }
      }
      const Matrix loads = product(slopes, derivatives_);
      for (int row = 0; row < loads.rows(); ++row) {
        const std::span<const int> nodes = space_.cell_nodes(first + row / u.cols);
        for (int n = 0; n < loads.cols(); ++n) result(nodes[n], row % u.cols) += loads(row, n);
      }
    });
  }

  void sensitivity(ConstView v, ConstView u, std::span<double> result) override {
    std::ranges::fill(result, 0.0);
    Matrix left;
    Matrix right;
    for_each_batch(u.cols, [&](int first, int count) {
      find_slopes(v, first, count, left);
      find_slopes(u, first, count, right);
      for (int row = 0; row < left.rows(); ++row) {
        for (int q = 0; q < points_; ++q) {
          const int site = (first + row / u.cols) * points_ + q;
          result[site_class_[site]] +=
              inner(gradient(left, row, q, site), gradient(right, row, q, site));
        }
      }
    });
  }

 private:
  int cells() const { return space_.mesh().local().cell_count(); }

  /// Cells come in batches, so that even one column makes a product of matrices.
  template <class Visit>
  void for_each_batch(int width, const Visit& visit) const {
    constexpr int rows_at_once = 64;
    const int size = std::max(1, rows_at_once / width);
    for (int first = 0; first < cells(); first += size)
      visit(first, std::min(size, cells() - first));
  }

  /// The reference gradients at the points, in a row for each column of the block in each cell.
  void find_slopes(ConstView block, int first, int count, Matrix& slopes) const {
    Matrix nodal(count * block.cols, derivatives_.cols());
    for (int row = 0; row < nodal.rows(); ++row) {
      const std::span<const int> nodes = space_.cell_nodes(first + row / block.cols);
      for (int n = 0; n < nodal.cols(); ++n) nodal(row, n) = block(nodes[n], row % block.cols);
    }
    slopes = product(nodal, derivatives_, Op::plain, Op::transposed);
  }

  /// Times the root of the point's weight.
  Point gradient(const Matrix& slopes, int row, int q, int site) const {
    Point reference{};
    for (int k = 0; k < dim_; ++k) reference[k] = slopes(row, q * dim_ + k);
    return roots_[site] * reference;
  }

  const Space& space_;
  int dim_;
  int points_;
  std::vector<int> site_class_;
  Matrix derivatives_;        ///< of the basis functions, a row for each axis at each point
  std::vector<Frame> roots_;  ///< from reference to weighted physical gradients, at each site
  Assembler assembler_;
};

}  // namespace

// Exact for a conductivity that is constant on straight cells, which keeps the elements' order.
Quadrature conduction_rule(const ReferenceCell& cell, int degree) {
  return gauss_rule(cell, degree + (cell.is_simplex ? 0 : 1));
}

std::vector<Site> conduction_sites(const Space& space) {
  return sites_in_every_cell(space.mesh().local(),
                             conduction_rule(space.element().cell(), space.degree()).points);
}

std::unique_ptr<ConductivityMatrix> make_conductivity_matrix(const Space& space,
                                                             std::span<const int> site_class,
                                                             std::span<const Frame> roots) {
  // Sites of one class share their entries of a table.
  double runs = 0;
  for (std::size_t s = 1; s < site_class.size(); ++s) runs += site_class[s] != site_class[s - 1];
  const double classes = std::max(1.0, runs / std::max(space.mesh().local().cell_count(), 1));
  if (classes > 2 && table_entries(classes, space.element().size()) > most_tabulated)
    return std::make_unique<CellwiseMatrix>(space, site_class, roots);
  return std::make_unique<TabulatedMatrix>(space, site_class, roots);
}

double conductivity_bytes_per_cell(Shape shape, int degree) {
  const ReferenceCell& cell = ReferenceCell::of(shape);
  const double points = conduction_rule(cell, degree).size();
  const auto nodes = static_cast<double>(cell.lattice(degree).size());
  constexpr double entry_bytes = 24;  // with room for the table to grow
  constexpr double site_bytes = 300;  // its place, geometry and values
  const double entries = table_entries(points, nodes);
  return site_bytes * points + entry_bytes * (entries > most_tabulated ? nodes * nodes : entries);
}

}  // namespace eigenbayes::detail

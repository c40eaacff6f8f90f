#include "physics/conductivity_matrix.hpp"

#include <numeric>

#include "linalg/dense.hpp"
#include "linalg/kernels.hpp"
#include "mesh/cell_map.hpp"
#include "physics/cellwise_matrix.hpp"

namespace eigenbayes::detail {
namespace {

/// With more entries than this for each cell, a table is slower than dense products.
constexpr double most_tabulated = 60;

double table_entries(double classes, double nodes) { return classes * nodes * (nodes + 1) / 2; }

/// Assembly is one sparse product: each entry of K's upper triangle is a fixed combination of the
/// conductivity's values.
class TabulatedMatrix final : public ConductivityMatrix {
 public:
  TabulatedMatrix(const Space& space, std::span<const int> site_class, std::span<const Frame> roots)
      : pattern_(space.pattern()) {
    number_upper_entries();
    tabulate(space, site_class, roots);
  }

  void assemble(ConstView a, View entries) override {
    const ConstView upper = upper_entries(a);
    with_width(a.cols, [&](auto width) {
      for (int k = 0; k < entries.rows; ++k) {
        for (int c = 0; c < width; ++c) entries(k, c) = upper(upper_of_[k], c);
      }
    });
  }

  void apply(ConstView a, ConstView u, View result) override {
    if (a.cols == 1) {
      entries_.resize(upper_of_.size());
      assemble(a, as_writable_column(entries_));
      pattern_.multiply(entries_, u, result);
      return;
    }
    const ConstView upper = upper_entries(a);
    set_zero(result);
    for (int e = 0; e < upper.rows; ++e) {
      const auto [i, j] = positions_[e];
      for (int c = 0; c < a.cols; ++c) {
        const int own = u.cols == 1 ? 0 : c;
        result(i, c) += upper(e, c) * u(j, own);
        if (i != j) result(j, c) += upper(e, c) * u(i, own);
      }
    }
  }

  void sensitivity(ConstView v, ConstView u, View result) override {
    const View crossed = work_space(result.cols);
    if (result.cols < v.cols) {
      kernels().crossed_dots(positions_.data()->data(), crossed.rows, v.data, u.data, u.cols,
                             crossed.data);
    } else if (u.cols < v.cols) {
      for (int e = 0; e < crossed.rows; ++e) {
        const auto [i, j] = positions_[e];
        for (int c = 0; c < v.cols; ++c) crossed(e, c) = v(i, c) * u(j, 0) + v(j, c) * u(i, 0);
      }
    } else {
      with_width(v.cols, [&](auto width) {
        for (int e = 0; e < crossed.rows; ++e) {
          const auto [i, j] = positions_[e];
          for (int c = 0; c < width; ++c) crossed(e, c) = v(i, c) * u(j, c) + v(j, c) * u(i, c);
        }
      });
    }
    for (const int e : diagonal_) {
      for (double& value : crossed.row(e)) value /= 2;
    }
    by_class_.apply(crossed, result);
  }

 private:
  /// A row for each upper entry.
  View work_space(int width) { return reshaped(work_, static_cast<int>(positions_.size()), width); }

  ConstView upper_entries(ConstView a) {
    const View upper = work_space(a.cols);
    set_zero(upper);
    by_class_.add_transposed(a, upper);
    return upper;
  }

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
  Vector work_;
  Vector entries_;
};

}  // namespace

bool are_conductivities(std::span<const double> values) {
  constexpr double least = 1e-150;
  constexpr double most = 1e150;
  return kernels().all_within(values.data(), static_cast<int>(values.size()), least, most);
}

Frame gradient_map(const Frame& jacobian, std::span<const Frame> roots, std::size_t site) {
  Frame map = jacobian.dual();
  if (roots.empty()) return map;
  for (Point& column : map.columns) column = roots[site].transposed_times(column);
  return map;
}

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
    return make_cellwise_matrix(space, site_class, roots);
  return std::make_unique<TabulatedMatrix>(space, site_class, roots);
}

double conductivity_bytes_per_cell(Shape shape, int degree) {
  const ReferenceCell& cell = ReferenceCell::of(shape);
  const double points = conduction_rule(cell, degree).size();
  const auto nodes = static_cast<double>(cell.lattice(degree).size());
  constexpr double entry_bytes = 24;  // with room for the table to grow
  constexpr double site_bytes = 300;  // its place, geometry and values
  const double entries = table_entries(points, nodes);
  return site_bytes * points +
         entry_bytes * (entries > most_tabulated ? table_entries(1, nodes) : entries);
}

}  // namespace eigenbayes::detail

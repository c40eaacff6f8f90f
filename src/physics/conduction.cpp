#include "physics/conduction.hpp"

#include <numeric>

#include "fem/assembly.hpp"
#include "linalg/dense.hpp"
#include "physics/rod_conduction.hpp"

namespace eigenbayes::detail {
namespace {

/// Exact for a conductivity that is constant on straight cells, which keeps the elements' order.
Quadrature conduction_rule(const Space& space) {
  const ReferenceCell& cell = space.element().cell();
  return gauss_rule(cell, space.degree() + (cell.is_simplex ? 0 : 1));
}

/// Assembly is one sparse product: each entry of K's upper triangle is a fixed combination of the
/// conductivity's values.
class AssembledConduction final : public Conduction {
 public:
  AssembledConduction(const Space& space, const SystemFamily& family, Vector transfer,
                      std::span<const int> site_class)
      : family_(family),
        solver_(family.make_solver()),
        transfer_(std::move(transfer)),
        entries_(transfer_.size()) {
    number_upper_entries();
    tabulate(space, site_class);
    upper_.resize(positions_.size());
    if (dot(transfer_, transfer_) == 0) transfer_.clear();
  }

  bool set(std::span<const double> a) override {
    assemble(a);
    add_scaled(1, transfer_, entries_);
    return solver_->factorise(entries_) && solver_->negative_eigenvalues() == 0;
  }

  void solve(std::span<double> load) override { solver_->solve(as_writable_column(load)); }

  void apply(std::span<const double> a, std::span<const double> u,
             std::span<double> result) override {
    assemble(a);
    family_.multiply(entries_, as_column(u), as_writable_column(result));
  }

  void sensitivity(std::span<const double> v, std::span<const double> u,
                   std::span<double> result) override {
    for (std::size_t e = 0; e < positions_.size(); ++e) {
      const auto [i, j] = positions_[e];
      upper_[e] = v[i] * u[j] + v[j] * u[i];
    }
    for (const int e : diagonal_) upper_[e] /= 2;
    by_class_.apply(as_column(upper_), as_writable_column(result));
  }

  double cost() const override { return family_.factorisation_cost(); }

 private:
  void number_upper_entries() {
    const Pattern& pattern = family_.pattern();
    upper_of_.resize(pattern.entries());
    // Rows are sorted and the pattern is symmetric, so each row's lower entries come up in order.
    std::vector<std::int64_t> next_lower = pattern.row_start;
    for (int i = 0; i < pattern.rows(); ++i) {
      for (std::int64_t k = next_lower[i]; k < pattern.row_start[i + 1]; ++k) {
        const int j = pattern.columns[k];
        upper_of_[k] = static_cast<int>(positions_.size());
        if (j > i) upper_of_[next_lower[j]++] = upper_of_[k];
        if (j == i) diagonal_.push_back(upper_of_[k]);
        positions_.push_back({i, j});
      }
    }
  }

  int upper_entry(int i, int j) const {
    const std::span<const int> row = family_.pattern().row(i);
    return upper_of_[family_.pattern().row_start[i] +
                     (std::lower_bound(row.begin(), row.end(), j) - row.begin())];
  }

  void tabulate(const Space& space, std::span<const int> site_class) {
    const Quadrature rule = conduction_rule(space);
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
      const Frame dual = jacobian.dual();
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

  void assemble(std::span<const double> a) {
    std::fill(upper_.begin(), upper_.end(), 0.0);
    by_class_.add_transposed(as_column(a), as_writable_column(upper_));
    for (std::size_t k = 0; k < entries_.size(); ++k) entries_[k] = upper_[upper_of_[k]];
  }

  const SystemFamily& family_;
  std::unique_ptr<Solver> solver_;
  Vector transfer_;
  Vector entries_;
  std::vector<std::array<int, 2>> positions_;  ///< the row and column of each upper entry
  std::vector<int> upper_of_;                  ///< for each entry of the pattern
  std::vector<int> diagonal_;
  SparseRows by_class_;  ///< each class's part in the upper entries
  Vector upper_;
};

}  // namespace

std::vector<Site> conduction_sites(const Space& space) {
  return sites_in_every_cell(space.mesh().local(), conduction_rule(space).points);
}

std::unique_ptr<Conduction> make_conduction(const Space& space, const SystemFamily& family,
                                            const Boundary& boundary,
                                            std::span<const int> site_class) {
  Vector transfer(space.pattern().entries());
  boundary.add_transfer(transfer);
  if (std::unique_ptr<Conduction> rod = make_rod_conduction(space, family, transfer, site_class))
    return rod;
  return std::make_unique<AssembledConduction>(space, family, std::move(transfer), site_class);
}

}  // namespace eigenbayes::detail

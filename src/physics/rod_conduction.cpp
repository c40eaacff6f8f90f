#include "physics/rod_conduction.hpp"

#include "linalg/dense.hpp"

namespace eigenbayes::detail {
namespace {

class RodConduction final : public Conduction {
 public:
  /// An end's equation is transfer u + (conduction) = load, or u = 0 if it is fixed.
  struct End {
    bool fixed;
    double transfer;
  };

  /// `nodes` run from left to right, and cell k lies between nodes k and k + 1.
  RodConduction(std::vector<int> nodes, Vector lengths, std::span<const int> site_class,
                std::array<End, 2> ends)
      : nodes_(std::move(nodes)),
        lengths_(std::move(lengths)),
        class_(site_class.begin(), site_class.end()),
        ends_(ends),
        inverse_(*std::max_element(class_.begin(), class_.end()) + 1),
        resistance_(lengths_.size()),
        ones_(lengths_.size(), 1.0),
        cumulative_load_(lengths_.size()) {}

  bool set(ConstView a) override {
    for (std::size_t c = 0; c < inverse_.size(); ++c) inverse_[c] = 1 / a.data[c];
    for (std::size_t k = 0; k < lengths_.size(); ++k)
      resistance_[k] = lengths_[k] * inverse_[class_[k]];
    total_resistance_ = dot(resistance_, ones_);
    return std::isfinite(total_resistance_);
  }

  // With F the slope times the conductivity, F_k = F_0 - cumulative_load_k, and u rises by R_k F_k
  // in cell k.
  void solve(View loads, double /*tolerance*/) override {
    const std::span<double> load = loads.values();
    double sum = 0;
    for (std::size_t k = 1; k < cumulative_load_.size(); ++k)
      cumulative_load_[k] = sum += load[nodes_[k]];
    const double drop = dot(resistance_, cumulative_load_);
    // Each end's equation as {a, b, c} in a u_0 + b F_0 = c, solved by Cramer's rule.
    const auto [left, right] = ends_;
    const std::array<double, 3> first = left.fixed
                                            ? std::array{1.0, 0.0, 0.0}
                                            : std::array{left.transfer, -1.0, load[nodes_.front()]};
    const std::array<double, 3> last =
        right.fixed ? std::array{1.0, total_resistance_, drop}
                    : std::array{right.transfer, right.transfer * total_resistance_ + 1,
                                 load[nodes_.back()] + sum + right.transfer * drop};
    const double determinant = first[0] * last[1] - first[1] * last[0];
    const double flux = (first[0] * last[2] - first[2] * last[0]) / determinant;
    double u = load[nodes_.front()] = (first[2] * last[1] - first[1] * last[2]) / determinant;
    for (std::size_t k = 0; k < cumulative_load_.size(); ++k)
      load[nodes_[k + 1]] = u += resistance_[k] * (flux - cumulative_load_[k]);
    if (right.fixed) load[nodes_.back()] = 0;
  }

  void apply(ConstView a, ConstView u, View result) override {
    double from_left = 0;
    for (std::size_t k = 0; k < lengths_.size(); ++k) {
      const double flux = a.data[class_[k]] * rise(u, k) / lengths_[k];
      result.data[nodes_[k]] = std::exchange(from_left, flux) - flux;
    }
    result.data[nodes_.back()] = from_left;
  }

  // An end with a Robin term is free, so the lift is zero there.
  void apply_to_lift(ConstView a, std::span<const double> lift, View result) override {
    apply(a, as_column(lift), result);
  }

  void sensitivity(ConstView v, ConstView u, View result) override {
    set_zero(result);
    for (std::size_t k = 0; k < lengths_.size(); ++k)
      result.data[class_[k]] += rise(v, k) * rise(u, k) / lengths_[k];
  }

  double cost() const override {
    constexpr double operations_per_cell = 20;  // roughly, for set() and solve()
    return operations_per_cell * static_cast<double>(lengths_.size());
  }

 private:
  double rise(ConstView u, std::size_t cell) const {
    return u.data[nodes_[cell + 1]] - u.data[nodes_[cell]];
  }

  std::vector<int> nodes_;
  Vector lengths_;
  std::vector<int> class_;
  std::array<End, 2> ends_;
  Vector inverse_;
  Vector resistance_;
  Vector ones_;  ///< BLAS sums in vector registers, where a loop waits for each addition
  double total_resistance_ = 0;
  Vector cumulative_load_;  ///< the load between the first cell and each
};

}  // namespace

std::unique_ptr<Conduction> make_rod_conduction(const Space& space, const SystemFamily& family,
                                                std::span<const double> transfer,
                                                std::span<const int> site_class) {
  const Mesh& mesh = space.mesh().local();
  if (mesh.dim() > 1 || space.degree() > 1 || space.comm().size() > 1 ||
      space.mesh().has_curved_cells())
    return nullptr;
  std::vector<int> nodes;
  for (int cell = 0; cell < mesh.cell_count(); ++cell) {
    const int left = mesh.corner(cell, 0)[0] < mesh.corner(cell, 1)[0] ? 0 : 1;
    if (cell == 0) nodes.push_back(space.cell_nodes(cell)[left]);
    if (nodes.back() != space.cell_nodes(cell)[left]) return nullptr;
    nodes.push_back(space.cell_nodes(cell)[1 - left]);
  }
  if (std::any_of(nodes.begin() + 1, nodes.end() - 1,
                  [&](int node) { return family.fixed()[node]; }))
    return nullptr;
  const Vector on_diagonal = family.multiply(transfer, Vector(space.size(), 1.0));
  const auto end_at = [&](int node) {
    return RodConduction::End{family.fixed()[node], on_diagonal[node]};
  };
  const std::array ends{end_at(nodes.front()), end_at(nodes.back())};
  return std::make_unique<RodConduction>(std::move(nodes), space.mesh().cell_measures(), site_class,
                                         ends);
}

}  // namespace eigenbayes::detail

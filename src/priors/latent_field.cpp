#include "priors/latent_field.hpp"

#include "core/replicated_matrix.hpp"
#include "fem/cell_interpolation.hpp"

namespace eigenbayes::detail {
namespace {

double cost_of(const CellInterpolation& interpolation) { return interpolation.cost(); }

double cost_of(const SparseRows& rows) {
  constexpr double cost_of_starting_a_row = 4;
  return static_cast<double>(rows.values.size()) + cost_of_starting_a_row * rows.rows();
}

template <class Interpolation>
class InterpolatedField final : public AffineMap {
 public:
  InterpolatedField(const SquareRoot& root, Interpolation interpolation, Vector mean)
      : AffineMap(root.dimension(), std::move(mean)),
        root_(root),
        interpolation_(std::move(interpolation)) {}

  void apply(ConstView z, View values) const override {
    root_.apply(z, carrier(z.cols));
    interpolation_.apply(carrier_, values);
  }

  void apply_transposed(ConstView weights, View z) const override {
    carrier(z.cols).set_zero();
    interpolation_.add_transposed(weights, carrier_);
    root_.apply_transposed(carrier_, z);
  }

  double cost() const override { return root_.cost() + cost_of(interpolation_); }

 private:
  Matrix& carrier(int width) const {
    if (carrier_.cols() != width) carrier_ = Matrix(root_.size(), width);
    return carrier_;
  }

  const SquareRoot& root_;
  Interpolation interpolation_;
  mutable Matrix carrier_;
};

/// The same with its two stages multiplied out. It keeps A', whose long rows make faster products.
class MultipliedField final : public AffineMap {
 public:
  /// By as few products with `map` as possible.
  explicit MultipliedField(const AffineMap& map)
      : AffineMap(map.dimension(), map.offset()),
        transposed_(
            entries_of(map, dimension() <= size() ? Op::plain : Op::transposed, Op::transposed)) {}

  void apply(ConstView z, View values) const override {
    multiply(transposed_, Op::transposed, z, Op::plain, values);
  }
  void apply_transposed(ConstView weights, View z) const override {
    multiply(transposed_, Op::plain, weights, Op::plain, z);
  }
  double cost() const override { return dense_product_cost(size(), dimension()); }

 private:
  Matrix transposed_;
};

template <class Interpolation>
std::shared_ptr<const AffineMap> fastest_form(const SquareRoot& root, Interpolation interpolation,
                                              Vector mean, Use use) {
  auto field = std::make_shared<InterpolatedField<Interpolation>>(root, std::move(interpolation),
                                                                  std::move(mean));
  // A large copy, which each rank would have to itself, must save at least half.
  const bool is_large = 1.0 * field->size() * field->dimension() > 10 * least_shared_entries;
  if (use == Use::few ||
      (is_large ? 2 : 1) * dense_product_cost(field->size(), field->dimension()) > field->cost())
    return field;
  return std::make_shared<MultipliedField>(*field);
}

}  // namespace

std::shared_ptr<const AffineMap> latent_field(const SquareRoot& root, SparseRows interpolation,
                                              Vector mean, Use use) {
  return fastest_form(root, std::move(interpolation), std::move(mean), use);
}

std::shared_ptr<const AffineMap> latent_field(const SquareRoot& root, const Space& space,
                                              std::span<const Site> sites, Vector mean, Use use) {
  // With fewer nodes in a cell, a sparse row is as fast.
  constexpr int least_nodes = 16;
  std::optional<CellInterpolation> by_cells;
  if (space.element().size() >= least_nodes) by_cells = CellInterpolation::find(space, sites);
  return by_cells ? fastest_form(root, std::move(*by_cells), std::move(mean), use)
                  : fastest_form(root, space.evaluation(sites), std::move(mean), use);
}

}  // namespace eigenbayes::detail

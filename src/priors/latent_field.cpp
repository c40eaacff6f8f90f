#include "priors/latent_field.hpp"
#include "core/replicated_matrix.hpp"

namespace eigenbayes::detail {
namespace {

class InterpolatedField final : public AffineMap {
 public:
  InterpolatedField(const SquareRoot& root, SparseRows interpolation, Vector mean)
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

  double cost() const override {
    constexpr double cost_of_starting_a_row = 4;
    return root_.cost() + static_cast<double>(interpolation_.values.size()) +
           cost_of_starting_a_row * size();
  }

 private:
  Matrix& carrier(int width) const {
    if (carrier_.cols() != width) carrier_ = Matrix(root_.size(), width);
    return carrier_;
  }

  const SquareRoot& root_;
  SparseRows interpolation_;
  mutable Matrix carrier_;
};

/// The same with its two stages multiplied out. It keeps A', whose long rows make faster products.
class MultipliedField final : public AffineMap {
 public:
  /// By as few products with `map` as possible.
  explicit MultipliedField(const AffineMap& map)
      : AffineMap(map.dimension(), map.offset()), transposed_(dimension(), size()) {
    const Op op = dimension() <= size() ? Op::plain : Op::transposed;
    for_each_column_block(map, op, [&](int first, ConstView columns) {
      op == Op::plain ? transpose(columns, transposed_.view().row_range(first, columns.cols))
                      : copy(columns, transposed_.view().col_range(first, columns.cols));
    });
  }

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

}  // namespace

std::shared_ptr<const AffineMap> latent_field(const SquareRoot& root, SparseRows interpolation,
                                              Vector mean, Use use) {
  auto field = std::make_shared<InterpolatedField>(root, std::move(interpolation), std::move(mean));
  // A large copy, which each rank would have to itself, must save at least half.
  const bool is_large = 1.0 * field->size() * field->dimension() > 10 * least_shared_entries;
  if (use == Use::few ||
      (is_large ? 2 : 1) * dense_product_cost(field->size(), field->dimension()) > field->cost())
    return field;
  return std::make_shared<MultipliedField>(*field);
}

}  // namespace eigenbayes::detail

#include "priors/series_family.hpp"

#include "inference/reshaping.hpp"

namespace eigenbayes::detail {
namespace {

/// A factor on each mode, and on each of the added coordinates once they are turned. It is
/// symmetric.
class SeriesReshaping final : public Reshaping {
 public:
  SeriesReshaping(Vector factors, std::shared_ptr<const Matrix> turn)
      : factors_(std::move(factors)), turn_(std::move(turn)) {}

  int dimension() const override { return static_cast<int>(factors_.size()); }
  void apply(View block, Op /*op*/) const override { scale(block, factors_); }
  void solve(View block, Op /*op*/) const override {
    Vector inverses = factors_;
    for (double& factor : inverses) factor = 1 / factor;
    scale(block, inverses);
  }
  double cost() const override {
    return dimension() + 2 * dense_product_cost(turn_->rows(), turn_->rows());
  }

 private:
  void scale(View block, std::span<const double> factors) const {
    const int modes = dimension() - turn_->rows();
    scale_rows(block.row_range(0, modes), factors);
    if (turn_->rows() == 0) return;
    const View added = block.row_range(modes, turn_->rows());
    Matrix turned = product(*turn_, added);
    scale_rows(turned, factors.subspan(modes));
    multiply(*turn_, Op::transposed, turned, Op::plain, added);
  }

  Vector factors_;
  std::shared_ptr<const Matrix> turn_;
};

}  // namespace

SeriesFamily::SeriesFamily(SeriesOptions options, std::optional<double> sd, Vector eigenvalues,
                           int modes, WeylLaw weyl, double tail)
    : options_(std::move(options)),
      sd_(sd),
      eigenvalues_(std::move(eigenvalues)),
      modes_(modes),
      weyl_(weyl),
      tail_(tail),
      weights_(SeriesWeights(options_, sd, eigenvalues_, modes, weyl.measure, tail).values) {}

void SeriesFamily::set_added(Matrix products) {
  constexpr double rounding = 1e-14;
  SymmetricEigen eigen = symmetric_eigen(std::move(products));
  double left = tail_;
  for (const double value : eigen.values) {
    const double variance =
        std::max(value, rounding * eigen.values.back()) / (weights_.back() * weights_.back());
    of_added_.push_back(std::pow(variance, -1 / options_.alpha));
    left -= variance;
  }
  turn_ = std::make_shared<Matrix>(std::move(eigen.vectors));
  // At most, the added functions are the next modes.
  const double highest = std::pow(1 + 1.0 * turn_->rows() / modes_, 2.0 / weyl_.dim);
  of_remainder_ =
      left > 0 ? std::min(std::pow(tail_ / left, 1 / decay(options_.alpha)), highest) : highest;
}

PriorChange SeriesFamily::at(double alpha) const {
  SeriesOptions other = options_;
  other.alpha = alpha;
  // By Weyl's law. With half the last mode, the tail's sum is an integral from that mode on.
  const double growth = tail_ > 0 ? decay(options_.alpha) / decay(alpha) : 1;
  const double tail = std::max((tail_ + 0.5) * growth - 0.5, 0.0);
  Vector factors = SeriesWeights(other, sd_, eigenvalues_, modes_, weyl_.measure, tail).values;
  for (int j = 0; j < modes_; ++j) factors[j] /= weights_[j];
  const auto factor_at = [&, last = factors.back()](double eigenvalue) {
    return last * std::pow(eigenvalue, (options_.alpha - alpha) / 2);
  };
  for (const double eigenvalue : of_added_) factors.push_back(factor_at(eigenvalue));
  return {std::make_shared<SeriesReshaping>(std::move(factors), turn_),
          factor_at(of_remainder_) * std::sqrt(growth)};
}

}  // namespace eigenbayes::detail

#include "inference/shape_fit.hpp"

#include <cmath>

#include "inference/agreement.hpp"
#include "inference/conditional_method.hpp"

namespace eigenbayes::detail {
namespace {

/// In posterior standard deviations. The numbers are integrated over afterwards, so they need only
/// be near enough for the linearisation.
constexpr double mode_tolerance = 0.02;
constexpr double settled_change = 0.2;
/// The linearisation holds only nearby, so a number moves at most this many of its prior's sds in a
/// round.
constexpr double most_change = 0.8;
constexpr int last_round = 20;

/// A map's tangent, in its inputs and in the coordinates of its numbers.
class TangentMap final : public NumberedMap {
 public:
  /// The map must be linearised at `x`, which ends with the numbers, and `at_x` evaluated there.
  TangentMap(const NumberedProblem& problem, const NumberedPotential& at_x, const Vector& x)
      : map_(problem.map),
        numbers_(problem.numbers),
        centre_(x.begin() + map_->inputs(), x.end()),
        slopes_(at_x.slopes()),
        at_centre_(map_->outputs()) {
    map_->apply(as_column(std::span(x).first(map_->inputs())), as_writable_column(at_centre_));
    offset_ = at_centre_ = combine(at_x.readings(), -1, at_centre_);
  }

  int inputs() const override { return map_->inputs(); }
  int outputs() const override { return map_->outputs(); }
  bool set_numbers(std::span<const double> values) override {
    offset_ = at_centre_;
    for (int k = 0; k < slopes_.rows(); ++k)
      add_scaled(numbers_[k].prior.coordinate(values[k]) - centre_[k], slopes_.row(k), offset_);
    return true;
  }
  void evaluate(ConstView unknowns, View readings) override {
    apply(unknowns, readings);
    add_to_columns(offset_, readings);
  }
  void apply(ConstView changes, View readings) override { map_->apply(changes, readings); }
  void apply_transposed(ConstView weights, View gradients) override {
    map_->apply_transposed(weights, gradients);
  }
  double cost() const override { return map_->cost(); }

 private:
  std::shared_ptr<NumberedMap> map_;
  std::vector<Number> numbers_;
  Vector centre_;
  Matrix slopes_;
  Vector at_centre_;  ///< the readings of zero inputs
  Vector offset_;     ///< the same at the present numbers
};

}  // namespace

ShapeFit::ShapeFit(const NumberedProblem& problem, const Vector& data, const ProcessGrid& grid,
                   Log& log)
    : problem_(problem), plain_(problem), numbers_{problem.start} {
  plain_.set_data(data);
  numbers_.z.resize(problem.numbers.size());
  Vector x(problem.map->inputs());
  for (int round = 0;; ++round) {
    reshaping_ = problem.reshaping(problem.values(numbers_.z));
    reshaping_->solve(as_writable_column(x), Op::plain);
    mode_ = find_mode(*this, x, mode_tolerance, log, grid.world);
    if (is_settled_ || round == last_round) return;
    x = mode_.z;
    reshaping_->apply(as_writable_column(x), Op::plain);

    NumberMode next = likeliest_numbers(linearised(), data, grid, log);
    const Vector variances = column_dots(next.root, next.root);
    bool is_near = true;
    for (std::size_t k = 0; k < next.z.size(); ++k) {
      const double change = next.z[k] - numbers_.z[k];
      is_near = is_near && std::abs(change) < settled_change * std::sqrt(variances[k]);
      next.z[k] = numbers_.z[k] + std::clamp(change, -most_change, most_change);
    }
    numbers_ = {agreed(grid.world, std::move(next.z)), std::move(next.root)};
    is_settled_ = agreed(grid.world, is_near);
  }
}

NumberedProblem ShapeFit::linearised() {
  Vector gradient(dimension());
  evaluate(mode_.z, gradient);
  NumberedProblem tangent = problem_;
  tangent.map = std::make_shared<TangentMap>(problem_, plain_, x_);
  tangent.start = numbers_.z;
  tangent.refine_at = nullptr;
  return tangent;
}

Vector ShapeFit::reshaped(std::span<const double> z) const {
  Vector x(z.begin(), z.end());
  reshaping_->apply(as_writable_column(x), Op::plain);
  x.resize(problem_.dimension());
  return x;
}

void ShapeFit::pull_back(std::span<const double> plain, std::span<double> result) const {
  std::ranges::copy(plain.first(result.size()), result.begin());
  reshaping_->apply(as_writable_column(result), Op::transposed);
}

double ShapeFit::evaluate(std::span<const double> z, std::span<double> gradient) {
  x_ = reshaped(z);
  std::ranges::copy(numbers_.z, x_.begin() + dimension());
  Vector plain(gradient.empty() ? 0 : x_.size());
  const double phi = plain_.evaluate(x_, plain);
  if (!gradient.empty()) pull_back(plain, gradient);
  return phi;
}

void ShapeFit::apply_hessian(std::span<const double> /*z*/, std::span<const double> direction,
                             std::span<double> result) {
  Vector plain(x_.size());
  plain_.apply_hessian(x_, reshaped(direction), plain);
  pull_back(plain, result);
}

}  // namespace eigenbayes::detail

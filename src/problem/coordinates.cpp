#include "problem/coordinates.hpp"

#include "fem/integration.hpp"
#include "inference/history_values.hpp"
#include "linalg/dense.hpp"

namespace eigenbayes::detail {
namespace {

/// A map of some consecutive coordinates of z, which it first multiplies by a factor.
class Embedded final : public AffineMap {
 public:
  Embedded(std::shared_ptr<const AffineMap> own, int first, int dimension, double factor)
      : AffineMap(dimension, own->offset()), own_(std::move(own)), first_(first), factor_(factor) {}

  void apply(ConstView z, View values) const override {
    own_->apply(z.row_range(first_, own_->dimension()), values);
    for (double& value : values.values()) value *= factor_;
  }
  void apply_transposed(ConstView weights, View z) const override {
    set_zero(z);
    const View mine = z.row_range(first_, own_->dimension());
    own_->apply_transposed(weights, mine);
    for (double& value : mine.values()) value *= factor_;
  }
  double cost() const override { return own_->cost(); }

 private:
  std::shared_ptr<const AffineMap> own_;
  int first_;
  double factor_;
};

}  // namespace

Coordinates::Coordinates(std::span<const Unknown> unknowns, NumberSet numbers)
    : numbers_(std::move(numbers)) {
  for (const Unknown& unknown : unknowns)
    firsts_.push_back(firsts_.back() + unknown.prior->dimension());
}

Vector Coordinates::values(std::span<const double> z) const {
  Vector all;
  for (const Number& number : numbers_.all)
    all.push_back(number.prior.value(z[of_unknowns() + all.size()]));
  return all;
}

std::shared_ptr<const Remainder> Coordinates::scaled(
    const std::shared_ptr<const Remainder>& remainder, std::span<const double> values) const {
  if (!remainder || !numbers_.scale) return remainder;
  const double factor = numbers_.prior_factor(values);
  auto result = std::make_shared<Remainder>(*remainder);
  for (double& variance : result->variances) variance *= factor * factor;
  for (double& feature : result->features.values()) feature *= factor;
  result->pool_scale *= factor;
  if (remainder->joint_draws) {
    result->joint_draws = [remainder, factor](std::uint64_t seed, Purpose purpose, int first,
                                              int count) {
      Matrix draws = remainder->joint_draws(seed, purpose, first, count);
      for (double& value : draws.values()) value *= factor;
      return draws;
    };
  }
  return result;
}

std::shared_ptr<const Remainder> Coordinates::scaled(
    const std::shared_ptr<const Remainder>& remainder) const {
  if (!remainder || !numbers_.scale) return remainder;
  auto result = std::make_shared<Remainder>(*remainder);
  result->factor = [all = *this](std::span<const double> z) {
    return all.numbers_.prior_factor(all.values(z));
  };
  return result;
}

Quantity Coordinates::embed(int unknown, Quantity own) const {
  const int start = first(unknown);
  const int count = first(unknown + 1) - start;
  if (count == dimension()) return own;
  const bool is_scaled = unknown == 0 && numbers_.scale;
  Quantity result = own;
  result.affine = nullptr;
  if (own.affine && !is_scaled) {
    result.affine = std::make_shared<Embedded>(own.affine, start, dimension(), 1);
    return result;
  }
  result.function = [all = *this, own, start, count, is_scaled](std::span<const double> z,
                                                                std::span<double> values) {
    Vector mine(count);
    add_scaled(is_scaled ? all.numbers_.prior_factor(all.values(z)) : 1, z.subspan(start, count),
               mine);
    own.evaluate_latent(mine, values);
  };
  if (!is_scaled) return result;
  result.remainder = scaled(own.remainder);
  if (!own.affine) return result;
  result.given = [all = *this, own](std::span<const double> values) {
    Quantity fixed = own;
    fixed.affine = std::make_shared<Embedded>(own.affine, 0, all.dimension(),
                                              all.numbers_.prior_factor(values));
    fixed.remainder = all.scaled(own.remainder, values);
    return fixed;
  };
  return result;
}

Quantity Coordinates::history(int unknown, const Unknown& history, const Vector& times) const {
  Quantity values = Quantity::whole(std::make_shared<HistoryValues>(
      history.history()->process(), first(unknown), dimension(), history.history()->knots_at(times),
      values_at(history.space.mesh(), history.mean, sites_in_time(times))));
  values.link = history.link;
  return values;
}

Quantity Coordinates::number(int position) const {
  Quantity value = Quantity::whole(
      1,
      [prior = numbers_.all[position].prior, at = of_unknowns() + position](
          std::span<const double> z, std::span<double> values) { values[0] = prior.value(z[at]); });
  value.number = position;
  return value;
}

}  // namespace eigenbayes::detail

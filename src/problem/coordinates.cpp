#include "problem/coordinates.hpp"

#include "fem/integration.hpp"
#include "inference/history_values.hpp"
#include "inference/plain_posterior.hpp"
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

/// Each unknown's own, times a factor.
class JointReshaping final : public Reshaping {
 public:
  struct Part {
    int first;
    int count;
    std::shared_ptr<const Reshaping> own;  ///< null for the identity
    double factor;
  };
  explicit JointReshaping(std::vector<Part> parts) : parts_(std::move(parts)) {}

  int dimension() const override { return parts_.back().first + parts_.back().count; }
  void apply(View block, Op op) const override {
    for (const auto& [first, count, own, factor] : parts_) {
      if (own) own->apply(block.row_range(first, count), op);
      for (double& value : block.row_range(first, count).values()) value *= factor;
    }
  }
  void solve(View block, Op op) const override {
    for (const auto& [first, count, own, factor] : parts_) {
      if (own) own->solve(block.row_range(first, count), op);
      for (double& value : block.row_range(first, count).values()) value /= factor;
    }
  }
  double cost() const override {
    double sum = dimension();
    for (const Part& part : parts_) sum += part.own ? part.own->cost() : 0;
    return sum;
  }

 private:
  std::vector<Part> parts_;
};

}  // namespace

Coordinates::Coordinates(std::span<const Unknown> unknowns, NumberSet numbers)
    : unknowns_(unknowns), first_shapes_{numbers.of_equation}, numbers_(std::move(numbers)) {
  for (const Unknown& unknown : unknowns) {
    firsts_.push_back(firsts_.back() + unknown.prior->dimension());
    const std::size_t shapes = unknown.is_on_body() ? unknown.covariance->shapes().size() : 0;
    first_shapes_.push_back(first_shapes_.back() + static_cast<int>(shapes));
  }
}

Vector Coordinates::values(std::span<const double> z) const {
  Vector all;
  for (const Number& number : numbers_.all)
    all.push_back(number.prior.value(z[of_unknowns() + all.size()]));
  return all;
}

PriorChange Coordinates::change_of(int unknown, std::span<const double> values) const {
  const int count = first_shapes_[unknown + 1] - first_shapes_[unknown];
  if (count == 0) return {};
  return unknowns_[unknown].prior->reshaped(values.subspan(first_shapes_[unknown], count));
}

std::shared_ptr<const Reshaping> Coordinates::reshaping(std::span<const double> values) const {
  std::vector<JointReshaping::Part> parts;
  parts.reserve(unknowns_.size());
  for (int k = 0; k < std::ssize(unknowns_); ++k) {
    parts.push_back({first(k), first(k + 1) - first(k), change_of(k, values).coordinates,
                     k == 0 ? numbers_.prior_factor(values) : 1});
  }
  return std::make_shared<JointReshaping>(std::move(parts));
}

std::shared_ptr<const Remainder> Coordinates::scaled(
    int unknown, const std::shared_ptr<const Remainder>& remainder,
    std::span<const double> values) const {
  if (!remainder || unknown > 0 || !numbers_.maps_take_scale()) return scaled(unknown, remainder);
  return scaled_remainder(remainder, numbers_.prior_factor(values));
}

std::shared_ptr<const Remainder> Coordinates::scaled(
    int unknown, const std::shared_ptr<const Remainder>& remainder) const {
  if (!remainder) return remainder;
  const bool has_shapes = first_shapes_[unknown + 1] > first_shapes_[unknown];
  if (!has_shapes && !(unknown == 0 && numbers_.scale)) return remainder;
  auto result = std::make_shared<Remainder>(*remainder);
  result->factor = [all = *this, unknown](std::span<const double> z) {
    const Vector values = all.values(z);
    return (unknown == 0 ? all.numbers_.prior_factor(values) : 1) *
           all.change_of(unknown, values).remainder;
  };
  return result;
}

Quantity Coordinates::embed(int unknown, Quantity own) const {
  const int start = first(unknown);
  const int count = first(unknown + 1) - start;
  if (count == dimension()) return own;
  const bool is_scaled = unknown == 0 && numbers_.maps_take_scale();
  Quantity result = own;
  result.affine = nullptr;
  result.remainder = scaled(unknown, own.remainder);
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
  if (!is_scaled || !own.affine) return result;
  result.given = [all = *this, own](std::span<const double> values) {
    Quantity fixed = own;
    fixed.affine = std::make_shared<Embedded>(own.affine, 0, all.dimension(),
                                              all.numbers_.prior_factor(values));
    fixed.remainder = all.scaled(0, own.remainder, values);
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

#include "inference/plain_posterior.hpp"

namespace eigenbayes::detail {
namespace {

class ReshapedMap final : public AffineMap {
 public:
  ReshapedMap(std::shared_ptr<const AffineMap> plain, std::shared_ptr<const Reshaping> reshaping)
      : AffineMap(plain->dimension(), plain->offset()),
        plain_(std::move(plain)),
        reshaping_(std::move(reshaping)) {}

  void apply(ConstView z, View values) const override {
    Matrix x(z);
    reshaping_->apply(x.view().row_range(0, reshaping_->dimension()), Op::plain);
    plain_->apply(x, values);
  }
  void apply_transposed(ConstView weights, View z) const override {
    plain_->apply_transposed(weights, z);
    reshaping_->apply(z.row_range(0, reshaping_->dimension()), Op::transposed);
  }
  double cost() const override { return plain_->cost() + reshaping_->cost(); }

 private:
  std::shared_ptr<const AffineMap> plain_;
  std::shared_ptr<const Reshaping> reshaping_;
};

/// Unlike translated(), it keeps a quantity affine. `centre` is zero but for the numbers.
// NOLINTNEXTLINE(misc-no-recursion): it goes one level down.
Quantity reshaped(const Quantity& quantity, const std::shared_ptr<const Reshaping>& reshaping,
                  const Vector& centre) {
  Quantity result = translated(quantity, [reshaping, x = Vector()](auto z) mutable {
    x.assign(z.begin(), z.end());
    reshaping->apply(as_writable_column(std::span(x).first(reshaping->dimension())), Op::plain);
    return std::span<const double>(x);
  });
  if (quantity.affine) result.affine = std::make_shared<ReshapedMap>(quantity.affine, reshaping);
  if (quantity.remainder)
    result.remainder = scaled_remainder(quantity.remainder, quantity.remainder_factor(centre));
  if (const auto& reduction = quantity.reduction) {
    result.reduction = std::make_shared<const Reduction>(
        Reduction{reshaped(reduction->inner, reshaping, centre), reduction->apply});
  }
  return result;
}

class ReshapedPosterior final : public PlainPosterior {
 public:
  ReshapedPosterior(std::unique_ptr<Posterior> found, std::shared_ptr<const Reshaping> reshaping,
                    const Vector& centre)
      : PlainPosterior(
            std::move(found),
            [reshaping, centre](const Quantity& quantity) {
              return std::make_shared<const Quantity>(reshaped(quantity, reshaping, centre));
            }),
        reshaping_(std::move(reshaping)) {}

  // T C T', for which the leading block of T is enough.
  std::optional<Matrix> covariance(int count) const override {
    std::optional<Matrix> result = found().covariance(count);
    for (int side = 0; side < 2 && result; ++side) {
      Matrix rows(count, reshaping_->dimension());
      copy(*result, rows);
      result = transposed(reshaping_->of_rows(rows, Op::plain).view().col_range(0, count));
    }
    return result;
  }

 private:
  std::shared_ptr<const Reshaping> reshaping_;
};

}  // namespace

PlainPosterior::PlainPosterior(std::unique_ptr<Posterior> found, Translation translate)
    : found_(std::move(found)), translate_(std::move(translate)) {
  report_ = found_->report();
}

std::unique_ptr<Posterior> reshaped_posterior(std::unique_ptr<Posterior> found,
                                              std::shared_ptr<const Reshaping> reshaping,
                                              std::span<const double> numbers) {
  Vector centre(reshaping->dimension());
  centre.insert(centre.end(), numbers.begin(), numbers.end());
  return std::make_unique<ReshapedPosterior>(std::move(found), std::move(reshaping), centre);
}

// NOLINTNEXTLINE(misc-no-recursion): it goes one level down.
Quantity translated(const Quantity& quantity, const ToPlain& to_plain) {
  Quantity result{.entries = quantity.entries, .link = quantity.link, .limits = quantity.limits};
  result.function = [quantity, to_plain](std::span<const double> z, std::span<double> values) {
    quantity.evaluate_latent(to_plain(z), values);
  };
  result.remainder = quantity.remainder;
  if (quantity.remainder && quantity.remainder->factor) {
    auto remainder = std::make_shared<Remainder>(*quantity.remainder);
    remainder->factor = [factor = remainder->factor, to_plain](std::span<const double> z) {
      return factor(to_plain(z));
    };
    result.remainder = std::move(remainder);
  }
  if (const auto& reduction = quantity.reduction) {
    result.reduction = std::make_shared<const Reduction>(
        Reduction{translated(reduction->inner, to_plain), reduction->apply});
  }
  return result;
}

std::shared_ptr<const Remainder> scaled_remainder(const std::shared_ptr<const Remainder>& remainder,
                                                  double factor) {
  auto result = std::make_shared<Remainder>(*remainder);
  result->factor = nullptr;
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

}  // namespace eigenbayes::detail

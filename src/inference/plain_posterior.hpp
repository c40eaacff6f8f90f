#pragma once

#include "inference/posterior.hpp"
#include "inference/reshaping.hpp"

namespace eigenbayes::detail {

/// Quantities are functions of a problem's plain coordinates. This answers for them from a
/// posterior that was found in other coordinates.
class PlainPosterior : public Posterior {
 public:
  /// Gives a quantity as a function of those others.
  using Translation = std::function<std::shared_ptr<const Quantity>(const Quantity&)>;

  PlainPosterior(std::unique_ptr<Posterior> found, Translation translate);

  Marginals marginals(const Quantity& quantity, std::optional<double> level) const override {
    return found_->marginals(*translate_(quantity), level);
  }
  Matrix draws(const Quantity& quantity, int count) const override {
    return found_->draws(*translate_(quantity), count);
  }
  Vector mean(const Quantity& quantity) const override {
    return found_->mean(*translate_(quantity));
  }
  const ChainResults* chains() const override { return found_->chains(); }

 protected:
  const Posterior& found() const { return *found_; }

 private:
  std::unique_ptr<Posterior> found_;
  Translation translate_;
};

/// From a posterior of z at fixed `numbers`, which end both z and the plain coordinates. The others
/// of those are `reshaping` times z.
std::unique_ptr<Posterior> reshaped_posterior(std::unique_ptr<Posterior> found,
                                              std::shared_ptr<const Reshaping> reshaping,
                                              std::span<const double> numbers);

/// The plain coordinates of some others, valid until the next call.
using ToPlain = std::function<std::span<const double>(std::span<const double>)>;
/// A quantity as a function of those others.
Quantity translated(const Quantity& quantity, const ToPlain& to_plain);

/// A remainder times a known factor, which replaces any unknown one.
std::shared_ptr<const Remainder> scaled_remainder(const std::shared_ptr<const Remainder>& remainder,
                                                  double factor);

}  // namespace eigenbayes::detail

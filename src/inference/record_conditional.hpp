#pragma once

#include "inference/conditional.hpp"

namespace eigenbayes::detail {

/// Conditions by filtering along the record, for a problem whose `record` is set.
class RecordConditional final : public Conditional {
 public:
  /// The problem must outlive this.
  explicit RecordConditional(const NumberedProblem& problem) : problem_(problem) {}

  void set_data(const Vector& data) override;
  void forget() override { map_at_.reset(); }
  double cost() const override;
  double log_evidence(std::span<const double> numbers) override;
  std::vector<std::unique_ptr<Posterior>> posteriors(ConstView numbers, std::uint64_t seed,
                                                     const Comm& ensemble) override;

 private:
  /// Gives the map its share of the values, unless it has them. False if it cannot be solved.
  bool set_numbers(const Vector& values);

  const NumberedProblem& problem_;
  Vector data_;
  std::optional<Vector> map_at_;
};

}  // namespace eigenbayes::detail

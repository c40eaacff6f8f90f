#pragma once

#include "inference/conditional.hpp"
#include "inference/conjugate.hpp"
#include "inference/informed_subspace.hpp"
#include "inference/mixture.hpp"

namespace eigenbayes::detail {

/// Writes out the map's matrix G at each value of the model's numbers, and conditions as the
/// conjugate method does. Of many coordinates it takes only the subspace that the data inform. The
/// priors' shapes change only the covariance in that subspace, and so cost no solve.
class DenseConditional final : public Conditional {
 public:
  /// The problem must outlive this.
  explicit DenseConditional(const NumberedProblem& problem) : problem_(problem) {}

  void set_data(const Vector& data) override;
  void forget() override { written_at_ = factorised_at_ = root_at_ = std::nullopt; }
  bool needs_cover() const override { return subspace_.has_value(); }
  bool cover(std::span<const double> numbers, const ProcessGrid& grid, Log& log) override;
  double cost() const override;
  double log_evidence(std::span<const double> numbers) override;
  std::vector<std::unique_ptr<Posterior>> posteriors(ConstView numbers, std::uint64_t seed,
                                                     const Comm& ensemble) override;

 private:
  /// The columns of G.
  int rank() const { return subspace_ ? subspace_->directions().rows() : problem_.map->inputs(); }
  /// Each returns false if the model cannot be solved, and does nothing for the latest values.
  bool write_out(std::span<const double> model_values);
  bool factorise(const Vector& values);
  /// V T, for the subspace's directions V: its coordinates as functions of standard normal ones.
  Matrix reshaped_directions(const Reshaping& reshaping) const;
  /// The lower triangle R with R R' = (V T)(V T)'.
  const Matrix& prior_root(const Vector& values);
  std::unique_ptr<Posterior> posterior_at(std::span<const double> numbers, Mixture inside,
                                          std::shared_ptr<const CyclicMatrix> directions,
                                          std::uint64_t seed) const;
  std::optional<ConjugateSolver::Conditioned> condition(std::span<const double> numbers);

  const NumberedProblem& problem_;
  Vector data_;  ///< this rank's
  std::optional<InformedSubspace> subspace_;

  std::optional<Vector> written_at_;
  Vector offset_;
  Matrix forward_;  ///< G, which is kept only if the noise or the priors have numbers

  std::optional<Vector> root_at_;
  Matrix root_;

  std::optional<Vector> factorised_at_;
  std::optional<Noise> noise_;
  Matrix whitened_;
  std::optional<ConjugateSolver> solver_;
};

}  // namespace eigenbayes::detail

#pragma once

#include "evolution/lags.hpp"
#include "fem/level.hpp"
#include "inference/forward_map.hpp"

namespace eigenbayes::detail {

/// What decides the rounding of a map's readings.
struct Baseline {
  double datum = 0;      ///< the constant from which the state is measured
  double amplitude = 0;  ///< the size of what the solution began with, apart from that constant
};

/// How a linear map's unknown histories reach this rank's readings: through lags, on which each
/// form has weights.
struct LagModel {
  struct Part {
    int unknown;
    const LagFilter* filter;
    Matrix weights;  ///< a row for each form
  };
  std::vector<Part> parts;
  std::vector<int> form;              ///< of each reading
  std::shared_ptr<const void> owner;  ///< of the filters
};

/// A forward map on a mesh. Its inputs are each unknown's values at its sites, one unknown after
/// the other.
class FieldMap : public ForwardMap {
 public:
  /// `mesh` must outlive it.
  FieldMap(const DistributedMesh& mesh, int readings) : mesh_(mesh), outputs_(readings) {}

  const std::vector<Site>& sites(int unknown) const { return sites_[unknown]; }
  /// The last of them, at which the unknown's very value is read.
  Range pointwise(int unknown) const { return pointwise_[unknown]; }
  /// Where its values begin among the inputs.
  int first_input(int unknown) const;
  int inputs() const final { return first_input(static_cast<int>(sites_.size())); }
  int outputs() const final { return outputs_; }

  /// The readings for unknowns that are given as functions, such as a truth. A map may integrate
  /// them more exactly than its sites allow. NaN if the model cannot be solved.
  virtual Vector predict(std::span<const Coefficient> unknowns);
  /// Of the last prediction.
  virtual Baseline baseline() const { return {}; }

  /// For an equation with unknown numbers. False if it has no solution for these.
  virtual bool set_numbers(std::span<const double> /*values*/) { return true; }
  virtual LagModel lag_model() { return {}; }
  /// Whether projecting on a reduced basis would make further values of the numbers much cheaper.
  virtual bool wants_reduced_basis() { return false; }
  /// Adds what the present numbers need to that basis. False if it cannot.
  virtual bool enrich_reduced_basis() { return false; }
  /// Changes between that and the full model. False if the present numbers then have no solution.
  virtual bool use_reduced_basis(bool /*wanted*/) { return true; }

  /// For a map that steps in time or iterates: the error that it may make, relative to the state.
  virtual void set_tolerance(double /*tolerance*/) {}
  /// Says that about this many columns will be applied, which may pay for a set-up. Collective.
  virtual void expect_columns(int /*count*/) {}
  struct TimeStepping {
    int solves;    ///< for one column
    double error;  ///< a bound, relative to the input
  };
  virtual std::optional<TimeStepping> time_stepping() { return std::nullopt; }

  /// Solutions on the nodes, from which to tell where a mesh is too coarse. Each block's first
  /// column belongs to the last unknowns that were evaluated or predicted, and the others are its
  /// changes for the columns of `changes`. Their energy is the integral of weight |grad u|^2.
  struct States {
    std::vector<Matrix> blocks;
    Coefficient weight = Coefficient::constant(1);
    /// If not empty, a block for each of those: what the readings feel of an error in it.
    std::vector<Matrix> adjoints;
  };
  /// Without any, the mesh is refined evenly.
  virtual States states(ConstView /*changes*/) { return {}; }

 protected:
  /// The constructor of a map calls this for each unknown in turn.
  void add_sites(std::vector<Site> sites, int pointwise = 0) {
    pointwise_.push_back({std::ssize(sites) - pointwise, std::ssize(sites)});
    sites_.push_back(std::move(sites));
  }
  /// The inputs for these unknowns.
  Vector sample(std::span<const Coefficient> unknowns) const;

 private:
  const DistributedMesh& mesh_;
  int outputs_;
  std::vector<std::vector<Site>> sites_;
  std::vector<Range> pointwise_;
};

/// A FieldMap that is written for one vector at a time. Blocks are loops.
class VectorMap : public FieldMap {
 public:
  using FieldMap::FieldMap;

  void evaluate(ConstView unknowns, View readings) override;
  void apply(ConstView changes, View readings) override;
  void apply_transposed(ConstView weights, View gradients) override;

 protected:
  /// False, on every rank, if the model cannot be solved.
  virtual bool evaluate_one(std::span<const double> unknowns, std::span<double> readings) = 0;
  /// The Jacobian at the last unknowns, and its transpose.
  virtual void apply_one(std::span<const double> change, std::span<double> readings) = 0;
  virtual void apply_transposed_one(std::span<const double> weights,
                                    std::span<double> gradient) = 0;

  /// Whether the last evaluation was of several columns, which are then evaluated again one by one.
  bool has_several_points() const { return points_.rows() > 0; }
  void forget_points() { points_ = {}; }

 private:
  template <class Product>
  void for_each_column(ConstView in, View out, const Product& product);

  Matrix points_;  ///< a row for each column that was evaluated, if there were several
};

}  // namespace eigenbayes::detail

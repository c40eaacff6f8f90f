#pragma once

#include "core/column_store.hpp"
#include "core/log.hpp"
#include "fem/error_estimate.hpp"
#include "inference/number_prior.hpp"
#include "priors/prior.hpp"
#include "priors/spectrum.hpp"
#include "priors/support.hpp"
#include "spectral/eigenproblem.hpp"
#include "spectral/weyl.hpp"

namespace eigenbayes::detail {

/// What a prior asks of the mesh.
struct MeshNeeds {
  /// Whether it is made of eigenfunctions, which are smooth and must meet mesh.tolerance.
  bool is_spectral = false;
  /// Whether the eigenfunctions are only a means, since the answer includes all the others too.
  bool is_whole = false;
  bool is_piecewise = false;       ///< whether it is constant on regions or blocks
  double node_spacing = infinity;  ///< the largest that resolves it
  /// Boxes along each axis, whose sides should be sides of cells. One count stands for all axes.
  std::vector<int> blocks;
  std::string key = "prior";  ///< to blame if that makes the mesh too large
};

/// Readings of about one time.
struct ReadingBatch {
  double time;
  double precision;  ///< the sum of 1 / sigma^2
};

/// Up to this many points at which the unknown is read, it is cheap to give each the detail that is
/// finer than the mesh.
constexpr int few_read_points = 4000;

/// What is known of the data before any mesh is built.
struct DataOutlook {
  WeylLaw weyl;
  int observations = 0;
  int sensors = 0;  ///< distinct points
  std::vector<ReadingBatch> batches;
  /// The kappa with which readings at time t see a mode as exp(-kappa lambda t), if they do.
  /// Collective.
  std::function<std::optional<double>()> diffusivity;
};

/// What the rest of the problem asks of a prior.
struct PriorRequest {
  std::optional<double> sd;  ///< the root of the average variance, unless the prior has its own
  int modes = 0;             ///< from Covariance::choose_modes()
  double tolerance = 1e-4;   ///< of eigenvalues
  bool can_refine = false;
  /// Whether each group needs the whole field for itself, as chains do at every step.
  bool on_every_group = true;
  /// The share of the variance that may be left out anywhere.
  double neglected_variance = 0;
  /// The distinct points at which the field itself is read, on every rank.
  std::vector<Point> read_points;
  /// Where to keep a basis with this key.
  std::function<std::unique_ptr<ColumnStore>(std::uint64_t key)> store = [](std::uint64_t /*key*/) {
    return std::make_unique<ColumnStore>();
  };
  bool keep_basis = true;
  Eigensolver eigensolver = Eigensolver::block;
};

/// Gives the centred field at some sites for a seed and the number of a draw. Collective over the
/// ranks that share the prior.
using FieldSampler = std::function<Vector(std::uint64_t seed, int number)>;

/// A kind of Gaussian prior with its options, before there is a mesh.
class Covariance {
 public:
  virtual ~Covariance() = default;

  /// The same with the defaults that depend on the domain, whose bounding box has these sides. It
  /// refuses options that do not suit that. Null if nothing changes.
  virtual std::shared_ptr<const Covariance> on_domain(int /*dim*/, const Point& /*extent*/) const {
    return nullptr;
  }
  /// Its options that are unknown numbers, such as a length. The field is finer where one is lower.
  /// All other members are for one value of them, at first their priors' medians.
  virtual std::vector<Number> shapes() const { return {}; }
  /// The same for other values of those.
  virtual std::shared_ptr<const Covariance> with_shapes(std::span<const double> /*values*/) const {
    return nullptr;
  }

  virtual MeshNeeds needs(int dim) const = 0;
  /// How many eigenfunctions the mesh must resolve. Collective.
  virtual int choose_modes(const DataOutlook& /*outlook*/, std::optional<double> /*sd*/,
                           Log& /*log*/) const {
    return 0;
  }
  /// That number, if the user gave it.
  virtual std::optional<int> given_modes() const { return std::nullopt; }
  /// Where its eigenfunctions vanish.
  virtual FixedNodes fixed_nodes() const { return FixedNodes::dirichlet_parts; }
  /// About how many coordinates it has on a mesh of this many nodes, for the memory estimate.
  virtual double coordinates(int dim, double nodes, int modes) const = 0;

  /// Nothing unless it has detail at every scale.
  virtual std::optional<Spectrum> spectrum(const WeylLaw& /*weyl*/,
                                           std::optional<double> /*sd*/) const {
    return std::nullopt;
  }
  /// For such a prior, its coordinates alone, as stored chains of format 1 sampled it.
  virtual std::shared_ptr<const Covariance> without_remainder(int /*modes*/) const {
    return nullptr;
  }

  /// Adds its own discretisation error to `error`. Null if the mesh is too small to hold it.
  /// Collective over the whole grid.
  virtual std::unique_ptr<Prior> discretise(const Support& support, const PriorRequest& request,
                                            ErrorEstimate& error, Log& log) const = 0;
  /// For truths that owe nothing to the way in which `prior` was discretised. `finer` is a higher
  /// degree on its mesh, and both must outlive the result. The prior may have been made for other
  /// values of the shapes. By default it is exact already.
  virtual FieldSampler sampler(const Prior& prior, const Level& finer, const SiteList& list) const;
};

}  // namespace eigenbayes::detail

#pragma once

#include <memory>

#include "core/random.hpp"
#include "fem/locator.hpp"
#include "inference/affine_map.hpp"

namespace eigenbayes::detail {

struct Series;
class Reshaping;

/// How often a map will be applied, which decides whether it is worth multiplying out.
enum class Use { few, many };

/// Some of this rank's sites, and what the field's values there are for.
struct SiteList {
  std::span<const Site> sites;
  /// These stand for the field at that very point. The others stand for their surroundings, as the
  /// nodes and Gauss points of an equation or an integral do.
  Range pointwise;
  /// How well the variance of the remainder is wanted.
  enum class Remainder {
    ignored,
    estimated,
    for_a_map,
    for_each_point
  } remainder = Remainder::ignored;

  static SiteList integrated(std::span<const Site> sites) { return {sites, {}}; }
  bool is_pointwise(std::int64_t site) const {
    return site >= pointwise.begin && site < pointwise.end;
  }
};

/// A latent field at some sites. Besides its part in z it may have a remainder: a centred Gaussian
/// part, too fine for any coordinate, that is independent of z and unseen by the data.
struct LatentValues {
  std::shared_ptr<const AffineMap> map;
  Vector remainder;  ///< its variance at each site; empty if there is none or it is ignored
};

/// A prior with infinitely many modes, which takes on a coordinate for each direction that matters.
/// All calls are collective over the whole grid.
class OpenPrior {
 public:
  virtual ~OpenPrior() = default;
  /// Takes the directions that a block of loads on the nodes sees. Returns the covariance that
  /// their values had in the remainder, whose eigenvalues above `floor` became coordinates.
  virtual Matrix add_loads(Matrix loads, double floor) = 0;
  /// The same for loads of which only the directions matter.
  virtual void add_functionals(Matrix loads) = 0;
  /// The same for the values at some points, with the detail that is finer than the mesh. It may be
  /// called once, after the others.
  virtual void add_points(std::span<const Point> points, const Located& located, double floor) = 0;
  virtual int added() const = 0;
  /// Lengthens z, which makes all earlier maps invalid.
  virtual void close() = 0;
};

/// How a prior changes with its unknown shapes.
struct PriorChange {
  std::shared_ptr<const Reshaping> coordinates;
  double remainder = 1;  ///< the factor on that
};

/// A centred Gaussian field on a support, as a linear function of standard normal coordinates z.
/// Every rank of a space group has the whole of z.
class Prior {
 public:
  virtual ~Prior() = default;

  struct Properties {
    /// z times these are the coefficients that users see.
    Vector coefficient_scales;
    int shown = 0;      ///< how many of the first coefficients the results hold
    int monitored = 0;  ///< and how many chains must converge for
    double sd = 0;      ///< the root of the support's average variance
    double scale = 0;   ///< the value of prior.scale, or else of prior.sd, that gives it
    bool is_continuous = true;
  };
  const Properties& properties() const { return properties_; }
  int dimension() const { return static_cast<int>(properties_.coefficient_scales.size()); }

  /// `mean` plus the field. The prior must outlive the map. Collective over the whole grid.
  virtual LatentValues at(const SiteList& list, Vector mean, Use use) const = 0;
  /// Draws of the remainder on the nodes, a column each, if it has a part there. Collective over
  /// the ranks that share the prior.
  virtual std::optional<Matrix> remainder_draws(std::uint64_t /*seed*/, Purpose /*purpose*/,
                                                int /*first*/, int /*count*/) const {
    return std::nullopt;
  }
  /// A number that is the same for two sites only if the field always is. Nothing if it varies
  /// continuously.
  virtual std::optional<int> piece_at(const Site& /*site*/) const { return std::nullopt; }
  /// For other values of its covariance's shapes(), if that has any. It does not communicate.
  virtual PriorChange reshaped(std::span<const double> /*values*/) const { return {}; }
  /// Its eigenfunctions, if it is made of them.
  virtual const Series* series() const { return nullptr; }
  /// Null unless it can still take on coordinates.
  virtual OpenPrior* open() { return nullptr; }
  /// Stores what a later run could use, once the discretisation has been accepted. Collective.
  virtual void save() const {}

 protected:
  /// Stored draws of more coefficients than this would take most of a chain's time.
  static constexpr int most_shown = 1000;
  /// The first few are the largest scales, which mix most slowly.
  static constexpr int usually_monitored = 10;

  Properties properties_;
};

}  // namespace eigenbayes::detail

#pragma once

#include <memory>

#include "inference/affine_map.hpp"
#include "mesh/mesh.hpp"

namespace eigenbayes::detail {

struct Series;

/// How often a map will be applied, which decides whether it is worth multiplying out.
enum class Use { few, many };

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

  /// `mean` plus the field, at some of this rank's sites. The prior must outlive the map.
  /// Collective over the whole grid.
  virtual std::shared_ptr<const AffineMap> at(std::span<const Site> sites, Vector mean,
                                              Use use) const = 0;
  /// A number that is the same for two sites only if the field always is. Nothing if it varies
  /// continuously.
  virtual std::optional<int> piece_at(const Site& /*site*/) const { return std::nullopt; }
  /// Its eigenfunctions, if it is made of them.
  virtual const Series* series() const { return nullptr; }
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

#pragma once

#include "inference/quantity.hpp"
#include "physics/physics.hpp"
#include "priors/covariance.hpp"

namespace eigenbayes::detail {

struct PriorOptions {
  std::shared_ptr<const Covariance> covariance;
  Link link = Link::identity;
  std::optional<Field> mean;
  std::optional<double> sd;
  bool infer_scale = false;
};

/// One unknown input of the equation: link(mean + a centred Gaussian field). The coordinates z are
/// those of a problem's unknowns, one after the other. Members that take sites are collective over
/// the whole grid.
struct Unknown {
  std::string name;
  const Space& space;
  std::unique_ptr<Prior> prior;
  Link link;
  Coefficient mean;  ///< of the latent field
  bool is_continuous;
  std::optional<Spectrum> spectrum;  ///< if it has detail at every scale

  /// link(mean)
  Coefficient centre() const;
  UnknownField for_physics() const;
  /// The classes of sites at which it is always equal, counted from 0 by first appearance.
  std::vector<int> classes(std::span<const Site> sites) const;

  LatentValues latent_at(const SiteList& list, Use use) const;
  /// At points, which may lie close together.
  Quantity at_points(const Located& points, Use use) const;
  /// At this rank's nodes, followed by any further sites, which stand for their surroundings.
  Quantity on_nodes(std::span<const Site> sites, Partition entries, Use use,
                    SiteList::Remainder remainder) const;

  /// The coordinates of a field on which to try a discretisation. With `narrowed`, its sd is at
  /// most 1, since the data will rule out the wildest draws of a logarithm.
  Vector test_draw(int number, bool narrowed) const;
};

}  // namespace eigenbayes::detail

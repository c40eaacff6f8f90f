#pragma once

#include "inference/number_prior.hpp"
#include "inference/quantity.hpp"
#include "physics/equation.hpp"
#include "physics/physics.hpp"
#include "priors/covariance.hpp"
#include "priors/history_prior.hpp"

namespace eigenbayes::detail {

/// The prior of an unknown field.
struct PriorOptions {
  std::shared_ptr<const Covariance> covariance;
  Link link = Link::identity;
  std::optional<Field> mean;
  std::optional<double> sd;
  bool infer_scale = false;
  std::string name = "field";
  std::string key = "prior";  ///< of its table in the case
};

/// The shapes of a field's covariance, under the names that results give them.
std::vector<Number> named_shapes(const Covariance& covariance, const std::string& field);

/// The prior of an unknown history.
struct HistoryPriorOptions {
  std::string name;
  MaternOptions covariance;
  Link link = Link::identity;
  Field mean;  ///< an expression in t
};

/// A case's unknowns. Their coordinates are in this order.
struct UnknownOptions {
  std::vector<PriorOptions> fields;  ///< that of [prior] first
  std::vector<Number> constants;     ///< the normal numbers that enter linearly
  std::vector<HistoryPriorOptions> histories;
  std::vector<Number> numbers;

  /// The names of all the fields' unknown shapes.
  std::vector<std::string> shape_names() const;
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
  /// Null unless it lives on the body. The site of any other has the time as its first coordinate.
  std::shared_ptr<const Covariance> covariance;

  bool is_on_body() const { return covariance != nullptr; }
  /// Null unless it is a history.
  const HistoryPrior* history() const { return dynamic_cast<const HistoryPrior*>(prior.get()); }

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
  /// most 1, since the data will rule out the wildest draws of a logarithm. Each unknown of a
  /// problem has its own `stream`.
  Vector test_draw(int number, bool narrowed, int stream) const;
};

}  // namespace eigenbayes::detail

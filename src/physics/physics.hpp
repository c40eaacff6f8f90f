#pragma once

#include <memory>

#include "fem/assembly.hpp"
#include "inference/link.hpp"
#include "physics/field_map.hpp"
#include "physics/readout.hpp"

namespace eigenbayes::detail {

struct PhysicsTraits {
  std::string name;  ///< the case's model.kind
  /// Whether the readings are affine in the unknown. Then the map is applied a few times and
  /// stored. Otherwise every step of a chain solves the equation, so meshes are kept smaller.
  bool is_linear = false;
  bool has_time = false;
  /// Continues "The readings are the same whatever the unknown is, as on a fixed boundary".
  std::string why_blind;
  /// Whether the case says where its unknowns stand. Otherwise there is one, on the body.
  bool states_its_unknowns = false;
  /// Whether a velocity carries the state. Its matrices are then not symmetric.
  bool has_flow = false;
  /// Whether a sensor sees an initial state around itself, alike in all directions.
  bool spreads_evenly = true;
};

/// What an unknown is to the equation.
struct UnknownRole {
  Sign sign = Sign::any;
  /// Whether it is an initial state. Then it is in the readings' units, and a point's reading at
  /// t = 0 is its own value there.
  bool is_initial = false;
  /// Whether it is a conductivity, which the mesh must resolve like those of materials().
  bool is_material = false;
  /// The experiments whose readings are of the unknown itself.
  std::vector<int> read_by;
};

/// A point source, at the present numbers.
struct PlacedSource {
  Point x;
  int experiment;
  std::string name;  ///< of that experiment
  bool is_shown;     ///< whether the outputs give the state of that experiment
  bool moves;        ///< with the numbers
  std::string origin;
};

/// What a physics may know of an unknown field.
struct UnknownField {
  /// The link of the prior's mean. A linear map integrates it exactly, and samples only the rest.
  Coefficient centre = Coefficient::constant(0);
  bool is_continuous = true;
  /// If given: for some sites, a number that is equal only where the field always is. The numbers
  /// count from 0 by first appearance. A map may then ask for one site of each class.
  std::function<std::vector<int>(std::span<const Site>)> classes;
  /// Of a history: the times between which it is linear. They begin at 0 and include the readout's.
  Vector knots;
};

/// What a bound map holds, for the estimates of memory and time.
struct MapFootprint {
  int factorisations = 1;
  bool has_conductivity_field = false;
  bool is_symmetric = true;    ///< as multigrid needs
  bool takes_batches = false;  ///< on most meshes
};

/// An equation with its options. docs/extending.md shows how to add one. Members that take a mesh
/// or a level are collective over its space group.
class Physics {
 public:
  virtual ~Physics() = default;

  virtual PhysicsTraits traits() const = 0;
  virtual UnknownRole role(int /*unknown*/) const { return {}; }
  /// `level` must outlive the map.
  virtual std::unique_ptr<FieldMap> bind(const Level& level, Readout readout,
                                         std::span<const UnknownField> unknowns) const = 0;

  /// Equal only for options that give the same Jacobian, and with `forcing` the same readings too.
  /// Without a key, no stored matrix or mesh is used again.
  virtual std::optional<std::string> key(bool /*forcing*/) const { return std::nullopt; }
  virtual MapFootprint footprint(const Vector& /*times*/) const { return {}; }
  /// Refuses options that do not suit the level, looking at fields at these sites.
  virtual void validate(const Level& /*level*/, std::span<const Site> /*sites*/) const {}
  virtual std::vector<PlacedSource> point_sources() const { return {}; }
  /// Along each axis, if there is one.
  virtual std::vector<Coefficient> velocity(const Mesh& /*mesh*/) const { return {}; }
  /// The latent field's prior mean, where the case gives none.
  virtual Coefficient default_mean(const Level& /*level*/, Link /*link*/) const {
    return Coefficient::constant(0);
  }
  /// The p for which the equation feels fine detail of an unknown material u as the mean of u^p.
  virtual double averaging_power(int /*dim*/) const { return 1; }
  /// Conductivities, whose jumps the mesh should follow and whose thin layers it must resolve.
  virtual std::vector<Coefficient> materials(const Mesh& /*mesh*/) const { return {}; }
  /// The points of a cell at which assembly looks at them.
  virtual Quadrature material_rule(const Space& space) const { return assembly_rule(space); }
  /// The diffusivity at a site, if readings at time t see a mode as exp(-diffusivity lambda t).
  virtual std::optional<Coefficient> diffusivity(const Mesh& /*mesh*/) const {
    return std::nullopt;
  }
};

}  // namespace eigenbayes::detail

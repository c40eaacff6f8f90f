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
  /// Whether the unknown is in the readings' units, so that they hint at its size.
  bool shares_units_with_readings = false;
  Sign sign = Sign::any;  ///< of the unknown
  /// Continues "as on a fixed boundary" with other ways for readings to be blind to the unknown.
  std::string why_blind;
  /// Whether it is a conductivity, which the mesh must resolve like those of materials().
  bool unknown_is_material = false;
};

/// What a physics may know of an unknown field.
struct UnknownField {
  /// The link of the prior's mean. A linear map integrates it exactly, and samples only the rest.
  Coefficient centre = Coefficient::constant(0);
  bool is_continuous = true;
  /// If given: for some sites, a number that is equal only where the field always is. The numbers
  /// count from 0 by first appearance. A map may then ask for one site of each class.
  std::function<std::vector<int>(std::span<const Site>)> classes;
};

/// What a bound map holds, for the memory estimate.
struct MapFootprint {
  int factorisations = 1;
  bool has_conductivity_field = false;
};

/// An equation with its options. docs/extending.md shows how to add one. Members that take a mesh
/// or a level are collective over its space group.
class Physics {
 public:
  virtual ~Physics() = default;

  virtual PhysicsTraits traits() const = 0;
  /// `level` must outlive the map.
  virtual std::unique_ptr<FieldMap> bind(const Level& level, Readout readout,
                                         std::span<const UnknownField> unknowns) const = 0;

  /// Equal only for options that give the same Jacobian, and with `forcing` the same readings too.
  /// Without a key, no stored matrix or mesh is used again.
  virtual std::optional<std::string> key(bool /*forcing*/) const { return std::nullopt; }
  virtual MapFootprint footprint(const Vector& /*times*/) const { return {}; }
  /// Refuses options that do not suit the level, looking at fields at these sites.
  virtual void validate(const Level& /*level*/, std::span<const Site> /*sites*/) const {}
  /// The latent field's prior mean, where the case gives none.
  virtual Coefficient default_mean(const Level& /*level*/, Link /*link*/) const {
    return Coefficient::constant(0);
  }
  /// Whether a point's reading at this time is the unknown's own value there.
  virtual bool reads_unknown(double /*time*/) const { return false; }
  /// The p for which the equation feels fine detail of the unknown u as the mean of u^p.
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

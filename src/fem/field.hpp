#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "fem/enclosure.hpp"
#include "fem/expression.hpp"
#include "mesh/mesh.hpp"

namespace eigenbayes::detail {

enum class Sign { any, non_negative, positive };

/// A function on the domain as the user states it: one expression, or one for each region.
struct Field {
  Field() = default;
  explicit Field(double value) : everywhere(value) {}

  Expression everywhere{0};
  /// If not empty, this replaces `everywhere`. The name `rest` covers the regions not named.
  std::vector<std::pair<std::string, Expression>> by_region;
  std::string origin;     ///< the place in the case, for messages
  Sign sign = Sign::any;  ///< that it must have, whatever it is bound for

  /// Equal for two fields only if they are the same function.
  std::string key() const;
  /// The one expression, or each region's.
  std::vector<Expression> expressions() const;
  /// The field with each of those replaced.
  Field transformed(const std::function<Expression(const Expression&)>& change) const;
  bool is_zero() const {
    return by_region.empty() && everywhere.is_constant() && everywhere({}) == 0;
  }
};

/// A convex part of one cell.
struct CellPart {
  const Hull& hull;
  std::span<const Site> corners;

  int cell() const { return corners[0].cell; }
};

/// A function on one mesh, which must outlive it.
struct Coefficient {
  std::function<double(const Site&)> at;
  bool constant_by_region = false;
  bool is_zero = false;  ///< known to be, which spares work
  /// Without these, integration finds only the features that its points happen to meet.
  std::function<Enclosure(const CellPart&)> bounds;
  std::vector<Expression> expressions;  ///< of which it is made
  std::string origin;                   ///< the place of those in the case, for messages

  /// From the bounds, or else a guess from the values at the corners.
  Enclosure enclose(const CellPart& part) const;

  static Coefficient constant(double value) {
    return {[value](const Site& /*site*/) { return value; }, true, value == 0};
  }
};

Coefficient operator+(const Coefficient& a, const Coefficient& b);
Coefficient operator-(const Coefficient& a, const Coefficient& b);
Coefficient operator*(const Coefficient& a, const Coefficient& b);
Coefficient operator/(const Coefficient& a, const Coefficient& b);
/// function(a), for a function as in enclose_rising().
Coefficient compose(const std::function<double(double)>& function, const Coefficient& a);

/// Matches a field's regions to a mesh's. The result throws an InputError where the field is not
/// finite or has the wrong sign.
Coefficient bind(const Field& field, const Mesh& mesh, Sign sign = Sign::any);

/// An expression whose first further variable is t, as a function of sites_in_time(). It is given
/// no other variable.
Coefficient function_of_time(const Field& field);
/// Sites outside any mesh, with these times as their first coordinates.
std::vector<Site> sites_in_time(std::span<const double> times);

/// The first site of each class, where classes are numbered as they appear.
std::vector<Site> one_site_of_each(std::span<const Site> sites, std::span<const int> classes);

/// For each label of `groups`, which of `names` covers it. Refuses a name that the mesh lacks, and
/// a label that is covered twice or not at all. `noun` is "region" or "boundary".
std::vector<int> match_groups(const std::vector<std::string>& names, const Groups& groups,
                              const std::string& origin, std::string_view noun);

}  // namespace eigenbayes::detail

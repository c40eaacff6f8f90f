#pragma once

#include <functional>
#include <memory>
#include <optional>

#include "core/partition.hpp"
#include "inference/affine_map.hpp"
#include "inference/link.hpp"

namespace eigenbayes::detail {

/// A vector function of the coordinates z whose posterior may be asked for: a field at some points,
/// some functionals, the readings. Evaluating it is collective over the space group.
struct Quantity {
  using Function = std::function<void(std::span<const double> z, std::span<double> values)>;

  /// One that every rank has whole.
  static Quantity whole(std::shared_ptr<const AffineMap> map) {
    const int size = map->size();
    return {.entries = Partition::whole(size), .affine = std::move(map)};
  }
  static Quantity whole(int size, Function values) {
    return {.entries = Partition::whole(size), .function = std::move(values)};
  }

  Partition entries;
  /// Either of these gives this rank's entries. A Gaussian posterior is exact for the first.
  std::shared_ptr<const AffineMap> affine;
  Function function;
  /// For a field: what they give is then the latent field, and the quantity is its link.
  std::optional<Link> link;

  /// This rank's entries, before the link.
  void evaluate_latent(std::span<const double> z, std::span<double> values) const {
    affine ? affine->evaluate(as_column(z), as_writable_column(values)) : function(z, values);
  }
  void apply_link(std::span<double> values) const {
    apply_bounded_link(link.value_or(Link::identity), values);
  }

  /// This rank's entries, with a row for each row of z.
  Matrix at(ConstView z) const;
};

}  // namespace eigenbayes::detail

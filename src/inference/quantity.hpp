#pragma once

#include <functional>
#include <memory>
#include <optional>

#include "core/partition.hpp"
#include "core/random.hpp"
#include "inference/affine_map.hpp"
#include "inference/link.hpp"

namespace eigenbayes::detail {

/// The part of a latent field that no coordinate describes. It is a centred Gaussian that the data
/// do not see, independent of z. An unknown factor on the prior scales it too.
struct Remainder {
  Vector variances;  ///< of this rank's entries
  /// If not empty, a row for each of them, whose products are their covariances. Otherwise a chain
  /// takes the entries as independent.
  Matrix features;
  /// If given, makes the draws that are shown, a row each. Collective over the posterior's ranks.
  std::function<Matrix(std::uint64_t seed, Purpose purpose, int first, int count)> joint_draws;
  /// If given, joint draws that are kept, a row each, in units of `pool_scale`. A combination of a
  /// few, with weights of unit length, is another exact draw, and takes no solve.
  std::shared_ptr<const Matrix> pool;
  double pool_scale = 1;
  /// If given, that factor is one of the numbers in z, and this finds it.
  std::function<double(std::span<const double> z)> factor;
};

/// Which draws of a remainder go with some rows of z.
struct RemainderDraws {
  std::uint64_t seed;
  Purpose purpose;
  int first;
  Vector factors;  ///< on the prior, one for each row
};

struct Reduction;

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
  /// For a field: what they give, plus any remainder, is then the latent field, and the quantity is
  /// its link.
  std::optional<Link> link;
  std::shared_ptr<const Remainder> remainder;
  /// If given, a draw of it is a function of a whole draw of another quantity.
  std::shared_ptr<const Reduction> reduction;
  /// If not empty, a limit for each of this rank's latent entries. Marginals then have the
  /// probabilities of lying above those.
  Vector limits;
  /// Whether its draws need not belong to the same z as those of other quantities.
  bool is_drawn_alone = false;

  /// Where z ends with numbers on which it depends: the quantity for fixed values of them all. That
  /// may be affine, and is valid until the next call. Collective over the space group.
  std::function<Quantity(std::span<const double> values)> given;
  /// If it is the value of one of those numbers, its position among them.
  std::optional<int> number;

  /// What `given` makes of it, if anything, with the same limits.
  Quantity for_numbers(std::span<const double> values) const;

  /// This rank's entries, before the remainder and the link.
  void evaluate_latent(std::span<const double> z, std::span<double> values) const {
    affine ? affine->evaluate(as_column(z), as_writable_column(values)) : function(z, values);
  }
  /// Adds a draw of the remainder, if there is one. It does not depend on the partition.
  void add_remainder(Random& random, double factor, std::span<double> values) const;
  /// This rank's entries with such a draw, before the link. `factor` is the method's on the prior.
  void draw_latent(std::span<const double> z, Random& random, double factor,
                   std::span<double> values) const;
  /// What the remainder is multiplied by at z, beyond the method's own factor on the prior.
  double remainder_factor(std::span<const double> z) const {
    return remainder && remainder->factor ? remainder->factor(z) : 1;
  }
  void apply_link(std::span<double> values) const {
    apply_bounded_link(link.value_or(Link::identity), values);
  }

  /// This rank's entries, with a row for each row of z.
  Matrix at(ConstView z, const RemainderDraws& draws) const;
};

struct Reduction {
  /// From this rank's entries of `inner` to all the values. Collective over the space group.
  using Function = std::function<void(std::span<const double> entries, std::span<double> values)>;

  Quantity inner;  ///< without a link
  Function apply;
};

/// The quantity of `size` entries that such a function makes of another's latent entries.
Quantity reduced(Quantity inner, int size, const Reduction::Function& apply);

}  // namespace eigenbayes::detail

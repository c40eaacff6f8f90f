#pragma once

#include <deque>

#include "fem/field_rule.hpp"
#include "problem/coordinates.hpp"
#include "problem/forward_model.hpp"
#include "problem/functional_options.hpp"

namespace eigenbayes::detail {

/// Named numbers whose posteriors are wanted. Those that share work are entries of one quantity.
struct Functionals {
  /// The user's functionals come first, then the case's unknown numbers, and then those that the
  /// noise and the prior's scale add.
  enum class Kind { functional, number, scale };
  struct Entry {
    std::string name;
    int quantity;
    int entry;
    std::optional<double> truth;
    Kind kind = Kind::functional;
  };
  std::vector<Entry> entries;  ///< in the user's order
  std::deque<Quantity> quantities;
  std::vector<FunctionalOptions> options;  ///< of the first entries, if a case asked for them
};

/// The integrals of weights times a field, a history or the state, as far as they do not depend on
/// the prior's coordinates. All calls are collective over the whole grid.
class FunctionalWeights {
 public:
  /// `model` must outlive it and its quantities, which do not refer to this object. `time` is when
  /// the state is taken by default, and when histories end.
  FunctionalWeights(std::span<const FunctionalOptions> options, const ForwardModel& model,
                    double time, const std::optional<Truth>& truth);

  /// Visits blocks of their gradients with respect to one latent field at its mean, as loads.
  void for_each_block(int unknown, const std::function<void(Matrix loads)>& visit) const;
  /// The maps of the state's functionals, where those are not among the gradients.
  std::vector<FieldMap*> maps() const;
  /// The entries of extremes and of numbers are left for others to fill in.
  Functionals quantities(const Coordinates& coordinates) const;

 private:
  /// offsets + weights' (link(latent) - link(mean)), or else the readings of `map`.
  struct Group {
    Link link = Link::identity;
    std::vector<Site> sites;
    Matrix weights;  ///< a block, with a row for each site
    Vector offsets;
    Vector truths;
    std::shared_ptr<FieldMap> map;
    int unknown = 0;
    Vector limits;  ///< empty if none of them has one
  };
  using Members = std::vector<const FunctionalOptions*>;
  Group of_field(const Members& members, const std::optional<Truth>& truth) const;
  Group of_history(const Members& members, const std::optional<Truth>& truth) const;
  Group of_state(const Members& members, const std::optional<Truth>& truth) const;
  void add_group(const Members& members, const std::optional<Truth>& truth);
  Quantity weighted_sums(const Group& group) const;

  const ForwardModel& model_;
  double time_;
  std::vector<FunctionalOptions> options_;
  std::vector<Functionals::Entry> entries_;
  std::vector<Group> groups_;
};

}  // namespace eigenbayes::detail

#pragma once

#include <deque>

#include "fem/field_rule.hpp"
#include "problem/coordinates.hpp"
#include "problem/forward_model.hpp"

namespace eigenbayes::detail {

enum class Subject { unknown, latent, state };

struct FunctionalOptions {
  std::string name;
  Field weight;
  Subject subject = Subject::unknown;
};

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
};

/// The integrals of weights times a model's first unknown, its latent field, or the state at one
/// time, as far as they do not depend on the prior's coordinates. All calls are collective over the
/// whole grid.
class FunctionalWeights {
 public:
  /// `model` must outlive it and its quantities, which do not refer to this object.
  FunctionalWeights(std::span<const FunctionalOptions> options, const ForwardModel& model,
                    double time, const std::optional<Truth>& truth);

  /// Visits blocks of their gradients with respect to the latent field at its mean, as loads.
  void for_each_block(const std::function<void(Matrix loads)>& visit) const;
  /// The maps of the state's functionals, where those are not among the gradients.
  std::vector<FieldMap*> maps() const;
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
  };
  Group of_field(Link link, const std::vector<Coefficient>& weights,
                 const std::optional<Truth>& truth) const;
  Group of_state(std::vector<Coefficient> weights, double time,
                 const std::optional<Truth>& truth) const;
  const Unknown& unknown() const { return model_.unknowns[0]; }
  Quantity weighted_sums(const Group& group) const;

  const ForwardModel& model_;
  std::vector<Functionals::Entry> entries_;
  std::vector<Group> groups_;
};

}  // namespace eigenbayes::detail

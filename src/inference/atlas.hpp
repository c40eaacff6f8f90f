#pragma once

#include <deque>
#include <map>

#include "eigenbayes/sampler_options.hpp"
#include "inference/hierarchy.hpp"
#include "inference/posterior_modes.hpp"
#include "inference/target.hpp"

namespace eigenbayes::detail {

/// What chains know of the posterior's modes.
struct ChainModes {
  struct Mode {
    Gaussian gaussian;  ///< where chains start and jump to, in the coordinates of `centring`
    Centring centring;
    double weight = 1;
  };
  std::vector<Mode> modes;  ///< at least one
  Omission omission = Omission::none;

  /// Whether a checkpoint holds the outcome of a search. Those of release 0.1.0 do not.
  static bool are_in(const std::map<std::string, Matrix>& saved);
  /// Without a search, the one mode is the saved reference, and has no centring.
  static ChainModes load(const std::map<std::string, Matrix>& saved);
};

/// A chart for each mode: coordinates z that suit it, with the posterior and the observer in them.
/// The coordinates differ between charts only if the prior's scale is unknown.
class Atlas {
 public:
  Atlas(Potential& potential, Observer& observer, const ScalePriors& priors, ChainModes modes,
        Reference reference);

  int size() const { return static_cast<int>(charts_.size()); }
  int dimension() const { return charts_[0].gaussian->dimension(); }
  double weight(int mode) const { return charts_[mode].weight; }
  Omission omission() const { return omission_; }

  /// The posterior relative to the mode's own Gaussian.
  Target& gaussian(int mode) { return *charts_[mode].gaussian; }
  /// What kernels move on: the same, unless the reference is the prior.
  Target& target(int mode) { return charts_[mode].prior ? *charts_[mode].prior : gaussian(mode); }
  Observer& observer(int mode) {
    return charts_[mode].hierarchy ? *charts_[mode].hierarchy : observer_;
  }

  /// The z of the same state in another chart.
  Vector carry(std::span<const double> z, int from, int to);
  PlainState plain(std::span<const double> z, int mode);

  void save(std::map<std::string, Matrix>& saved) const;

 private:
  struct Chart {
    std::optional<Hierarchy> hierarchy;
    std::optional<Target> gaussian;
    std::optional<Target> prior;
    double weight = 1;
  };

  Observer& observer_;
  std::deque<Chart> charts_;  ///< never moved, since their targets refer to their hierarchies
  Omission omission_;
};

}  // namespace eigenbayes::detail

#pragma once

#include "fem/patch.hpp"

// Quadrature on parallel lines that cross a field's features, and are cut where they do. The work
// then grows with the logarithm of a feature's width, where subdivision takes a power of it. The
// method is Saye's (2015) for implicitly defined volumes, with enclosures to find the cuts.
namespace eigenbayes::detail {

/// The patch with its first axis across all the features, if they lie side by side and one of its
/// edges crosses them throughout. `hull` is the patch's.
std::optional<Patch> turned_across(const Patch& patch, const Hull& hull,
                                   std::span<const Feature> features);

struct CutRuleOptions {
  int points = 0;  ///< of the Gauss rule between two cuts
  /// The errors allowed in the patch's mean value: for each front, and for each piece of a peak.
  double front_error = 0;
  double peak_error = 0;
  bool has_peaks = false;
};

/// A rule on the shape of a patch that turned_across() gave.
Quadrature cut_rule(PatchProbe& probe, const Patch& patch, const CutRuleOptions& options);

/// A rule on the shape of any patch, cut at one jump of a field that can only be sampled.
Quadrature rule_around_jump(PatchProbe& probe, const Patch& patch);

/// Points that would lie on a side move this far inside, so that a jump or a pole along it is not
/// taken for one within.
constexpr double side_inset = 1e-8;

/// Whether no cut is made for a feature. Samples notice a pole from afar, and of a field without
/// bounds they are all that is known.
inline bool is_left_to_samples(const Feature& feature) {
  return feature.kind == Feature::Kind::unknown ||
         (feature.kind == Feature::Kind::singularity && std::isinf(feature.size));
}

}  // namespace eigenbayes::detail

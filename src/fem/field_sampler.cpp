#include "fem/field_sampler.hpp"

#include <map>

#include "fem/cut_rule.hpp"
#include "fem/patch_splitting.hpp"
#include "linalg/dense.hpp"

namespace eigenbayes::detail {
namespace {

// Errors are relative to the integral of the field's size.
// Arrays are by the dimension of the patches.

/// Allowed between a patch's rule and a lower one, whose own error is most of that difference.
constexpr std::array rule_tolerance{1e-7, 1e-7, 1e-7, 1e-6};
/// A front that cannot change a patch's integral by more than this is left alone.
constexpr double front_tolerance = 1e-9;
/// The same for other features, and for fronts that meet. Those do so along lines in 3D, where
/// many more patches are needed to follow them.
constexpr std::array feature_tolerance{1e-9, 1e-9, 1e-8, 3e-6};
/// A field that is this far below its mean size counts as zero.
constexpr double negligible_value = 1e-12;

/// Up to this sharpness, a few bisections cost less than cut lines.
constexpr double mild_peak = 30;
/// Where bounds show no feature, each side needs at most this many halvings. More would chase
/// rounding.
constexpr int most_smooth_halvings = 3;

/// Where there are only samples to go by, patches have shares of the domain between these: a narrow
/// peak must be seen at all, and a jump must not go on for ever.
constexpr std::array largest_sampled_share{1.0, 1.0 / 1024, 1.0 / 512, 1.0 / 512};
constexpr std::array smallest_sampled_share{1.0, 1e-6, 3e-6, 3e-5};

/// A rule on Lobatto nodes, which also sees the corners and sides. It has a point in the middle
/// where the Gauss rule of that order has none, or both would weigh a jump near there alike.
const Quadrature& lobatto_rule(const ReferenceCell& shape, int order) {
  static std::map<std::pair<Shape, int>, Quadrature> cache;
  const auto [entry, is_new] = cache.try_emplace({shape.shape, order});
  if (!is_new) return entry->second;
  const Quadrature& gauss = cached_gauss_rule(shape, order);
  const Lagrange& nodal = Lagrange::lobatto(shape.shape, std::min(order, highest_element_degree));
  entry->second.weights = product(nodal.values_at(gauss.points), gauss.weights, Op::transposed);
  for (const Point& node : nodal.nodes())
    entry->second.points.push_back(node + side_inset * (shape.centre() - node));
  return entry->second;
}

/// A gradient that uses each coordinate that the field or its features do.
Gradient any_slope(const Enclosure& found) {
  Gradient any = found.slope;
  for (const Feature& feature : found.features) {
    for (int k = 0; k < 3; ++k) any[k] = join(any[k], feature.normal[k]);
  }
  return any;
}

class FieldSampler {
 public:
  FieldSampler(const Space& space, const Coefficient& field, std::span<const CellOrFacet> places)
      : comm_(space.comm()),
        mesh_(space.mesh().local()),
        degree_(space.degree()),
        field_(field),
        places_(places),
        dim_(mesh_.dim() - (places.empty() || places[0].facet == Patch::whole_cell ? 0 : 1)),
        probe_(mesh_, field),
        kinds_(places.size(), Kind::constant) {}

  void run(Integrand integrand, const SampleVisit& visit) {
    const double scale = field_.constant_by_region ? 0 : survey();
    const double zero = scale > 0 ? negligible_value * scale / measure_ : 0;
    is_product_ = integrand == Integrand::product;
    pass_ = {.rule = rule_tolerance[dim_] * scale,
             .front = front_tolerance * scale,
             .feature = feature_tolerance[dim_] * scale,
             .zero = is_product_ ? -1 : zero,
             .visit = visit};
    comm_.together([&] {
      for (std::size_t k = 0; k < places_.size(); ++k) {
        const Patch whole = select(k);
        if (kinds_[k] == Kind::constant) take_constant(whole);
        if (kinds_[k] == Kind::smooth) integrate_smooth(whole, 0);
        if (kinds_[k] == Kind::other) descend(whole);
      }
    });
  }

 private:
  /// What the field's bounds show on a place.
  enum class Kind : std::uint8_t { constant, smooth, other };

  /// One walk over the places. The first three are the tolerances above, as integrals.
  struct Pass {
    double rule = 0;
    double front = 0;
    double feature = 0;
    double zero = -1;  ///< the largest size of a value that is not shown to the visitor
    SampleVisit visit;
    /// A survey takes two points an axis, checks no rule, and leaves out patches with features.
    bool is_survey = false;
    double left_out = 0;  ///< a bound on those features' integrals
  };

  Patch select(std::size_t place) {
    probe_.select(places_[place].cell);
    samples_.facet = places_[place].facet;
    samples_.is_undivided = true;
    return Patch::of(mesh_.reference(), samples_.facet);
  }

  /// Sorts the places into kinds, and returns a rough integral of the field's size. A narrow
  /// feature may be all of that, so features are followed until little can be left in them.
  double survey() {
    // The result may be this many times too small, and each pass looks this much closer.
    constexpr double most_left_out = 3;
    constexpr double step = 100;
    constexpr int most_passes = 24;
    double sum = 0;
    const auto add = [&](const FieldSamples& samples) {
      for (std::size_t q = 0; q < samples.values.size(); ++q)
        sum += samples.weights[q] * std::abs(samples.values[q]);
    };
    pass_ = {.zero = 0, .visit = add, .is_survey = true};
    std::vector<std::size_t> rough;
    comm_.together([&] { rough = sort_places(); });
    measure_ = comm_.sum(measure_);
    const double settled = sum;
    double allowance = std::numeric_limits<double>::max();
    for (int passes = 0;; ++passes) {
      const double seen = comm_.sum(sum);
      const double left_out = comm_.sum(std::exchange(pass_.left_out, 0));
      if (left_out <= most_left_out * seen) return seen;
      if (passes == most_passes || allowance < feature_tolerance.back() * seen)
        return std::max(seen, allowance);
      // Bounds that cannot exclude a pole give no size to start from, so any has to do.
      if (std::isinf(left_out)) allowance = std::min(allowance, seen > 0 ? seen : measure_);
      pass_.feature = pass_.rule = allowance = std::min(allowance, left_out) / step;
      pass_.front = allowance / step;
      sum = settled;
      comm_.together([&] {
        for (const std::size_t place : rough) descend(select(place));
      });
    }
  }

  /// Samples the places that have no feature. Returns the others, whose bounds it leaves out.
  std::vector<std::size_t> sort_places() {
    std::vector<std::size_t> rough;
    for (std::size_t k = 0; k < places_.size(); ++k) {
      const Patch whole = select(k);
      const double measure = probe_.measure(whole);
      measure_ += measure;
      const Enclosure found = dim_ > 0 ? probe_.enclose(whole) : Enclosure();
      kinds_[k] = found.is_constant()      ? Kind::constant
                  : found.features.empty() ? Kind::smooth
                                           : Kind::other;
      if (const double hidden = hidden_size(found.features); hidden > 0) {
        pass_.left_out += hidden * measure;
        rough.push_back(k);
      } else {
        found.is_constant() ? take_constant(whole) : take(whole);
      }
    }
    return rough;
  }

  static double hidden_size(std::span<const Feature> features) {
    double size = 0;
    for (const Feature& feature : features) size += is_left_to_samples(feature) ? 0 : feature.size;
    return size;
  }

  /// The Gauss points along each axis. All integrate the space's polynomials exactly, and a large
  /// patch needs more for the field.
  int order_for(const Patch& patch) const {
    constexpr int least_order = 5;  // a lower one would need many more patches
    if (pass_.is_survey) return 2;
    if (samples_.is_undivided) return degree_ + 2;
    if (is_product_) return std::max(least_order, degree_ + 2);
    const double extent = patch.extent();
    return std::max(least_order, extent > 0.6   ? degree_ + 2
                                 : extent > 0.3 ? degree_ / 2 + 3
                                                : degree_ / 2 + 1);
  }

  const Quadrature& rule_for(const Patch& patch) const {
    return cached_gauss_rule(*patch.shape, order_for(patch));
  }

  /// Shows the visitor the samples.
  void emit() {
    std::size_t kept = 0;
    for (std::size_t q = 0; q < samples_.values.size(); ++q) {
      if (std::abs(samples_.values[q]) <= pass_.zero && !samples_.is_undivided) continue;
      samples_.sites[kept] = samples_.sites[q];
      samples_.weights[kept] = samples_.weights[q];
      samples_.values[kept++] = samples_.values[q];
    }
    samples_.sites.resize(kept);
    samples_.weights.resize(kept);
    samples_.values.resize(kept);
    if (kept > 0) pass_.visit(samples_);
  }

  void take(const Patch& patch) {
    probe_.sample(patch, rule_for(patch), samples_);
    emit();
  }

  void take_constant(const Patch& patch) {
    const double value = probe_.value(patch.at(patch.shape->centre()));
    if (std::abs(value) <= pass_.zero) return;
    probe_.place(patch, rule_for(patch), samples_);
    samples_.values.assign(samples_.sites.size(), value);
    pass_.visit(samples_);
  }

  /// Takes the patch as it is, although it has features of this size.
  void give_up(const Patch& patch, double hidden) {
    pass_.left_out += hidden;
    if (!pass_.is_survey) take(patch);
  }

  /// Samples both rules, the second last, and says whether they agree.
  bool agree(const Patch& patch, const Quadrature& lower, const Quadrature& higher) {
    const double rough = probe_.sample(patch, lower, samples_);
    const double mean = probe_.sample(patch, higher, samples_);
    return std::abs(mean - rough) * probe_.measure(patch) <= pass_.rule;
  }

  std::array<Patch, 2> halves(const Patch& patch, Patch::Edge edge) {
    samples_.is_undivided = false;
    return patch.split(edge, 0.5);
  }

  /// False if the patch must be halved.
  bool integrate_by_gauss(const Patch& patch) {
    // The check spares the degrees that a basis function takes, which are few on a small patch.
    const int order = order_for(patch);
    const int check = std::min(order - 1, std::max(degree_ / 2 + 2, order - degree_ / 2));
    if (!agree(patch, cached_gauss_rule(*patch.shape, check), rule_for(patch))) return false;
    emit();
    return true;
  }

  void integrate_smooth(const Patch& patch, int halvings) {
    if (pass_.is_survey || halvings == most_smooth_halvings * dim_) return take(patch);
    if (integrate_by_gauss(patch)) return;
    const Gradient slope = probe_.enclose(patch).slope;
    for (const Patch& half : halves(patch, most_curved_edge(patch, probe_.hull(), slope)))
      integrate_smooth(half, halvings + 1);
  }

  /// For a field of which bounds say nothing. False if the patch must be halved.
  bool integrate_by_samples(const Patch& patch, double measure) {
    // The rules differ by a good part of a jump, but by very little of a smooth variation.
    constexpr double jump_share = 1e-3;
    // A jump crosses many patches, whose errors add up, so it is held to less.
    constexpr double jump_tolerance = 1e-3;
    const int order = samples_.is_undivided ? degree_ + 2 : std::max(degree_ / 2 + 1, 3);
    const double rough = probe_.sample(patch, lobatto_rule(*patch.shape, order), samples_);
    const double mean = probe_.sample(patch, cached_gauss_rule(*patch.shape, order), samples_);
    const double gap = std::abs(mean - rough);
    const auto [least, most] = std::ranges::minmax(samples_.values);
    const bool is_close = gap * measure <= pass_.rule;
    if (!is_close && measure >= smallest_sampled_share[dim_] * measure_) return false;
    if (!is_close ||
        (gap > jump_share * (most - least) && gap * measure > jump_tolerance * pass_.rule)) {
      samples_.is_undivided = false;
      probe_.sample(patch, rule_around_jump(probe_, patch), samples_);
    }
    emit();
    return true;
  }

  /// For a patch whose first axis crosses the features. False if it must be halved.
  bool integrate_on_lines(const Patch& patch, double measure, std::span<const Feature> features) {
    samples_.is_undivided = false;
    CutRuleOptions options{.points = order_for(patch),
                           .front_error = pass_.front / measure,
                           .peak_error = pass_.rule / measure};
    options.has_peaks = std::ranges::any_of(
        features, [](const Feature& feature) { return feature.kind != Feature::Kind::front; });
    const Quadrature higher = cut_rule(probe_, patch, options);
    --options.points;
    if (pass_.is_survey) {
      constexpr double pieces = 10;  // on a line, each of which may hide as much as is allowed
      pass_.left_out += pieces * (options.has_peaks ? pass_.rule : pass_.front);
      probe_.sample(patch, higher, samples_);
    } else if (!agree(patch, cut_rule(probe_, patch, options), higher)) {
      return false;
    }
    emit();
    return true;
  }

  /// Goes on with the two halves, unless the rounding of coordinates forbids it.
  void bisect(const Patch& patch, const Hull& hull, Patch::Edge edge) {
    constexpr double narrowest = 64;  // in the coordinates' resolution
    if (norm(hull.corners[edge[1]] - hull.corners[edge[0]]) < narrowest * probe_.resolution())
      return give_up(patch, 0);
    for (const Patch& half : halves(patch, edge)) descend(half);
  }

  void descend(const Patch& patch) {
    Enclosure found = probe_.enclose(patch);
    const Hull hull = probe_.hull();
    const bool is_guess = found.has(Feature::Kind::unknown);
    if (found.is_constant() || (!is_guess && found.range.magnitude() <= pass_.zero))
      return take_constant(patch);

    const double measure = probe_.measure(patch);
    const Patch::Edge longest = longest_edge(patch, hull, any_slope(found));
    const bool needs_samples = is_guess && !pass_.is_survey;
    constexpr double share_margin = 1.001;  // a regular grid's cells can have just that share
    if (needs_samples && measure > share_margin * largest_sampled_share[dim_] * measure_)
      return bisect(patch, hull, longest);

    std::vector<Feature>& features = found.features;
    const auto pole = std::ranges::find_if(features, is_left_to_samples);
    const std::optional<Gradient> to_pole =
        pole == features.end() ? std::nullopt : std::optional(pole->normal);
    const double hidden = hidden_size(features) * measure;
    std::erase_if(features, [&](const Feature& feature) {
      return is_left_to_samples(feature) ||
             feature.size * measure <=
                 (feature.kind == Feature::Kind::front ? pass_.front : pass_.feature);
    });
    if (!features.empty()) {
      follow(patch, hull, found, hidden);
    } else if (pass_.is_survey) {
      hidden > 0 ? give_up(patch, hidden) : take(patch);
    } else if (needs_samples) {
      if (!integrate_by_samples(patch, measure)) bisect(patch, hull, longest);
    } else if (to_pole) {
      if (!integrate_by_gauss(patch)) bisect(patch, hull, steepest_edge(patch, hull, *to_pole));
    } else {
      integrate_smooth(patch, 0);
    }
  }

  /// Takes the next step on a patch with features that matter, whose integrals `hidden` bounds.
  void follow(const Patch& patch, const Hull& hull, const Enclosure& found, double hidden) {
    const std::vector<Feature>& features = found.features;
    for (const Feature& feature : features) {
      if (!feature.is_plane() || !probe_.is_affine()) continue;
      const std::vector<Patch> parts = split_at_plane(patch, hull, feature);
      if (parts.empty()) continue;
      samples_.is_undivided = false;
      for (const Patch& part : parts) descend(part);
      return;
    }
    for (const Feature& feature : features) {
      if (feature.kind == Feature::Kind::peak && feature.sharpness < mild_peak)
        return bisect(patch, hull, steepest_edge(patch, hull, feature.normal));
    }

    const std::optional<Patch> turned = turned_across(patch, hull, features);
    if (turned && integrate_on_lines(*turned, probe_.measure(patch), features)) return;
    if (!turned && hidden <= pass_.feature) return give_up(patch, hidden);
    // Only where a lone feature is all that varies can its own shape guide the bisection.
    const bool is_alone = features.size() == 1 && (!turned || steepest(found.slope) == 0);
    bisect(patch, hull,
           is_alone ? most_curved_edge(patch, hull, features[0].normal)
                    : longest_edge(patch, hull, any_slope(found)));
  }

  const Comm& comm_;
  const Mesh& mesh_;
  int degree_;
  const Coefficient& field_;
  std::span<const CellOrFacet> places_;
  int dim_;  ///< of the places, if this rank has any
  PatchProbe probe_;
  std::vector<Kind> kinds_;
  double measure_ = 0;  ///< of all ranks' places
  bool is_product_ = false;
  Pass pass_;
  FieldSamples samples_;
};

}  // namespace

void sample_field(const Space& space, const Coefficient& field, std::span<const CellOrFacet> places,
                  Integrand integrand, const SampleVisit& visit) {
  FieldSampler(space, field, places).run(integrand, visit);
}

void sample_field(const Space& space, const Coefficient& field, const SampleVisit& visit,
                  Integrand integrand) {
  std::vector<CellOrFacet> cells(space.mesh().local().cell_count());
  for (int cell = 0; cell < std::ssize(cells); ++cell) cells[cell].cell = cell;
  sample_field(space, field, cells, integrand, visit);
}

std::vector<CellOrFacet> cells_with_features(const DistributedMesh& mesh,
                                             const Coefficient& field) {
  std::vector<CellOrFacet> cells;
  if (field.constant_by_region || !field.bounds) return cells;
  mesh.comm().together([&] {
    PatchProbe probe(mesh.local(), field);
    const Patch whole = Patch::of(mesh.local().reference(), Patch::whole_cell);
    for (int cell = 0; cell < mesh.local().cell_count(); ++cell) {
      probe.select(cell);
      if (!std::ranges::all_of(probe.enclose(whole).features, is_left_to_samples))
        cells.push_back({cell});
    }
  });
  return cells;
}

}  // namespace eigenbayes::detail

#include "fem/cut_rule.hpp"

#include <numeric>

namespace eigenbayes::detail {
namespace {

/// A line crosses a feature well if the rate at which it does so varies by less than this factor.
/// Nearer to a tangent, the length of its pieces is too far from a polynomial.
constexpr double steady_crossing = 5;
/// Off the middle, where the symmetry of a case would put a kink between two pieces.
constexpr double split_fraction = 0.4927;
/// A line on a side may run along a front. It is followed down to this share of its length.
constexpr double shortest_tangent = 1.0 / 128;
/// A piece that is this many times the coordinates' resolution is not cut again, and one that is
/// this share of its line is as good as a point.
constexpr double shortest_piece = 16;
constexpr double narrow_bracket = 1e-6;
/// A peak's piece that samples can see needs at most this many more halvings.
constexpr int most_smooth_halvings = 4;
/// These bisections place a jump to 2^-14 of a patch.
constexpr int jump_bisections = 14;

/// The range of a function's rate along a chord of the hull. In a curved cell, a line turns from
/// its chord by a few times its bulge, of which the margin is a generous bound.
Interval rate_along(const Gradient& gradient, const Point& chord, const Hull& hull) {
  const double error = bounded_product(1.5 * hull.margin, steepest(gradient));
  return along(gradient, chord) + Interval{-error, error};
}

bool may_be_parallel(const Gradient& a, const Gradient& b) {
  constexpr double rounding = 1e-12;
  const double slack = rounding * steepest(a) * steepest(b);
  for (int k = 0; k < 3; ++k) {
    if ((a[k] * b[(k + 1) % 3] - a[(k + 1) % 3] * b[k]).mignitude() > slack) return false;
  }
  return true;
}

/// Where a field is not smooth along one line of a patch, as fractions of the line.
class CutFinder {
 public:
  CutFinder(PatchProbe& probe, const CutRuleOptions& options, Vector& cuts)
      : probe_(probe), options_(options), cuts_(cuts) {}

  void add_cuts(const Point& from, const Point& to) {
    from_ = from;
    step_ = to - from;
    search({0, 1}, 0);
  }

 private:
  Patch piece(Interval span) const {
    return {&ReferenceCell::simplex(1), from_ + span.lower * step_, {span.width() * step_}};
  }

  /// The part of the last hull in which a front lies, by a step of the interval Newton method.
  /// Its width is negative if there is none.
  Interval bracket(const Feature& front, const Point& chord) const {
    constexpr double near_miss = 1e-9;
    const Interval rate = along(front.slope, chord);
    if (std::isnan(front.level) || rate.contains(0)) return {0, 1};
    const double error = (probe_.hull().margin + probe_.resolution()) * steepest(front.slope);
    const Interval root =
        Interval::at(0.5) - Interval{front.level - error, front.level + error} / rate;
    // Nothing is concluded from a miss at the very ends, where rounding could lose a front.
    if (root.upper < -near_miss || root.lower > 1 + near_miss) return {1, 0};
    const Interval inside{std::max(root.lower, 0.0), std::min(root.upper, 1.0)};
    return inside.lower < inside.upper ? inside : Interval{0, 1};
  }

  bool is_resolved(Interval span) {
    const auto mean = [&](int points) {
      return probe_.sample(piece(span), cached_gauss_rule(ReferenceCell::simplex(1), points),
                           samples_);
    };
    return std::abs(mean(options_.points) - mean(options_.points - 1)) * span.width() <=
           options_.peak_error;
  }

  void search(Interval span, int smooth_halvings) {
    const Enclosure found = probe_.enclose(piece(span), PatchProbe::Sides::closed);
    const Point chord = probe_.hull().corners[1] - probe_.hull().corners[0];
    const double length = span.width();
    double fronts = 0;
    double peaks = 0;
    Interval narrowest{0, 1};
    for (const Feature& feature : found.features) {
      if (is_left_to_samples(feature)) continue;
      // What a line can miss between its ends by running along a feature is a cap, whose depth is
      // of second order.
      const bool is_shallow = length < shortest_tangent ||
                              feature.size * length * length * length < options_.peak_error;
      if (is_shallow && rate_along(feature.normal, chord, probe_.hull()).contains(0)) continue;
      const bool is_front = feature.kind == Feature::Kind::front;
      const Interval part = is_front ? bracket(feature, chord) : narrowest;
      if (part.width() < 0) continue;
      (is_front ? fronts : peaks) += feature.size;
      if (part.width() < narrowest.width()) narrowest = part;
    }
    const bool is_tiny = norm(chord) <= shortest_piece * probe_.resolution();
    const auto place = [&](double fraction) { return span.lower + fraction * length; };
    const auto halve = [&](int halvings) {
      search({span.lower, place(split_fraction)}, halvings);
      search({place(split_fraction), span.upper}, halvings);
    };

    if (fronts > 0) {
      const Interval middle{place(narrowest.lower), place(narrowest.upper)};
      const bool narrows = narrowest.width() < split_fraction;
      if (is_tiny || (fronts + peaks) * length <= options_.front_error) {
        cuts_.push_back(middle.middle());
      } else if (narrows) {
        const std::size_t known = cuts_.size();
        search(middle, 0);
        // Terms that cancel can round the front out of a narrow bracket.
        if (cuts_.size() == known && middle.width() < narrow_bracket)
          cuts_.push_back(middle.middle());
        if (found.features.size() == 1 && !options_.has_peaks) return;
        if (narrowest.lower > 0) search({span.lower, middle.lower}, 0);
        if (narrowest.upper < 1) search({middle.upper, span.upper}, 0);
      } else {
        halve(0);
      }
      return;
    }
    if (!options_.has_peaks || found.range.width() <= options_.peak_error) return;
    if (!is_tiny && found.range.width() * length > options_.peak_error) {
      if (peaks * length > options_.peak_error) return halve(0);
      if (smooth_halvings < most_smooth_halvings && !is_resolved(span))
        return halve(smooth_halvings + 1);
    }
    cuts_.insert(cuts_.end(), {span.lower, span.upper});
  }

  PatchProbe& probe_;
  const CutRuleOptions& options_;
  Vector& cuts_;
  Point from_{};
  Point step_{};
  FieldSamples samples_;
};

/// Integrates over the last axis of the unit cube, then the one before, down to the first. A
/// simplex is that cube collapsed (Duffy), which leaves the lines of the first axis parallel.
class Sweep {
 public:
  Sweep(PatchProbe& probe, const Patch& patch, const CutRuleOptions& options)
      : probe_(probe),
        patch_(patch),
        options_(options),
        gauss_(cached_gauss_rule(ReferenceCell::simplex(1), options.points)) {
    sweep(patch.shape->dim - 1, {}, 1);
  }

  Quadrature rule;

 private:
  Point collapsed(const Point& u) const {
    if (!patch_.shape->is_simplex) return u;
    return {u[0] * (1 - u[1]) * (1 - u[2]), u[1] * (1 - u[2]), u[2]};
  }

  /// The integral over the lower axes is smooth until a feature passes one of their corners.
  Vector cuts_along(int axis, Point u) {
    Vector cuts{0, 1};
    CutFinder finder(probe_, options_, cuts);
    const int corners = patch_.shape->is_simplex ? axis + 1 : 1 << axis;
    for (int corner = 0; corner < corners; ++corner) {
      for (int k = 0; k < axis; ++k) u[k] = (corner >> k & 1) != 0 ? 1 - side_inset : side_inset;
      std::array<Point, 2> ends{u, u};
      ends[0][axis] = axis == 0 ? 0 : side_inset;
      ends[1][axis] = 1 - ends[0][axis];
      finder.add_cuts(patch_.at(collapsed(ends[0])), patch_.at(collapsed(ends[1])));
    }
    std::ranges::sort(cuts);
    return cuts;
  }

  void sweep(int axis, Point u, double weight) {
    const Vector cuts = cuts_along(axis, u);
    for (std::size_t k = 0; k + 1 < cuts.size(); ++k) {
      const double length = cuts[k + 1] - cuts[k];
      if (length <= (axis == 0 ? 0 : side_inset)) continue;
      for (int q = 0; q < gauss_.size(); ++q) {
        u[axis] = cuts[k] + length * gauss_.points[q][0];
        double share = weight * length * gauss_.weights[q];
        for (int power = 0; power < axis && patch_.shape->is_simplex; ++power) share *= 1 - u[axis];
        if (axis > 0) {
          sweep(axis - 1, u, share);
        } else {
          rule.points.push_back(collapsed(u));
          rule.weights.push_back(share);
        }
      }
    }
  }

  PatchProbe& probe_;
  const Patch& patch_;
  const CutRuleOptions& options_;
  const Quadrature& gauss_;
};

}  // namespace

std::optional<Patch> turned_across(const Patch& patch, const Hull& hull,
                                   std::span<const Feature> features) {
  const Gradient& normal = features[0].normal;
  if (!std::isfinite(steepest(normal))) return std::nullopt;
  const Point direction{normal[0].middle(), normal[1].middle(), normal[2].middle()};
  const auto height = [&](int v) { return inner(direction, hull.corners[v] - hull.corners[0]); };

  // The axes in the order of how far they climb.
  const int dim = patch.shape->dim;
  int from = 0;
  std::vector<int> to;
  if (patch.shape->is_simplex) {
    to.resize(dim + 1);
    std::iota(to.begin(), to.end(), 0);
    std::ranges::sort(to, std::greater(), height);
    from = to.back();
  } else {
    for (const Patch::Edge& edge : patch.edges()) to.push_back(edge[1]);
    std::ranges::sort(to, std::greater(), [&](int v) { return std::abs(height(v)); });
  }

  const Point chord = hull.corners[to[0]] - hull.corners[from];
  for (const Feature& feature : features) {
    const Interval rate = rate_along(feature.normal, chord, hull);
    if (!(steady_crossing * rate.mignitude() > rate.magnitude()) ||
        !may_be_parallel(normal, feature.normal))
      return std::nullopt;
  }
  return patch.turned(from, to);
}

Quadrature cut_rule(PatchProbe& probe, const Patch& patch, const CutRuleOptions& options) {
  return Sweep(probe, patch, options).rule;
}

Quadrature rule_around_jump(PatchProbe& probe, const Patch& patch) {
  const ReferenceCell& shape = *patch.shape;
  const Point centre = shape.centre();
  const auto value = [&](const Point& at) {
    return probe.value(patch.at(at + side_inset * (centre - at)));
  };
  int axis = 0;
  double largest = -1;
  for (int k = 0; k < shape.dim; ++k) {
    double change = 0;
    for (const Point& start : shape.vertices) {
      Point end = start;
      end[k] = 1;
      if (start[k] == 0 && shape.excess(end) <= 0) change += std::abs(value(end) - value(start));
    }
    if (change > largest) std::tie(axis, largest) = std::pair(k, change);
  }
  const Quadrature& feet = cached_gauss_rule(shape.facet_cell(), 4);
  const Quadrature& gauss = cached_gauss_rule(ReferenceCell::simplex(1), 2);
  Quadrature rule;
  for (int line = 0; line < feet.size(); ++line) {
    const Point& foot = feet.points[line];
    const auto on_line = [&](double t) {
      Point at{t, foot[0], foot[1]};
      std::swap(at[0], at[axis]);
      return at;
    };
    const double length = shape.is_simplex ? 1 - foot[0] - foot[1] : 1;
    std::array<double, 2> ends{0, length};
    std::array<double, 2> values{value(on_line(0)), value(on_line(length))};
    for (int step = 0; step < jump_bisections && values[0] != values[1]; ++step) {
      const double middle = (ends[0] + ends[1]) / 2;
      const double there = value(on_line(middle));
      const int side = std::abs(there - values[0]) < std::abs(there - values[1]) ? 0 : 1;
      ends[side] = middle;
      values[side] = there;
    }
    const double cut = (ends[0] + ends[1]) / 2;
    for (const auto& [start, end] : {std::pair(0.0, cut), std::pair(cut, length)}) {
      for (int q = 0; q < gauss.size(); ++q) {
        rule.points.push_back(on_line(std::lerp(start, end, gauss.points[q][0])));
        rule.weights.push_back(feet.weights[line] * gauss.weights[q] * (end - start));
      }
    }
  }
  return rule;
}

}  // namespace eigenbayes::detail

#include "fem/enclosure.hpp"

#include <numbers>

namespace eigenbayes::detail {
namespace {

using Kind = Feature::Kind;
using std::numbers::pi;

/// Four Gauss points see exp or sin well enough to notice their own error, while the argument
/// changes by this much. Functions with a singularity allow this multiple of the distance to it.
constexpr double visible_change = 8;
constexpr double visible_distances = 3;

Gradient operator*(Interval factor, const Gradient& a) {
  if (factor.lower == factor.upper)
    return {factor.lower * a[0], factor.lower * a[1], factor.lower * a[2]};
  return {factor * a[0], factor * a[1], factor * a[2]};
}

Gradient operator+(const Gradient& a, const Gradient& b) {
  return {a[0] + b[0], a[1] + b[1], a[2] + b[2]};
}

Gradient join(const Gradient& a, const Gradient& b) {
  return {join(a[0], b[0]), join(a[1], b[1]), join(a[2], b[2])};
}

bool is_undefined(const Enclosure& a) { return std::isnan(a.range.lower); }

void scale_features(Enclosure& a, double factor) {
  for (Feature& feature : a.features) feature.size = bounded_product(factor, feature.size);
}

void take_features(Enclosure& from, Enclosure& to) {
  to.features.insert(to.features.end(), from.features.begin(), from.features.end());
  to.is_continuous = to.is_continuous && from.is_continuous;
  to.may_be_undefined = to.may_be_undefined || from.may_be_undefined;
}

/// No feature changes a function by more than its range.
Enclosure settled(Enclosure a) {
  if (a.is_constant()) return Enclosure::constant(a.range.lower);
  for (Feature& feature : a.features) feature.size = std::min(feature.size, a.range.width());
  return a;
}

/// The mean value theorem. It removes most of what intervals overestimate where a variable appears
/// twice, or where the hull is much smaller than its box.
void tighten(Enclosure& a, const Hull& hull) {
  if (hull.corner_count == 0 || !a.is_continuous || a.may_be_undefined) return;
  const double largest = steepest(a.slope);
  if (!std::isfinite(largest + a.centre)) return;
  const Point middle{a.slope[0].middle(), a.slope[1].middle(), a.slope[2].middle()};
  const Point radius = 0.5 * Point{a.slope[0].width(), a.slope[1].width(), a.slope[2].width()};
  Interval change;
  for (int v = 0; v < hull.corner_count; ++v) {
    const Point step = hull.corners[v] - hull.centre;
    const double spread = inner(radius, {std::abs(step[0]), std::abs(step[1]), std::abs(step[2])});
    change = join(change, {inner(middle, step) - spread, inner(middle, step) + spread});
  }
  const double bulge = hull.margin * largest;
  a.range = {std::clamp(a.centre + change.lower - bulge, a.range.lower, a.range.upper),
             std::clamp(a.centre + change.upper + bulge, a.range.lower, a.range.upper)};
}

/// How much a function changes over the hull, apart from its jumps.
double smooth_change(const Enclosure& a, const Hull& hull) {
  if (a.is_continuous) return a.range.width();
  return std::min(a.range.width(), along(a.slope, hull.box.extent()).magnitude());
}

/// The range without what lies within the hull's slack of its sides.
Interval inner_range(const Enclosure& a, const Hull& hull) {
  // Only the least slope will do: a flat extreme, as of x^4, may lie deep inside.
  const double slack =
      hull.slack * (a.slope[0].mignitude() + a.slope[1].mignitude() + a.slope[2].mignitude());
  if (!(slack > 0 && slack < infinity) || !a.is_continuous) return a.range;
  if (a.range.width() <= 2 * slack) return Interval::at(a.range.middle());
  return {a.range.lower + slack, a.range.upper - slack};
}

/// Notes that something switches where `a` passes `level`.
void add_front(Enclosure& a, double level) {
  // A function that is constant between its jumps switches at those alone.
  if (!a.is_continuous && steepest(a.slope) == 0) return;
  a.features.push_back({.kind = Kind::front,
                        .normal = a.normal,
                        .level = a.is_continuous ? a.centre - level : NAN,
                        .slope = a.slope});
}

/// A function of `a` that is constant between its jumps.
Enclosure stepped(Enclosure a, Interval range, double centre, double level) {
  if (range.width() == 0) return Enclosure::constant(range.lower);
  add_front(a, level);
  scale_features(a, infinity);
  return settled({range, centre, {}, a.normal, false, false, std::move(a.features)});
}

/// What a smooth function of one variable does on an interval.
struct Image {
  Interval range;
  Interval derivative;
  /// The change of the argument over which samples see all that it does; 0 at a singularity.
  double scale = infinity;
  /// Whether it has a pole, whose tails samples notice from afar.
  bool has_long_tails = false;
};

/// The chain rule.
Enclosure composed(Enclosure a, const Image& image, double centre, const Hull& hull) {
  const double change = smooth_change(a, hull);
  scale_features(a, image.derivative.magnitude());
  // Across a jump the distance to a pole is that of the nearer side, which says nothing of the
  // other.
  if (change > image.scale && (a.is_continuous || !image.has_long_tails)) {
    a.features.push_back({.kind = image.scale > 0 ? Kind::peak : Kind::singularity,
                          .normal = a.normal,
                          .sharpness = image.scale > 0 ? change / image.scale : infinity});
  }
  a.range = image.range;
  a.centre = centre;
  a.slope = image.derivative * a.slope;
  return settled(std::move(a));
}

/// Leaves out the arguments for which a function is undefined. False if none remain.
bool restrict_to(Interval domain, Enclosure& a, const Hull& hull) {
  if (a.range.upper < domain.lower || a.range.lower > domain.upper) return false;
  const Interval inside = inner_range(a, hull);
  if (inside.lower < domain.lower || inside.upper > domain.upper) {
    add_front(a, inside.lower < domain.lower ? domain.lower : domain.upper);
    a.may_be_undefined = true;
  }
  a.range = {std::max(a.range.lower, domain.lower), std::min(a.range.upper, domain.upper)};
  return true;
}

Interval domain_of(Operation operation) {
  using enum Operation;
  if (operation == sqrt || operation == log || operation == log2 || operation == log10)
    return {0, infinity};
  if (operation == asin || operation == acos || operation == atanh) return {-1, 1};
  return {operation == acosh ? 1 : -infinity, infinity};
}

/// The values of a function that is monotonic on the interval.
Interval ends(Operation operation, Interval a, double second = 0) {
  return Interval::between(operate(operation, a.lower, second),
                           operate(operation, a.upper, second));
}

/// Of sin or cos.
Interval wave(Operation operation, Interval a) {
  if (!(a.width() < 2 * pi) || std::isinf(a.lower)) return {-1, 1};
  const double crest = operation == Operation::sin ? pi / 2 : 0;
  const auto reaches = [&](double phase) {
    return std::ceil((a.lower - phase) / (2 * pi)) <= (a.upper - phase) / (2 * pi);
  };
  const Interval range = ends(operation, a);
  return {reaches(crest + pi) ? -1 : range.lower, reaches(crest) ? 1 : range.upper};
}

Image image_of(Operation operation, Interval a) {
  using Op = Operation;
  const Interval one = Interval::at(1);
  const auto root = [](Interval b) { return ends(Op::sqrt, b); };
  const auto near = [](Interval distance) { return visible_distances * distance.mignitude(); };
  const auto sigmoid_scale = [&] { return visible_distances * (1 + a.mignitude()); };
  switch (operation) {
    case Op::negate:
      return {-a, -one};
    case Op::square:
      return {square(a), 2 * a};
    case Op::sqrt:
      return {root(a), Interval::at(0.5) / root(a), near(a), true};
    case Op::exp: {
      const Interval range = ends(operation, a);
      return {range, range, visible_change};
    }
    case Op::log:
    case Op::log2:
    case Op::log10:
      return {ends(operation, a), Interval::at(operate(operation, std::numbers::e)) / a, near(a),
              true};
    case Op::sin:
      return {wave(Op::sin, a), wave(Op::cos, a), visible_change};
    case Op::cos:
      return {wave(Op::cos, a), -wave(Op::sin, a), visible_change};
    case Op::tan: {
      const Interval cosine = wave(Op::cos, a);
      return {cosine.contains(0) ? Interval::whole_line() : ends(operation, a),
              one / square(cosine), near(cosine), true};
    }
    case Op::asin:
    case Op::acos:
      return {ends(operation, a), (operation == Op::asin ? one : -one) / root(one - square(a)),
              near(one - abs(a)), true};
    case Op::atan:
      return {ends(operation, a), one / (one + square(a)), sigmoid_scale()};
    case Op::sinh:
      return {ends(operation, a), ends(Op::cosh, abs(a)), visible_change};
    case Op::cosh:
      return {ends(operation, abs(a)), ends(Op::sinh, a), visible_change};
    case Op::tanh:
      return {ends(operation, a), one / square(ends(Op::cosh, abs(a))), sigmoid_scale()};
    case Op::asinh:
      return {ends(operation, a), one / root(one + square(a)), sigmoid_scale()};
    case Op::acosh:
      return {ends(operation, a), one / root(square(a) - one), near(a - one), true};
    case Op::atanh:
      return {ends(operation, a), one / (one - square(a)), near(one - abs(a)), true};
    case Op::erf:
      return {ends(operation, a), 2 * std::numbers::inv_sqrtpi * ends(Op::exp, -square(a)),
              sigmoid_scale()};
    default:
      return {Interval::whole_line(), Interval::whole_line(), 0};
  }
}

Interval powers(Interval base, double exponent) {
  if (std::fmod(exponent, 2) == 0 || base.lower >= 0)
    return ends(Operation::power, {std::abs(base.mignitude()), base.magnitude()}, exponent);
  if (exponent < 0 && base.contains(0)) return Interval::whole_line();
  return ends(Operation::power, base, exponent);
}

Enclosure constant_power(Enclosure base, double exponent, const Hull& hull) {
  if (exponent == 0) return Enclosure::constant(1);
  const bool is_whole = exponent == std::round(exponent);
  if (!is_whole && !restrict_to({0, infinity}, base, hull)) return Enclosure::constant(NAN);
  const Interval a = base.range;
  // Relative to its largest value, a^n is exp(n log(a / largest)).
  const double steep = 2 * visible_change * a.magnitude() / std::abs(exponent);
  const bool is_polynomial = is_whole && exponent > 0;
  const double centre = operate(Operation::power, base.centre, exponent);
  return composed(
      std::move(base),
      {powers(a, exponent), exponent * powers(a, exponent - 1),
       is_polynomial ? steep : std::min(steep, visible_distances * a.mignitude()), !is_polynomial},
      centre, hull);
}

/// A function of two, with the ranges of its partial derivatives.
Enclosure combined(Enclosure a, Enclosure b, Interval range, double centre, Interval by_a,
                   Interval by_b, const Hull& hull) {
  if (a.is_constant()) {
    std::swap(a, b);
    std::swap(by_a, by_b);
  }
  a.range = range;
  a.centre = centre;
  a.slope = by_a * a.slope;
  scale_features(a, by_a.magnitude());
  if (b.is_constant()) return settled(std::move(a));
  a.normal = a.slope = a.slope + by_b * b.slope;
  scale_features(b, by_b.magnitude());
  take_features(b, a);
  tighten(a, hull);
  return settled(std::move(a));
}

Enclosure quotient(Enclosure a, Enclosure b, const Hull& hull) {
  const Interval range = a.range / b.range;
  const double centre = a.centre / b.centre;
  const Interval inverse = Interval::at(1) / b.range;
  const Image image{inverse, -square(inverse), visible_distances * b.range.mignitude(), true};
  const double inverse_centre = 1 / b.centre;
  const Interval numerator = a.range;
  return combined(std::move(a), composed(std::move(b), image, inverse_centre, hull), range, centre,
                  inverse, numerator, hull);
}

/// One of two functions, by a condition whose features these are.
Enclosure either(Enclosure a, Enclosure b, std::vector<Feature> switches) {
  if (is_undefined(a)) std::swap(a, b);
  if (is_undefined(b)) {
    a.may_be_undefined = true;
  } else {
    a.range = join(a.range, b.range);
    a.normal = a.is_constant() || steepest(a.slope) == 0 ? b.normal
               : steepest(b.slope) == 0                  ? a.normal
                                                         : join(a.normal, b.normal);
    a.slope = join(a.slope, b.slope);
    take_features(b, a);
  }
  for (Feature& feature : switches) feature.size = infinity;
  a.features.insert(a.features.begin(), switches.begin(), switches.end());
  return a;
}

Enclosure comparison(Operation operation, Enclosure a, Enclosure b, const Hull& hull) {
  const double centre = operate(operation, a.centre, b.centre);
  Enclosure gap = enclose(Operation::subtract, std::move(a), std::move(b), hull);
  const Interval inside = inner_range(gap, hull);
  Interval range = ends(operation, inside);
  if (inside.contains(0)) range = join(range, Interval::at(operate(operation, 0, 0)));
  if (gap.may_be_undefined) range = join(range, Interval::at(operate(operation, NAN, 0)));
  return stepped(std::move(gap), range, centre, 0);
}

Enclosure extreme(Operation operation, Enclosure a, Enclosure b, const Hull& hull) {
  const double centre = operate(operation, a.centre, b.centre);
  Enclosure gap = enclose(Operation::subtract, a, b, hull);
  const Interval lead = (operation == Operation::max ? 1 : -1) * inner_range(gap, hull);
  if (lead.lower >= 0) return a;
  if (lead.upper <= 0 && !gap.may_be_undefined) return b;
  const Interval range{operate(operation, a.range.lower, b.range.lower),
                       operate(operation, a.range.upper, b.range.upper)};
  // Where b is undefined the result is a, whatever its size.
  const Interval fallback = b.may_be_undefined ? a.range : range;
  gap.features.clear();
  add_front(gap, 0);
  Enclosure result = either(std::move(a), std::move(b), std::move(gap.features));
  result.range = join(range, fallback);
  result.centre = centre;
  return settled(std::move(result));
}

/// A function of two of which nothing is known but a range.
Enclosure singular(Enclosure a, Enclosure b, Interval range, double centre, const Hull& hull) {
  const Interval any = Interval::whole_line();
  a = combined(std::move(a), std::move(b), range, centre, any, any, hull);
  a.features.push_back({.kind = Kind::singularity, .normal = a.normal, .sharpness = infinity});
  return settled(std::move(a));
}

Enclosure angle(Enclosure y, Enclosure x, const Hull& hull) {
  const double centre = std::atan2(y.centre, x.centre);
  const auto turned = [&](Enclosure from, Operation sense, Enclosure rise, Enclosure run) {
    Enclosure slope = enclose(Operation::divide, std::move(rise), std::move(run), hull);
    return enclose(sense, std::move(from), enclose(Operation::atan, std::move(slope), hull), hull);
  };
  if (x.range.lower > y.range.mignitude())
    return turned({}, Operation::add, std::move(y), std::move(x));
  if (!y.range.contains(0)) {
    const Enclosure axis = Enclosure::constant(std::copysign(pi / 2, y.range.lower));
    return turned(axis, Operation::subtract, std::move(x), std::move(y));
  }
  if (x.range.upper >= 0) return singular(std::move(y), std::move(x), {-pi, pi}, centre, hull);
  const Interval inside = inner_range(y, hull);
  const Interval sides{inside.lower <= 0 ? -pi : pi, inside.upper < 0 ? -pi : pi};
  Enclosure axis = stepped(y, sides, std::copysign(pi, y.centre), 0);
  return turned(std::move(axis), Operation::add, std::move(y), std::move(x));
}

Enclosure general_power(Enclosure base, Enclosure exponent, const Hull& hull) {
  if (exponent.is_constant()) return constant_power(std::move(base), exponent.centre, hull);
  if (base.range.lower <= 0) {
    const double centre = std::pow(base.centre, exponent.centre);
    base.may_be_undefined = base.may_be_undefined || base.range.lower < 0;
    return singular(std::move(base), std::move(exponent), Interval::whole_line(), centre, hull);
  }
  Enclosure logarithm = enclose(Operation::log, std::move(base), hull);
  return enclose(Operation::exp,
                 enclose(Operation::multiply, std::move(logarithm), std::move(exponent), hull),
                 hull);
}

}  // namespace

Hull::Hull(std::span<const Point> points, double bulge)
    : box(bounding_box(points).widened(bulge)),
      corner_count(static_cast<int>(points.size())),
      margin(bulge) {
  std::ranges::copy(points, corners.begin());
  Point sum{};
  for (const Point& point : points) sum = sum + (point - points[0]);
  centre = points[0] + (1.0 / corner_count) * sum;
}

Enclosure Enclosure::coordinate(int axis, const Hull& hull) {
  Enclosure result{{hull.box.lower[axis], hull.box.upper[axis]}, hull.centre[axis]};
  if (!result.is_constant()) result.slope[axis] = result.normal[axis] = Interval::at(1);
  return result;
}

Enclosure Enclosure::smooth(Interval range) {
  const Gradient any{Interval::whole_line(), Interval::whole_line(), Interval::whole_line()};
  return settled({range, range.middle(), any, any});
}

bool Enclosure::has(Kind kind) const {
  return std::ranges::find(features, kind, &Feature::kind) != features.end();
}

Enclosure enclose(Operation operation, Enclosure a, const Hull& hull) {
  const double centre = operate(operation, a.centre);
  if (a.is_constant()) return Enclosure::constant(centre);
  if (operation == Operation::floor || operation == Operation::sign) {
    Interval range = ends(operation, inner_range(a, hull));
    if (operation == Operation::sign) {
      if (a.may_be_undefined) range = join(range, {});
      return stepped(std::move(a), range, centre, 0);
    }
    const bool may_be_undefined = a.may_be_undefined;
    a = stepped(std::move(a), range, centre, std::floor(range.middle()) + 1);
    a.may_be_undefined = may_be_undefined;
    return a;
  }
  if (operation == Operation::abs) {
    const Interval inside = inner_range(a, hull);
    const Interval sense{inside.lower < 0 ? -1.0 : 1.0,
                         inside.lower < 0 && inside.upper <= 0 ? -1.0 : 1.0};
    if (sense.width() > 0) add_front(a, 0);
    const Interval range = abs(a.range);
    return composed(std::move(a), {range, sense}, centre, hull);
  }
  if (!restrict_to(domain_of(operation), a, hull)) return Enclosure::constant(NAN);
  const Image image = image_of(operation, a.range);
  return composed(std::move(a), image, centre, hull);
}

Enclosure enclose(Operation operation, Enclosure a, Enclosure b, const Hull& hull) {
  const double centre = operate(operation, a.centre, b.centre);
  const bool is_extreme = operation == Operation::min || operation == Operation::max;
  if (is_extreme && is_undefined(b)) return a;
  if ((a.is_constant() && b.is_constant()) || is_undefined(a) || is_undefined(b))
    return Enclosure::constant(centre);
  if (is_extreme) return extreme(operation, std::move(a), std::move(b), hull);
  const Interval one = Interval::at(1);
  const Interval left = a.range;
  const Interval right = b.range;
  switch (operation) {
    case Operation::add:
      return combined(std::move(a), std::move(b), left + right, centre, one, one, hull);
    case Operation::subtract:
      return combined(std::move(a), std::move(b), left - right, centre, one, -one, hull);
    case Operation::multiply:
      return combined(std::move(a), std::move(b), left * right, centre, right, left, hull);
    case Operation::divide:
      return quotient(std::move(a), std::move(b), hull);
    case Operation::power:
      return general_power(std::move(a), std::move(b), hull);
    case Operation::atan2:
      return angle(std::move(a), std::move(b), hull);
    default:
      return comparison(operation, std::move(a), std::move(b), hull);
  }
}

Enclosure enclose_selection(Enclosure condition, Enclosure then, Enclosure otherwise) {
  const double centre = condition.centre != 0 ? then.centre : otherwise.centre;
  Enclosure result = either(std::move(then), std::move(otherwise), std::move(condition.features));
  result.centre = centre;
  result.is_continuous = false;
  return settled(std::move(result));
}

Enclosure enclose_rising(const std::function<double(double)>& function, Enclosure a,
                         const Hull& hull) {
  const double centre = function(a.centre);
  if (a.is_constant()) return Enclosure::constant(centre);
  const auto [lower, upper] = a.range;
  Image image{{function(lower), function(upper)}, {0, infinity}};
  if (!(image.range.lower <= image.range.upper)) image.range = Interval::whole_line();
  // The slope at each end lies between those of the chords on its two sides.
  const double step = std::min(a.range.width(), 1.0);
  const double first = (image.range.lower - function(lower - step)) / step;
  const double last = (function(upper + step) - image.range.upper) / step;
  if (std::isfinite(first + last)) image.derivative = Interval::between(first, last);
  if (std::isfinite(first) && !(last < std::exp(visible_change) * first))
    image.scale = visible_change;
  return composed(std::move(a), image, centre, hull);
}

}  // namespace eigenbayes::detail

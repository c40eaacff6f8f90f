#include "physics/time_functions.hpp"

#include <cmath>

#include "core/error.hpp"
#include "core/sorted.hpp"

namespace eigenbayes::detail {
namespace {

/// Beyond the knots of the histories in it, one signal may have this many pieces and switches.
constexpr int most_pieces = 1'000'000;
/// The same for a shape that moves, each of whose samples is an integral over the mesh.
constexpr int most_moving_pieces = 3000;
/// Such a shape is first sampled on this many pieces.
constexpr int first_moving_pieces = 16;
/// Times that differ by this share are the same to the user.
constexpr double same_time = 1e-11;

[[noreturn]] void refuse_as_too_busy(const std::string& origin, int limit) {
  refuse(
      "{} changes too often or too sharply to follow: it needs more than {} pieces in time. Smooth "
      "it, or shorten the record with data.window.",
      origin, limit);
}

/// The fit stops bisecting at a pole. That of 1 / sqrt(t) then has next to none of the integral in
/// the last pieces, unlike that of 1 / t.
void require_integrable(const Signal& signal, double end, const std::string& origin) {
  constexpr double narrowest = 2e-10;  // as a share of the time
  constexpr double earliest = 1e-22;   // as a share of the end
  constexpr double most_share = 1e-3;
  double whole = 0;
  double at_poles = 0;
  double largest = 0;
  double where = 0;
  signal.for_each_step(0, end, [&](double a, double b, const Signal::Polynomial& piece) {
    const double size = (b - a) * std::abs(piece[0]);
    whole += size;
    if (piece[1] == 0 || (b - a > narrowest * b && b > earliest * end)) return;
    at_poles += size;
    if (size > largest) std::tie(largest, where) = std::pair(size, b > earliest * end ? b : 0);
  });
  if (at_poles > most_share * whole) {
    refuse("{} grows without bound at t = {:.6g}, too steeply to be integrated over time.", origin,
           where);
  }
}

Box anywhere() {
  Box box;
  box.include({});
  return box;
}

}  // namespace

TimeFunctions::TimeFunctions(const Equation& equation, std::span<const KnownHistory> histories,
                             Vector times, double end)
    : equation_(equation), histories_(histories), times_(std::move(times)), end_(end) {}

bool TimeFunctions::is_used(const Product& factors, std::size_t history) const {
  return std::ranges::any_of(
      factors, [&](const Expression& factor) { return factor.uses(histories_[history].name); });
}

Expression TimeFunctions::at(Expression expression, double t) const {
  for (const KnownHistory& history : histories_) {
    if (expression.uses(history.name)) expression = expression.with(history.name, history.at(t));
  }
  return expression.with("t", t);
}

double TimeFunctions::value(const Product& factors, double t, const std::string& origin) const {
  Vector variables{t};
  for (const KnownHistory& history : histories_) variables.push_back(history.at(t));
  variables.resize(variables.size() + equation_.options.unknowns.size() +
                   equation_.options.numbers.size());
  double product = 1;
  for (const Expression& factor : factors) product *= factor({}, variables);
  if (std::isfinite(product)) return product;
  // A flux such as 1 / sqrt(t) is never needed at t = 0 itself, except for a steady start.
  if (t == 0 && !equation_.options.starts_steady) return 0;
  refuse("{} is {} at t = {:.6g}. It must be finite from t = 0 to {:.6g}.", origin, product, t,
         end_);
}

/// For a span inside which no history that is used has a knot.
std::vector<Interval> TimeFunctions::ranges(double a, double b) const {
  std::vector<Interval> all{{a, b}};
  for (const KnownHistory& history : histories_)
    all.push_back(Interval::between(history.at(a), history.at(std::nextafter(b, a))));
  return all;
}

bool TimeFunctions::switches(const Product& factors, double a, double b) const {
  const std::vector<Interval> variables = ranges(a, b);
  return std::ranges::any_of(factors, [&](const Expression& factor) {
    return !factor.bounds(anywhere(), variables).is_smooth;
  });
}

Vector TimeFunctions::breaks(const Product& factors,
                             const std::function<bool(double, double)>& may_switch,
                             const std::string& origin) const {
  Vector all{0, end_};
  for (std::size_t h = 0; h < histories_.size(); ++h) {
    if (!is_used(factors, h)) continue;
    std::ranges::copy_if(histories_[h].times, std::back_inserter(all),
                         [&](double t) { return 0 < t && t < end_; });
  }
  all = sorted_distinct(std::move(all));
  const std::size_t knots = all.size();
  for (std::size_t i = 1; i < knots; ++i) {
    const std::optional<Vector> found =
        find_switches(all[i - 1], all[i], may_switch, most_pieces + knots + 1 - all.size());
    if (!found) refuse_as_too_busy(origin, most_pieces);
    for (const double t : *found) {
      if (t - all[i - 1] > same_time * t && all[i] - t > same_time * t) all.push_back(t);
    }
  }
  for (double& t : all) {
    const auto near = std::ranges::lower_bound(times_, t * (1 - same_time));
    if (near != times_.end() && *near <= t * (1 + same_time) && t != end_) t = *near;
  }
  return sorted_distinct(std::move(all));
}

std::shared_ptr<const Signal> TimeFunctions::signal(const Product& factors,
                                                    const std::string& origin) {
  std::string key;
  for (const Expression& factor : factors) key += factor.key() + '\0';
  std::erase_if(made_, [](const auto& entry) { return entry.second.expired(); });
  if (const auto found = made_.find(key); found != made_.end()) return found->second.lock();

  const SignalSource source{
      [&](double t) { return Vector{value(factors, t, origin)}; },
      [&](double a, double b) {
        const std::vector<Interval> variables = ranges(a, b);
        Interval product = Interval::at(1);
        for (const Expression& factor : factors)
          product = product * factor.bounds(anywhere(), variables).range;
        return std::array{product.lower, product.upper};
      },
      breaks(
          factors, [&](double a, double b) { return switches(factors, a, b); }, origin)};
  std::optional<std::vector<Signal>> fitted =
      end_ > 0 ? fit_signals(source, tolerance, most_pieces) : std::vector{Signal(source.at(0)[0])};
  if (!fitted) refuse_as_too_busy(origin, most_pieces);
  require_integrable(fitted->front(), end_, origin);
  auto signal = std::make_shared<const Signal>(std::move(fitted->front()));
  made_[key] = signal;
  return signal;
}

std::vector<Signal> TimeFunctions::signals(const Product& factors, const Expression& shape,
                                           const std::function<Vector(double)>& further,
                                           double accuracy, const std::string& origin) const {
  Product levels = shape.jump_levels();
  std::erase_if(levels, [](const Expression& level) {
    return level.uses("x") || level.uses("y") || level.uses("z");
  });
  Product all = factors;
  all.push_back(shape);
  const auto may_switch = [&](double a, double b) {
    return switches(factors, a, b) || std::ranges::any_of(levels, [&](const Expression& level) {
             const Interval range = level.bounds(anywhere(), ranges(a, b)).range;
             return range.contains(0) && !range.is_zero();
           });
  };
  SignalSource source{.at =
                          [&](double t) {
                            Vector values = further(t);
                            const double factor = value(factors, t, origin);
                            for (double& entry : values) entry *= factor;
                            return values;
                          },
                      .breaks = breaks(all, may_switch, origin)};
  for (int k = 1; k < first_moving_pieces; ++k) {
    const double t = end_ * k / first_moving_pieces;
    const auto next = std::ranges::lower_bound(source.breaks, t * (1 - same_time));
    if (*next > t * (1 + same_time)) source.breaks.insert(next, t);
  }
  std::optional<std::vector<Signal>> fitted = fit_signals(source, accuracy, most_moving_pieces);
  if (!fitted) refuse_as_too_busy(origin, most_moving_pieces);
  return std::move(*fitted);
}

}  // namespace eigenbayes::detail

#include "inference/number_surrogate.hpp"

#include <array>
#include <cmath>

#include "linalg/dense.hpp"

namespace eigenbayes::detail::integrator {
namespace {

/// Low powers follow cliffs, high ones smooth bends, and additive ones a cliff in one number.
constexpr std::array<Spline::Form, 6> forms{
    {{5, 2}, {3, 2}, {7, 3}, {9, 4}, {3, 2, true}, {5, 2, true}}};
/// A spline may rise this far above the highest known log density.
constexpr double headroom = 3;

/// For each point, the squared distance to the nearest centre and that centre's row.
std::vector<std::pair<double, int>> nearest(ConstView points, ConstView centres) {
  const Vector squares = row_squares(centres);
  Vector excess(centres.rows);
  std::vector<std::pair<double, int>> result;
  for (int i = 0; i < points.rows; ++i) {
    excess = squares;
    multiply(centres, Op::plain, points.row(i), excess, -2, 1);
    const double* const least = std::min_element(excess.data(), excess.data() + centres.rows);
    result.emplace_back(std::max(*least + dot(points.row(i), points.row(i)), 0.0),
                        least - excess.data());
  }
  return result;
}

}  // namespace

Surrogate::Surrogate(const Normal& frame, const Evaluations& known, LogFunction log_prior)
    : frame_(frame), log_prior_(std::move(log_prior)) {
  const Matrix points = stacked(known.points);
  const int size = points.cols();
  centres_ = frame.whitened(points);
  const Vector heights = combine(known.log_likelihoods, 1, known.log_priors);
  top_ = std::ranges::max(heights);
  level_ = known.log_likelihoods[std::ranges::max_element(heights) - heights.begin()];

  // A spline through a cliff rings, so one choice of values takes the logarithm of great depths.
  const double deep = weighty_depth(size);
  std::vector<int> weighty;
  Vector plain, softened;
  for (int i = 0; i < points.rows(); ++i) {
    const bool failed = heights[i] == -HUGE_VAL;
    const double depth = failed ? 2 * deep : top_ - heights[i];
    const double at_top = top_ - known.log_priors[i] - level_;
    if (depth < deep) weighty.push_back(i);
    plain.push_back(at_top - depth);
    softened.push_back(at_top - (depth < deep ? depth : deep + std::log1p(depth - deep)));
  }
  anchors_ = select_rows(centres_, weighty);

  double least = HUGE_VAL;
  for (const Spline::Form& form : forms) {
    if (spline_ && (2 * points.rows() < 3 * form.terms(size) || (form.additive && size == 1)))
      continue;
    const Spline spline(frame, points, form);
    for (const Vector* values : {&plain, &softened}) {
      auto [coefficients, surprises] = spline.fit(*values);
      // The errors in the root of the density, which gives the tails their due.
      double error = 0;
      for (int i = 0; i < points.rows(); ++i) {
        const double height = (*values)[i] + level_ + known.log_priors[i] - top_;
        const double guess = std::min(height - surprises[i], headroom);
        error += std::abs(std::exp(guess / 2) - std::exp(height / 2));
      }
      if (spline_ && !(error < least)) continue;
      least = std::isnan(error) ? HUGE_VAL : error;
      spline_ = spline;
      coefficients_ = std::move(coefficients);
      surprises_ = std::move(surprises);
    }
  }
}

Vector Surrogate::operator()(ConstView points) const {
  const double reach = 2 + std::sqrt(points.cols);
  const auto neighbours = nearest(frame_.whitened(points), anchors_);
  const Vector likelihoods = spline_->evaluate(coefficients_, points);
  Vector result = log_prior_(points);
  for (int i = 0; i < points.rows; ++i) {
    const bool trusted = neighbours[i].first < reach * reach && std::isfinite(likelihoods[i]);
    result[i] =
        trusted ? std::min(result[i] + likelihoods[i] + level_, top_ + headroom) : -HUGE_VAL;
  }
  return result;
}

Vector Surrogate::doubts(ConstView points) const {
  Vector result;
  for (const auto& [square, centre] : nearest(frame_.whitened(points), centres_))
    result.push_back(std::fmin(std::abs(surprises_[centre]), 1.0));
  return result;
}

std::vector<Vector> spread_out(const Normal& frame, ConstView candidates,
                               std::span<const double> appeal, std::span<const Vector> known,
                               int count) {
  const Matrix white = frame.whitened(candidates);
  Vector scores(appeal.size(), HUGE_VAL);
  const auto keep_away_from = [&](ConstView others) {
    const auto neighbours = nearest(white, frame.whitened(others));
    for (int i = 0; i < white.rows(); ++i)
      scores[i] = std::min(scores[i], appeal[i] * std::sqrt(neighbours[i].first));
  };
  if (!known.empty()) keep_away_from(stacked(known));
  std::vector<Vector> chosen;
  while (std::ssize(chosen) < std::min(count, candidates.rows)) {
    const std::span<const double> by = known.empty() && chosen.empty() ? appeal : scores;
    const auto best = static_cast<int>(std::ranges::max_element(by) - by.begin());
    chosen.push_back(to_vector(candidates.row(best)));
    keep_away_from(as_row(chosen.back()));
  }
  return chosen;
}

}  // namespace eigenbayes::detail::integrator

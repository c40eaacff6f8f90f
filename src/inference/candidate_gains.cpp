#include "inference/candidate_gains.hpp"

#include "linalg/dense.hpp"

namespace eigenbayes::detail {
namespace {

/// Their products with the posterior's root stay in the cache.
constexpr int rows_at_once = 512;

constexpr int triangle(int row) { return row * (row + 1) / 2; }

/// tr(S^-1 Q), by eliminating one reading after another from both. It overwrites them.
double eliminate(std::span<double> s, std::span<double> q, int size) {
  double gain = 0;
  for (int last = size - 1; last >= 0; --last) {
    double* const s_last = &s[triangle(last)];
    double* const q_last = &q[triangle(last)];
    // Only rounding takes a pivot below the noise's variance.
    const double inverse = 1 / std::max(s_last[last], 1.0);
    const double explained = q_last[last] * inverse;
    gain += explained;
    for (int i = 0; i < last; ++i) q_last[i] -= 0.5 * explained * s_last[i];
    for (int i = 0; i < last; ++i) {
      const double s_factor = s_last[i] * inverse;
      const double q_factor = q_last[i] * inverse;
      for (int j = 0; j <= i; ++j) {
        s[triangle(i) + j] -= s_factor * s_last[j];
        q[triangle(i) + j] -= s_factor * q_last[j] + q_factor * s_last[j];
      }
    }
  }
  return gain;
}

}  // namespace

CandidateGains::CandidateGains(const Matrix& rows, int readings, const DesignPosterior& posterior)
    : rows_(rows.view()),
      readings_(readings),
      spreads_(rows.rows() / readings, triangle(readings)),
      reaches_(spreads_.rows(), spreads_.cols()) {
  const int at_once = std::max(1, rows_at_once / readings);
  for (int first = 0; first < spreads_.rows(); first += at_once) {
    const int count = std::min(at_once, spreads_.rows() - first);
    const Matrix seen =
        product(rows_.row_range(first * readings, count * readings), posterior.root());
    const Matrix on_goal = product(seen, posterior.goal_root(), Op::plain, Op::transposed);
    for (int c = 0; c < count; ++c) {
      const int row = c * readings;
      for (int i = 0; i < readings; ++i) {
        for (int j = 0; j <= i; ++j) {
          spreads_(first + c, triangle(i) + j) =
              (i == j ? 1 : 0) + dot(seen.row(row + i), seen.row(row + j));
          reaches_(first + c, triangle(i) + j) = dot(on_goal.row(row + i), on_goal.row(row + j));
        }
      }
    }
  }
}

Matrix CandidateGains::along(const DesignPosterior::Effect& effect) const {
  return product(rows_, effect.factors);
}

void CandidateGains::update(const Matrix& along, double sign) {
  for (int c = 0; c < spreads_.rows(); ++c) {
    for (int i = 0; i < readings_; ++i) {
      const std::span<const double> a = along.row(c * readings_ + i);
      for (int j = 0; j <= i; ++j) {
        const std::span<const double> b = along.row(c * readings_ + j);
        double spread = 0;
        double reach = 0;
        for (int k = 0; k < readings_; ++k) {
          spread += a[k] * b[k];
          reach += a[k] * b[readings_ + k] + a[readings_ + k] * b[k];
        }
        spreads_(c, triangle(i) + j) -= sign * spread;
        reaches_(c, triangle(i) + j) -= sign * reach;
      }
    }
  }
}

void CandidateGains::add_to(std::span<double> gains) const {
  Vector s(spreads_.cols());
  Vector q(spreads_.cols());
  for (int c = 0; c < spreads_.rows(); ++c) {
    std::ranges::copy(spreads_.row(c), s.begin());
    std::ranges::copy(reaches_.row(c), q.begin());
    gains[c] += eliminate(s, q, readings_);
  }
}

}  // namespace eigenbayes::detail

#include "results/fit_check.hpp"

#include <fmt/ranges.h>

#include <numeric>

#include "core/statistics.hpp"
#include "linalg/dense.hpp"

namespace eigenbayes::detail {
namespace {

/// How often each test may raise a false alarm.
constexpr double false_alarm = 1e-4;
/// With very many rows even a trifling excess is significant, hence this floor under a poor misfit.
constexpr double least_poor_misfit = 1.1;
constexpr int most_rows_named = 5;

void warn_of_poor_fit(const Measurements& data, const Vector& residuals, double misfit, Log& log) {
  const int count = data.size();
  std::vector<int> worst(count);
  std::iota(worst.begin(), worst.end(), 0);
  const auto named = worst.begin() + std::min(count, most_rows_named);
  std::partial_sort(worst.begin(), named, worst.end(),
                    [&](int a, int b) { return std::abs(residuals[a]) > std::abs(residuals[b]); });
  worst.erase(named, worst.end());

  const bool poor =
      misfit > std::max(chi_squared_upper_quantile(count, false_alarm) / count, least_poor_misfit);
  // Bonferroni's bound on the largest of `count` normal values, of either sign.
  const double outlier = -normal_quantile(false_alarm / (2.0 * count));
  if (!poor) std::erase_if(worst, [&](int row) { return std::abs(residuals[row]) < outlier; });
  if (worst.empty()) return;
  std::vector<std::string> rows;
  rows.reserve(worst.size());
  for (const int row : worst)
    rows.push_back(fmt::format("{} ({:+.1f} sigma)", data.place(row), residuals[row]));
  const std::string file = data.file.empty() ? "" : " of " + data.file;
  log.warn(
      poor ? fmt::format(
                 "The model and sigma cannot explain the data: the misfit is {:.3g}, where about 1 "
                 "is expected, so the error bars are not to be trusted. Check data.sigma (the "
                 "residuals are {:.3g} times as large), the model, the prior and the worst rows{}: "
                 "{}.",
                 misfit, std::sqrt(misfit), file, fmt::join(rows, ", "))
           : fmt::format(
                 "The misfit is acceptable overall, but the model cannot explain these rows{}: {}. "
                 "Check those readings.",
                 file, fmt::join(rows, ", ")));
}

}  // namespace

void add_fit(const Measurements& data, const Fit& fit, int dim, bool has_time, Log& log,
             Results& results) {
  Vector residuals(data.size());
  for (int i = 0; i < data.size(); ++i) {
    residuals[i] = (fit.values[i] - fit.predictions[i]) / (fit.noise_factor * data.sigma[i]);
  }
  const double misfit = dot(residuals, residuals) / data.size();
  results.summary.misfit = misfit;
  warn_of_poor_fit(data, residuals, misfit, log);

  for (auto& [name, values] : coordinate_columns(data.points, dim))
    results.arrays.push_back({"data/" + name, std::move(values)});
  if (has_time) results.arrays.push_back({"data/t", data.times});
  results.arrays.push_back({"data/value", fit.values});
  results.arrays.push_back({"data/sigma", data.sigma});
  results.arrays.push_back({"data/prediction", fit.predictions});
  results.arrays.push_back({"data/residual", std::move(residuals)});
}

}  // namespace eigenbayes::detail

#include "physics/sampling.hpp"

#include <numeric>

#include "core/sorted.hpp"

namespace eigenbayes::detail {

Sampling::Sampling(const Space& space, const Readout& of, bool starts_steady) : readout(of) {
  std::vector<int> all(of.form_count());
  std::iota(all.begin(), all.end(), 0);
  forms = of.forms(space, all);
  of_one = forms * Vector(space.size(), 1.0);
  std::fill_n(of_one.begin(), of.points.size(), 1.0);

  for (const Readout::Reading& reading : of.readings) times.push_back(reading.time);
  times = sorted_distinct(space.comm().all_gather<double>(sorted_distinct(times)));
  // Times that only rounding parts count as the first of them, or a jump might fall in between.
  constexpr double rounding = 1e-14;
  times.erase(std::unique(times.begin(), times.end(),
                          [](double a, double b) { return b - a <= rounding * b; }),
              times.end());
  experiments = sorted_distinct(space.comm().all_gather<int>(sorted_distinct(of.experiments)));
  first_at_.resize(times.size() + 1);
  for (int row = 0; row < of.size(); ++row) {
    const auto [form, t] = of.readings[row];
    const auto time = static_cast<int>(std::ranges::upper_bound(times, t) - times.begin() - 1);
    readings.push_back({row, form, time});
    ++first_at_[time + 1];
  }
  std::ranges::stable_sort(readings, {}, &Reading::time);
  std::partial_sum(first_at_.begin(), first_at_.end(), first_at_.begin());
  if (!starts_steady && !times.empty() && times[0] == 0) initial_count = first_at_[1];
}

Matrix Sampling::loads(const Layout& layout, ConstView weights) const {
  Matrix sums(layout.local(), weights.cols);
  forms.add_transposed(weights, sums);
  layout.sum_shared(sums);
  return sums;
}

}  // namespace eigenbayes::detail

#include "priors/series_sampler.hpp"

#include <numeric>

#include "core/checksum.hpp"
#include "priors/tail_variance.hpp"
#include "spectral/fractional_power.hpp"

namespace eigenbayes::detail {
namespace {

constexpr int points_at_once = 8 * lanes;

/// The true variance at each site less the mesh's, in the units of `power`. Both agree on the times
/// that the mesh resolves, so it is the difference of their shorter ones.
Vector unresolved_variances(FractionalPower& power, const Space& space, const TailVariance& tail,
                            double shift, double unit, std::span<const Site> sites) {
  Vector variances(sites.size());
  if (tail.split_time() == 0) return variances;
  double time = 0;
  for (const Site& site : sites)
    time = std::max(time, power.resolved_time(site.cell, tail.alpha(), tail.split_time()));
  time = space.comm().max(time);
  const ShortTimeKernel kernel(space.mesh().dim(), tail.alpha(), shift, unit, time);

  const auto offset = static_cast<int>(space.comm().offset(std::ssize(sites)));
  const auto total = static_cast<int>(space.comm().sum(std::int64_t{std::ssize(sites)}));
  for (int first = 0; first < total; first += points_at_once) {
    const int begin = std::clamp(first - offset, 0, static_cast<int>(sites.size()));
    const int end = std::clamp(first + points_at_once - offset, 0, static_cast<int>(sites.size()));
    std::vector<int> columns(end - begin);
    std::iota(columns.begin(), columns.end(), offset + begin - first);
    const Matrix loads =
        power.point_loads(sites.subspan(begin, end - begin), columns, points_at_once);
    const Vector all = space.layout().dots(loads, power.apply(tail.alpha(), loads));
    const Vector later = space.layout().dots(loads, power.apply_after(tail.alpha(), time, loads));
    for (int s = begin; s < end; ++s) {
      const int k = columns[s - begin];
      variances[s] = std::max(kernel(tail.box_at(sites[s].x), sites[s].x) + later[k] - all[k], 0.0);
    }
  }
  return variances;
}

}  // namespace

FieldSampler whole_series_sampler(const Series& series, const Space& space,
                                  const SystemFamily& family, const SiteList& list) {
  const TailVariance& tail = *series.tail_variance;
  const double shift = series.weights.shift;
  const double unit = series.basis.values[0] + shift;
  const auto power = std::make_shared<FractionalPower>(space, family, shift, unit, Comm());
  const std::span<const Site> points =
      list.sites.subspan(list.pointwise.begin, list.pointwise.size());
  Vector sds = unresolved_variances(*power, space, tail, shift, unit, points);
  std::vector<std::uint64_t> keys;  // so that a point has one value, however often it is listed
  for (std::size_t s = 0; s < points.size(); ++s) {
    sds[s] = std::sqrt(sds[s]);
    keys.push_back(fingerprint(points[s].x));
  }
  return
      [=, evaluation = space.evaluation(list.sites), first = list.pointwise.begin,
       root = tail.alpha() / 2, scale = series.weights.values[0]](std::uint64_t seed, int number) {
        Vector values =
            evaluation *
            power->apply(root, power->white_noise(seed, Purpose::true_field, number, 1)).column(0);
        for (std::size_t s = 0; s < sds.size(); ++s)
          values[first + s] += sds[s] * Random(seed + keys[s], Purpose::remainder, number).normal();
        for (double& value : values) value *= scale;
        return values;
      };
}

}  // namespace eigenbayes::detail

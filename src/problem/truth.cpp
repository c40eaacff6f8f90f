#include "problem/truth.hpp"

#include "core/error.hpp"
#include "core/random.hpp"
#include "priors/regions.hpp"

namespace eigenbayes::detail {

Coefficient true_field(const TrueValue& truth, const DistributedMesh& mesh, Sign sign,
                       const std::vector<int>& blocks) {
  if (truth.values.empty()) return bind(truth.field, mesh.local(), sign);
  const RegionIndex index(mesh, blocks);
  if (index.count() != std::ssize(truth.values)) {
    refuse("{} lists {} values, but the prior has {} regions. Give one for each.",
           truth.field.origin, truth.values.size(), index.count());
  }
  return {[index, values = truth.values](const Site& site) { return values[index(site)]; },
          blocks.empty()};
}

// The offsets are drawn on their own, since a simulation's sigma may be 0.
void add_noise(Vector& values, const NoiseModel& noise, std::uint64_t seed, int replicate) {
  Vector errors(values.size());
  Random random(seed, Purpose::noise, replicate);
  for (double& error : errors) error = random.normal();
  Noise(
      {Vector(values.size(), 1.0), noise.sensor, noise.times, 0, noise.correlation_time, noise.own})
      .colour(as_writable_column(errors));
  for (std::size_t i = 0; i < values.size(); ++i) {
    values[i] += noise.sigma[i] * errors[i];
    if (noise.offset > 0)
      values[i] += noise.offset_of(static_cast<int>(i)) *
                   Random(seed, Purpose::noise, replicate, 1 + noise.sensor[i]).normal();
  }
}

}  // namespace eigenbayes::detail

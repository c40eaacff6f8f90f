#include "problem/truth.hpp"

#include "core/error.hpp"
#include "core/random.hpp"
#include "priors/regions.hpp"

namespace eigenbayes::detail {

Coefficient true_field(const TruthOptions& truth, const DistributedMesh& mesh, Sign sign,
                       const std::vector<int>& blocks, const Origins& origin) {
  if (truth.values.empty()) return bind(truth.field, mesh.local(), sign);
  const RegionIndex index(mesh, blocks);
  if (index.count() != std::ssize(truth.values)) {
    refuse("{} lists {} values, but the prior has {} regions. Give one for each.",
           origin("truth.field"), truth.values.size(), index.count());
  }
  return {[index, values = truth.values](const Site& site) { return values[index(site)]; },
          blocks.empty()};
}

void add_noise(Vector& values, const Vector& sigma, std::uint64_t seed, int replicate) {
  Random random(seed, Purpose::noise, replicate);
  for (std::size_t i = 0; i < values.size(); ++i) values[i] += sigma[i] * random.normal();
}

}  // namespace eigenbayes::detail

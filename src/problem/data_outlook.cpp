#include "problem/data_outlook.hpp"

#include <fmt/format.h>

#include <cmath>
#include <map>

#include "mesh/cell_map.hpp"

namespace eigenbayes::detail {
namespace {

/// The constant diffusivity with the same count of slowly decaying modes. By Weyl's law that count
/// is in proportion to the integral of diffusivity^(-d / 2).
std::optional<double> mean_diffusivity(const Physics& physics, const Domain& domain,
                                       const Comm& world) {
  if (!physics.traits().has_time) return std::nullopt;
  const std::shared_ptr<const Domain::Sample> sample = domain.sample();
  const Mesh& mesh = sample->cells;
  double sum = 0;
  world.on_root([&] {
    const std::optional<Coefficient> diffusivity = physics.diffusivity(mesh);
    const Vector measures = cell_measures(mesh);
    const Point centre = mesh.reference().centre();
    CellMap map(mesh);
    for (int cell = 0; cell < mesh.cell_count() && diffusivity; ++cell) {
      map.select(cell);
      sum += sample->weight * measures[cell] *
             std::pow(diffusivity->at({cell, centre, map(centre).x}), -mesh.dim() / 2.0);
    }
  });
  world.broadcast(sum);
  if (sum == 0) return std::nullopt;
  return std::pow(sum / domain.weyl().measure, -2.0 / domain.dim());
}

std::vector<ReadingBatch> batches_of(const Measurements& data, int observations) {
  constexpr double batches_per_e_fold = 10;  // so times within about a tenth count as one
  std::map<double, double> precision_at;
  for (int i = 0; i < data.size(); ++i) {
    const double time =
        std::exp(std::floor(batches_per_e_fold * std::log(data.times[i])) / batches_per_e_fold);
    precision_at[time] += std::pow(data.sigma[i], -2) * observations / data.size();
  }
  std::vector<ReadingBatch> batches;
  batches.reserve(precision_at.size());
  for (const auto& [time, precision] : precision_at) batches.push_back({time, precision});
  return batches;
}

}  // namespace

DataOutlook data_outlook(const Measurements& data, int observations, const Physics* physics,
                         const Domain& domain, const Comm& world) {
  std::vector<Point> places = data.points;
  std::ranges::sort(places);
  const auto distinct =
      static_cast<int>(std::unique(places.begin(), places.end()) - places.begin());
  return {domain.weyl(), observations, data.size() == observations ? distinct : observations,
          batches_of(data, observations), [physics, &domain, world]() -> std::optional<double> {
            if (physics == nullptr) return std::nullopt;
            return mean_diffusivity(*physics, domain, world);
          }};
}

std::string describe_late_start(const DataOutlook& outlook, const Measurements& data,
                                double diameter) {
  constexpr double faded = 8;  // e-foldings
  const std::optional<double> diffusivity = outlook.diffusivity();
  if (!diffusivity) return "";
  // A convex body with insulated walls has no slower mode than this, but for the constant one.
  const double lifetime = std::pow(diameter / std::numbers::pi, 2) / *diffusivity;
  const double first = std::ranges::min(data.times);
  if (first < faded * lifetime) return "";
  return fmt::format(
      "The first reading is at t = {:g}, but the initial state fades within about {:.2g}. Count "
      "the times from that state, not by the clock, and check their unit and the material's.",
      first, lifetime);
}

}  // namespace eigenbayes::detail

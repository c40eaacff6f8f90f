#include "inference/atlas.hpp"

#include <fmt/format.h>

namespace eigenbayes::detail {
namespace {

/// The first mode's entries have the plain names, as in checkpoints that know of no others.
std::string entry_name(const char* name, int mode) {
  return mode == 0 ? name : fmt::format("{}_{}", name, mode);
}

Vector as_vector(const Matrix& row) { return {row.values().begin(), row.values().end()}; }

}  // namespace

bool ChainModes::are_in(const std::map<std::string, Matrix>& saved) {
  return saved.contains("mode_weights");
}

ChainModes ChainModes::load(const std::map<std::string, Matrix>& saved) {
  ChainModes all;
  if (are_in(saved)) all.omission = static_cast<Omission>(saved.at("mode_omission")(0, 0));
  for (const double weight : are_in(saved) ? as_vector(saved.at("mode_weights")) : Vector{1}) {
    const auto number = static_cast<int>(all.modes.size());
    const auto entry = [&](const char* name) -> const Matrix& {
      return saved.at(entry_name(name, number));
    };
    Mode& mode = all.modes.emplace_back();
    mode.gaussian = {as_vector(entry("reference_mean")), entry("reference_directions"),
                     entry("reference_root")};
    mode.weight = weight;
    if (!saved.contains(entry_name("centring_prior", number))) continue;
    mode.centring = {entry("centring_directions"), as_vector(entry("centring_shares")),
                     entry("centring_prior")(0, 0)};
  }
  return all;
}

Atlas::Atlas(Potential& potential, Observer& observer, const ScalePriors& priors, ChainModes modes,
             Reference reference)
    : observer_(observer), omission_(modes.omission) {
  for (ChainModes::Mode& mode : modes.modes) {
    Chart& chart = charts_.emplace_back();
    if (priors.unknowns() > 0)
      chart.hierarchy.emplace(potential, observer, priors, std::move(mode.centring));
    Potential& own = chart.hierarchy ? *chart.hierarchy : potential;
    chart.gaussian.emplace(own, std::move(mode.gaussian));
    if (reference == Reference::prior)
      chart.prior.emplace(own, Gaussian::standard(own.dimension()));
    chart.weight = mode.weight;
  }
}

Vector Atlas::carry(std::span<const double> z, int from, int to) {
  if (from == to || !charts_[from].hierarchy) return {z.begin(), z.end()};
  return charts_[to].hierarchy->centred(charts_[from].hierarchy->uncentred(z));
}

PlainState Atlas::plain(std::span<const double> z, int mode) {
  std::optional<Hierarchy>& hierarchy = charts_[mode].hierarchy;
  return hierarchy ? hierarchy->plain_state(z) : PlainState{{z.begin(), z.end()}};
}

void Atlas::save(std::map<std::string, Matrix>& saved) const {
  Vector weights;
  for (int k = 0; k < size(); ++k) {
    const Chart& chart = charts_[k];
    weights.push_back(chart.weight);
    const Gaussian& gaussian = chart.gaussian->reference();
    saved[entry_name("reference_mean", k)] = Matrix(as_row(gaussian.mean));
    saved[entry_name("reference_directions", k)] = gaussian.directions;
    saved[entry_name("reference_root", k)] = gaussian.root;
    if (!chart.hierarchy) continue;
    const Centring& centring = chart.hierarchy->centring();
    saved[entry_name("centring_directions", k)] = centring.directions;
    saved[entry_name("centring_shares", k)] = Matrix(as_column(centring.shares));
    saved[entry_name("centring_prior", k)] = Matrix(as_row(Vector{centring.prior}));
  }
  saved["mode_weights"] = Matrix(as_row(weights));
  saved["mode_omission"] = Matrix(as_row(Vector{static_cast<double>(omission_)}));
}

}  // namespace eigenbayes::detail

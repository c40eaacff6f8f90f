#include "inference/chain_posterior.hpp"

#include <stdexcept>

#include "inference/diagnostics.hpp"
#include "inference/heavy_tail.hpp"

namespace eigenbayes::detail {

ChainPosterior::ChainPosterior(ChainResults chains, FarStates far_states, const Recorder& recorder,
                               const ScalePriors& priors, double level, std::uint64_t seed,
                               Comm world)
    : chains_(std::move(chains)),
      far_states_(std::move(far_states)),
      recorder_(recorder),
      seed_(seed),
      world_(std::move(world)) {
  report_.method = chains_.report.method;
  report_.sampler = chains_.report;
  report_.mode_weights = chains_.report.mode_weights;
  for (const Variable& variable : std::span(chains_.variables).last(priors.unknowns()))
    report_.scales.emplace_back(summarise_columns({variable.first}, level)[0]).name = variable.name;
  if (priors.noise.unknown) report_.noise_factor = report_.scales[0].mean / priors.noise.unit;
}

Marginals ChainPosterior::marginals(const Quantity& quantity, std::optional<double> level) const {
  Marginals found = recorded(quantity, level);
  far_states_.mark(quantity, found);
  return found;
}

Vector ChainPosterior::mean(const Quantity& quantity) const {
  return recorded(quantity, std::nullopt).mean;
}

Matrix ChainPosterior::draws(const Quantity& quantity, int count) const {
  if (has_snapshots(quantity)) {
    const Matrix& snapshots = chains_.fields.snapshots;
    Matrix mine(std::min(count, snapshots.rows()), quantity.entries.size());
    for (int k = 0; k < mine.rows(); ++k)
      std::ranges::copy(quantity.entries.select(snapshots.row(k)), mine.row(k).begin());
    return mine;
  }
  if (quantity.reduction) return stored_draws(quantity, count);
  const std::vector<PlainState>& states = chains_.last_states;
  Matrix z(std::min(count, static_cast<int>(states.size())), static_cast<int>(states[0].z.size()));
  RemainderDraws remainders{seed_, Purpose::posterior_draw, 0, {}};
  for (int k = 0; k < z.rows(); ++k) {
    std::ranges::copy(states[k].z, z.row(k).begin());
    remainders.factors.push_back(states[k].prior);
  }
  return quantity.at(z, remainders);
}

bool ChainPosterior::has_snapshots(const Quantity& quantity) const {
  const Recording& recording = recorder_.recording();
  return recording.has_snapshots && recording.averaged[0] == &quantity;
}

// A light mode passes for a heavy tail unless all its draws count. The chains have made sure that
// they are worth enough.
double ChainPosterior::effective_size_of_tail(double bulk_ess) const {
  return report_.mode_weights.empty() ? bulk_ess : INFINITY;
}

/// Monitored columns get their diagnostics, and with a level their tails.
std::vector<Estimate> ChainPosterior::summarise_columns(
    const std::vector<int>& columns, std::optional<double> level,
    const std::function<void(std::span<double>)>& transform) const {
  std::map<int, double> effective_sizes;
  for (const auto& [column, checks] : chains_.diagnostics) {
    if (level) effective_sizes[column] = effective_size_of_tail(checks.ess);
  }
  std::vector<Estimate> all = estimate_columns(chains_.draws, columns, level.value_or(0),
                                               effective_sizes, world_, transform);
  for (std::size_t k = 0; k < all.size(); ++k) {
    if (chains_.diagnostics.contains(columns[k]))
      all[k].diagnostics = chains_.diagnostics.at(columns[k]);
  }
  return all;
}

Marginals ChainPosterior::recorded(const Quantity& quantity, std::optional<double> level) const {
  const std::optional<int> first = recorder_.first_field(quantity);
  return first ? from_fields(quantity, *first, level) : from_draws(quantity, level);
}

std::vector<int> ChainPosterior::columns_of(const Quantity& quantity) const {
  std::vector<int> columns(quantity.entries.total, -1);
  const std::vector<Recording::Stored>& stored = recorder_.recording().stored;
  for (std::size_t k = 0; k < stored.size(); ++k) {
    for (int i = 0; i < stored[k].variable.count && stored[k].quantity == &quantity; ++i)
      columns[stored[k].first_entry + i] = chains_.variables[k].first + i;
  }
  if (std::ranges::count(columns, -1) > 0)
    throw std::logic_error("the chains did not record this quantity");
  return columns;
}

/// Evenly spaced, chain after chain.
Matrix ChainPosterior::stored_draws(const Quantity& quantity, int count) const {
  const std::int64_t all = std::int64_t{chains_.draws.per_chain()} * chains_.draws.chains;
  const auto wanted = static_cast<int>(std::min<std::int64_t>(count, all));
  return transposed(reduce_columns(chains_.draws, columns_of(quantity), wanted, world_,
                                   [&](int /*column*/, ConstView chains, std::span<double> picked) {
                                     for (int k = 0; k < wanted; ++k) {
                                       const std::int64_t at = k * all / wanted;
                                       picked[k] = chains.row(
                                           static_cast<int>(at / chains.cols))[at % chains.cols];
                                     }
                                   }));
}

Marginals ChainPosterior::from_draws(const Quantity& quantity, std::optional<double> level) const {
  const std::vector<int> columns = columns_of(quantity);
  const std::vector<Estimate> linked = summarise_columns(
      columns, level, [&](std::span<double> draws) { quantity.apply_link(draws); });
  const std::vector<Estimate> latent = quantity.link.value_or(Link::identity) == Link::identity
                                           ? linked
                                           : summarise_columns(columns, std::nullopt);
  Marginals mine;
  for (const int position : quantity.entries.positions) {
    mine.append(linked[position], level.has_value());
    mine.latent_mean.push_back(latent[position].mean);
    mine.latent_sd.push_back(latent[position].sd);
    if (linked[0].diagnostics)
      mine.checks.push_back(linked[position].diagnostics.value_or(Diagnostics{NAN, NAN, NAN, NAN}));
  }
  if (quantity.limits.empty()) return mine;
  const Vector limits = quantity.entries.gather(quantity.limits);
  const auto count = [&](int column, ConstView chains, std::span<double> share) {
    share[0] = share_above(Matrix(chains).values(),
                           limits[std::ranges::find(columns, column) - columns.begin()]);
  };
  mine.above =
      quantity.entries.select(reduce_columns(chains_.draws, columns, 1, world_, count).values());
  return mine;
}

Marginals ChainPosterior::from_fields(const Quantity& quantity, int first,
                                      std::optional<double> level) const {
  const FieldMoments& fields = chains_.fields;
  const Partition& entries = quantity.entries;
  const int latent = quantity.link ? first + entries.total : first;
  const bool has_interval = level && has_snapshots(quantity);
  const double ess = chains_.report.ess_min;
  Marginals mine;
  for (const int position : entries.positions) {
    Estimate found;
    if (has_interval) {
      const Vector draws = fields.snapshots.column(position);
      found = summarise(draws, *level);
      found.tail = assess_tail(draws, effective_size_of_tail(ess));
    }
    found.mean = fields.mean[first + position];
    found.sd = fields.sd[first + position];
    mine.latent_mean.push_back(fields.mean[latent + position]);
    mine.latent_sd.push_back(fields.sd[latent + position]);
    if (quantity.link == Link::exp && !has_interval && report_.mode_weights.empty())
      found.tail = assess_lognormal_tail(mine.latent_sd.back(), found.sd / found.mean, ess);
    mine.append(found, has_interval);
  }
  if (!quantity.limits.empty()) mine.above = mine.mean;
  return mine;
}

}  // namespace eigenbayes::detail

#include "inference/chain_method.hpp"

#include <stdexcept>

#include "core/random.hpp"
#include "inference/chain_driver.hpp"
#include "inference/diagnostics.hpp"
#include "inference/draw_summary.hpp"
#include "inference/hierarchy.hpp"

namespace eigenbayes::detail {
namespace {

class ChainPosterior final : public Posterior {
 public:
  ChainPosterior(ChainResults chains, RemainderDraws last_remainders, const Recorder& recorder,
                 const ScalePriors& priors, double level, Comm world)
      : chains_(std::move(chains)),
        last_remainders_(std::move(last_remainders)),
        recorder_(recorder),
        world_(std::move(world)) {
    report_.method = chains_.report.method;
    report_.sampler = chains_.report;
    for (const Variable& variable : std::span(chains_.variables).last(priors.unknowns())) {
      report_.scales.push_back(
          summarise_columns({variable.first}, level, {}).estimate(0, variable.name));
    }
    if (priors.noise.unknown) report_.noise_factor = report_.scales[0].mean / priors.noise.unit;
  }

  Marginals marginals(const Quantity& quantity, std::optional<double> level) const override {
    const std::optional<int> first = recorder_.first_field(quantity);
    return first ? from_fields(quantity, *first, level) : from_draws(quantity, level.value_or(0));
  }

  Matrix draws(const Quantity& quantity, int count) const override {
    const Matrix& states = chains_.last_states;
    if (!has_snapshots(quantity))
      return quantity.at(states.view().row_range(0, std::min(count, states.rows())),
                         last_remainders_);
    const Matrix& snapshots = chains_.fields.snapshots;
    Matrix mine(std::min(count, snapshots.rows()), quantity.entries.size());
    for (int k = 0; k < mine.rows(); ++k)
      std::ranges::copy(quantity.entries.select(snapshots.row(k)), mine.row(k).begin());
    return mine;
  }

  Vector mean(const Quantity& quantity) const override {
    return marginals(quantity, std::nullopt).mean;
  }

  const ChainResults* chains() const override { return &chains_; }

 private:
  bool has_snapshots(const Quantity& quantity) const {
    const Recording& recording = recorder_.recording();
    return recording.has_snapshots && recording.averaged[0] == &quantity;
  }

  Marginals summarise_columns(const std::vector<int>& columns, double level,
                              const std::function<void(std::span<double>)>& transform) const {
    Marginals result;
    for (const Estimate& found :
         estimate_columns(chains_.draws, columns, level, world_, transform)) {
      result.mean.push_back(found.mean);
      result.sd.push_back(found.sd);
      result.lower.push_back(found.lower);
      result.upper.push_back(found.upper);
    }
    const auto is_monitored = [&](int column) { return chains_.diagnostics.contains(column); };
    if (std::ranges::all_of(columns, is_monitored)) {
      for (const int column : columns) result.checks.push_back(chains_.diagnostics.at(column));
    }
    return result;
  }

  Marginals from_draws(const Quantity& quantity, double level) const {
    std::vector<int> columns(quantity.entries.total, -1);
    const std::vector<Recording::Stored>& stored = recorder_.recording().stored;
    for (std::size_t k = 0; k < stored.size(); ++k) {
      for (int i = 0; i < stored[k].variable.count && stored[k].quantity == &quantity; ++i)
        columns[stored[k].first_entry + i] = chains_.variables[k].first + i;
    }
    if (std::ranges::count(columns, -1) > 0)
      throw std::logic_error("the chains did not record this quantity");

    const Marginals latent = summarise_columns(columns, level, {});
    const Marginals linked = quantity.link.value_or(Link::identity) == Link::identity
                                 ? latent
                                 : summarise_columns(columns, level, [&](std::span<double> draws) {
                                     quantity.apply_link(draws);
                                   });
    const Partition& entries = quantity.entries;
    Marginals mine{entries.select(linked.mean),  entries.select(linked.sd),
                   entries.select(linked.lower), entries.select(linked.upper),
                   entries.select(latent.mean),  entries.select(latent.sd)};
    for (int k = 0; k < entries.size() && !latent.checks.empty(); ++k)
      mine.checks.push_back(latent.checks[entries.positions[k]]);
    return mine;
  }

  Marginals from_fields(const Quantity& quantity, int first, std::optional<double> level) const {
    const FieldMoments& fields = chains_.fields;
    const Partition& entries = quantity.entries;
    const auto part = [&](const Vector& all, int start) {
      return entries.select(std::span(all).subspan(start));
    };
    const int latent = quantity.link ? first + entries.total : first;
    Marginals mine{.mean = part(fields.mean, first),
                   .sd = part(fields.sd, first),
                   .latent_mean = part(fields.mean, latent),
                   .latent_sd = part(fields.sd, latent)};
    if (!level || !has_snapshots(quantity)) return mine;
    for (const int position : entries.positions) {
      const Estimate found = summarise(fields.snapshots.column(position), *level);
      mine.lower.push_back(found.lower);
      mine.upper.push_back(found.upper);
    }
    return mine;
  }

  ChainResults chains_;
  RemainderDraws last_remainders_;  ///< for the last states
  const Recorder& recorder_;
  Comm world_;
};

}  // namespace

std::unique_ptr<Posterior> ChainMethod::infer(const Vector& data, const Execution& execution) {
  const Comm& ensemble = execution.grid.ensemble;
  Log& log = execution.log;
  const ScalePriors priors = likelihood_.scale_priors(data);
  Potential& plain = likelihood_.potential(data);
  std::optional<Hierarchy> hierarchy;
  if (priors.unknowns() > 0) {
    hierarchy.emplace(plain, recorder_, priors,
                      ScaledLaplace(plain, priors, reference_tolerance, ensemble, log));
  }
  Potential& potential = hierarchy ? *hierarchy : plain;
  Observer& observer = hierarchy ? static_cast<Observer&>(*hierarchy) : recorder_;

  const ChainPlan plan(options_.sampler, potential, ensemble.size(),
                       replicate_seed(options_.seed, execution.replicate), options_.draws);
  const auto laplace = [&] {
    return hierarchy ? hierarchy->laplace() : laplace_reference(plain, ensemble, log);
  };
  ChainResults chains =
      run_chains(plan, potential, observer, laplace, execution.grid, execution.archive, log);
  RemainderDraws remainders{plan.seed, Purpose::posterior_draw, 0,
                            Vector(chains.last_states.rows(), 1.0)};
  if (hierarchy) {
    Matrix states(chains.last_states.rows(), plain.dimension());
    for (int k = 0; k < states.rows(); ++k) {
      std::ranges::copy(hierarchy->plain(chains.last_states.row(k)), states.row(k).begin());
      remainders.factors[k] = hierarchy->prior_factor();
    }
    chains.last_states = std::move(states);
  }
  return std::make_unique<ChainPosterior>(std::move(chains), std::move(remainders), recorder_,
                                          priors, options_.level, execution.grid.world);
}

}  // namespace eigenbayes::detail

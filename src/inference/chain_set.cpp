#include "inference/chain_set.hpp"

#include "core/error.hpp"

namespace eigenbayes::detail {

void ChainSet::Chain::for_each_part(const std::function<void(std::span<double>)>& visit) {
  for (double* number : {&tuner.log_step, &tuner.log_average, &tuner.anchor, &tuner.mean_miss,
                         &tuner.updates, &tally.acceptance, &tally.moves, &tally.divergences,
                         &tally.solves, &tally.failed_solves, &record.weight}) {
    visit({number, 1});
  }
  for (Vector* values : {&position.w, &record.mean, &record.squares}) visit(*values);
  for (Matrix* values : {&record.snapshots, &moments.positions, &moments.gradients})
    visit(values->values());
}

ChainSet::ChainSet(const ChainPlan& plan, Potential& potential, Observer& observer,
                   const Comm& ensemble)
    : plan_(plan),
      traits_(traits_of(plan.method)),
      observer_(observer),
      ensemble_(ensemble),
      mine_(ensemble.share(plan.chains)),
      variables_(observer.variables()),
      target_(potential, Gaussian::standard(potential.dimension())),
      kernel_(traits_.make_kernel(target_)),
      step_size_(plan.options.step.value_or(traits_.first_step)),
      field_(observer.field_size()) {
  for (Variable& variable : variables_)
    variable.first = std::exchange(column_count_, column_count_ + variable.count);
}

int ChainSet::tuned_directions() const {
  // Each step of warm-up costs their square, and its draws could not determine many more.
  constexpr int most_directions = 200;
  return is_hamiltonian(plan_.method) ? std::min(target_.reference().rank(), most_directions) : 0;
}

ChainSet::Chain ChainSet::make_chain() const {
  return {Position(target_.dimension(), traits_.needs_gradient),
          StepTuner(step_size_),
          WarmupMoments(tuned_directions()),
          {},
          FieldRecord(observer_.field_size(), observer_.snapshot_size(), plan_.snapshots_per_chain),
          {}};
}

void ChainSet::start(Gaussian reference) {
  target_.set_reference(std::move(reference));
  bool start_failed = false;
  for (std::int64_t number = mine_.begin; number < mine_.end; ++number) {
    Chain& chain = chains_.emplace_back(make_chain());
    // Where the model fails, later draws fall ever closer to the mean.
    constexpr int attempts = 200;
    constexpr int attempts_per_halving = 10;
    for (int attempt = 0; attempt < attempts; ++attempt) {
      const bool at_mean = plan_.options.start == Start::mean || attempt == attempts - 1;
      Random(plan_.seed, Purpose::chain_start, number, attempt).fill_normal(chain.position.w);
      for (double& value : chain.position.w)
        value *= at_mean ? 0 : std::pow(0.5, attempt / attempts_per_halving);
      ++chain.tally.solves;
      if (target_.evaluate(chain.position) || at_mean) break;
      ++chain.tally.failed_solves;
    }
    start_failed = start_failed || !std::isfinite(chain.position.value);
  }
  if (ensemble_.any(start_failed)) {
    fail(
        "the chains cannot start: the model fails at the prior's mean{}. Check the prior's mean, "
        "spread and link.",
        plan_.options.start == Start::mean ? "" : " and at every draw tried");
  }
}

void ChainSet::record(Chain& chain, std::int64_t number, std::int64_t kept_step, bool divergent) {
  const bool stored = kept_step % thin_at(kept_step) == 0;
  const bool averaged = chain.record.wants(kept_step);
  if (!stored && !averaged) return;
  const std::span<const double> z = target_.whitened(chain.position.w);
  Random random(plan_.seed, Purpose::remainder, number, kept_step);
  if (stored) {
    chain.draws.resize(chain.draws.size() + column_count_);
    const std::span<double> draw = std::span(chain.draws).last(column_count_);
    draw[potential_statistic] = chain.position.potential;
    draw[log_density_statistic] = -chain.position.potential - dot(z, z) / 2;
    draw[divergent_statistic] = divergent ? 1 : 0;
    observer_.observe({z, random}, draw.subspan(statistic_count));
  }
  if (averaged) {
    observer_.observe_fields({z, random}, field_);
    chain.record.add(kept_step, field_);
  }
}

void ChainSet::run(Chain& chain, std::int64_t number, std::int64_t end, bool gathers_moments) {
  for (std::int64_t step = step_ + 1; step <= end; ++step) {
    const bool tuning = step <= plan_.warmup && !plan_.options.step;
    Random random(plan_.seed, Purpose::chain_step, number, step);
    const Transition transition = kernel_->advance(
        chain.position, tuning ? std::exp(chain.tuner.log_step) : step_size_, random);
    chain.tally.solves += transition.solves;
    chain.tally.failed_solves += transition.failed_solves;
    if (tuning) chain.tuner.update(transition.acceptance, traits_);
    if (gathers_moments) chain.moments.add(target_, chain.position);
    if (step <= plan_.warmup) continue;
    chain.tally.acceptance += transition.acceptance;
    chain.tally.moves += transition.moved ? 1 : 0;
    chain.tally.divergences += transition.divergent ? 1 : 0;
    record(chain, number, step - plan_.warmup, transition.divergent);
  }
}

void ChainSet::advance(std::int64_t end) {
  const std::vector<std::int64_t> windows = plan_.warmup_windows();
  while (step_ < end) {
    const auto window = std::upper_bound(windows.begin(), windows.end(), step_);
    const std::int64_t stop = window == windows.end() ? end : std::min(end, *window);
    const bool adapts_reference =
        tuned_directions() > 0 && window > windows.begin() && window < windows.end() - 1;
    for (int c = 0; c < mine_.size(); ++c) run(chains_[c], mine_.begin + c, stop, adapts_reference);
    for (std::int64_t kept = std::max<std::int64_t>(step_ - plan_.warmup, 0) + 1;
         kept <= stop - plan_.warmup;) {
      const std::int64_t thin = thin_at(kept);
      if (kept % thin == 0) draw_steps_.push_back(kept);
      kept += thin - kept % thin;
    }
    step_ = stop;
    if (window == windows.end() || stop < *window) continue;
    pool_steps();
    if (adapts_reference) pool_reference();
  }
}

// The median, so that one chain in a bad place does not slow the others.
void ChainSet::pool_steps() {
  if (plan_.options.step) return;
  Vector logs;
  for (const Chain& chain : chains_) logs.push_back(chain.tuner.log_average);
  logs = ensemble_.all_gather<double>(logs);
  std::sort(logs.begin(), logs.end());
  step_size_ = std::exp((logs[(logs.size() - 1) / 2] + logs[logs.size() / 2]) / 2);
  for (Chain& chain : chains_) chain.tuner = StepTuner(std::exp(chain.tuner.log_average));
}

void ChainSet::pool_reference() {
  std::vector<const WarmupMoments*> moments;
  moments.reserve(chains_.size());
  for (const Chain& chain : chains_) moments.push_back(&chain.moments);
  const ReferenceUpdate update(moments, tuned_directions(), ensemble_);
  target_.set_reference(update.applied_to(target_));
  for (Chain& chain : chains_) {
    update.convert(target_, chain.position.w);
    target_.evaluate(chain.position);
    chain.moments = WarmupMoments(tuned_directions());
  }
}

DrawSegment ChainSet::take_draws() {
  const auto length = static_cast<int>(draw_steps_.size());
  DrawSegment segment{std::exchange(draw_steps_, {}), Matrix(column_count_, mine_.size() * length)};
  for (int c = 0; c < mine_.size(); ++c) {
    transpose({chains_[c].draws.data(), length, column_count_, column_count_},
              segment.values.view().col_range(c * length, length));
    chains_[c].draws.clear();
  }
  return segment;
}

std::pair<Tally, double> ChainSet::tally() const {
  std::vector<Tally> all;
  all.reserve(chains_.size());
  for (const Chain& chain : chains_) all.push_back(chain.tally);
  Tally sum;
  double fewest_moves = INFINITY;
  for (const Tally& one : ensemble_.all_gather<Tally>(all)) {
    sum = {sum.acceptance + one.acceptance, sum.moves + one.moves,
           sum.divergences + one.divergences, sum.solves + one.solves,
           sum.failed_solves + one.failed_solves};
    fewest_moves = std::min(fewest_moves, one.moves);
  }
  return {sum, fewest_moves};
}

FieldMoments ChainSet::fields() const {
  std::vector<const FieldRecord*> records;
  records.reserve(chains_.size());
  for (const Chain& chain : chains_) records.push_back(&chain.record);
  return pool_fields(records, observer_.field_size(), observer_.snapshot_size(),
                     plan_.snapshot_draws, ensemble_);
}

Matrix ChainSet::last_states(int count) {
  Matrix states(std::min(count, plan_.chains), target_.dimension());
  for (int c = 0; c < mine_.size() && mine_.begin + c < states.rows(); ++c) {
    add_scaled(1, target_.whitened(chains_[c].position.w),
               states.row(static_cast<int>(mine_.begin) + c));
  }
  ensemble_.sum_in_place(states.values());
  return states;
}

ChainCheckpoint ChainSet::checkpoint() {
  const Gaussian& reference = target_.reference();
  int length = 0;
  make_chain().for_each_part(
      [&](std::span<double> part) { length += static_cast<int>(part.size()); });
  ChainCheckpoint saved{
      {{"step", Matrix(as_row(Vector{static_cast<double>(step_), step_size_,
                                     static_cast<double>(thin_at(step_ - plan_.warmup))}))},
       {"reference_mean", Matrix(as_row(reference.mean))},
       {"reference_directions", reference.directions},
       {"reference_root", reference.root}},
      Matrix(mine_.size(), length)};
  double* next = saved.chains.data();
  for (Chain& chain : chains_) {
    chain.for_each_part(
        [&](std::span<double> part) { next = std::copy(part.begin(), part.end(), next); });
  }
  return saved;
}

void ChainSet::restore(const ChainCheckpoint& saved) {
  step_ = static_cast<std::int64_t>(saved.shared.at("step")(0, 0));
  step_size_ = saved.shared.at("step")(0, 1);
  least_thin_ = static_cast<std::int64_t>(saved.shared.at("step")(0, 2));
  const std::span<const double> mean = saved.shared.at("reference_mean").values();
  const bool same_problem = std::ssize(mean) == target_.dimension();
  if (same_problem) {
    target_.set_reference({{mean.begin(), mean.end()},
                           saved.shared.at("reference_directions"),
                           saved.shared.at("reference_root")});
  }
  if (!same_problem || checkpoint().chains.cols() != saved.chains.cols()) {
    refuse("the saved chains belong to a problem of another size. Start again with --overwrite.");
  }
  const double* next = saved.chains.data();
  for (int c = 0; c < mine_.size(); ++c) {
    Chain& chain = chains_.emplace_back(make_chain());
    chain.for_each_part([&](std::span<double> part) {
      std::copy_n(next, part.size(), part.begin());
      next += part.size();
    });
    target_.evaluate(chain.position);
  }
}

}  // namespace eigenbayes::detail

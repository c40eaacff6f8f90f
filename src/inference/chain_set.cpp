#include "inference/chain_set.hpp"

#include "core/error.hpp"

namespace eigenbayes::detail {

ChainSet::ChainSet(const ChainPlan& plan, Atlas& atlas, const Comm& ensemble)
    : plan_(plan),
      traits_(traits_of(plan.method)),
      atlas_(atlas),
      ensemble_(ensemble),
      mine_(ensemble.share(plan.chains)),
      variables_(atlas.observer(0).variables()),
      lanes_(go_side_by_side() ? mine_.size() : 1),
      step_sizes_(atlas.size(), plan.options.step.value_or(traits_.first_step)),
      windows_(plan.warmup_windows(length_)),
      field_(atlas.observer(0).field_size()) {
  for (Lane& lane : lanes_) {
    for (int mode = 0; mode < atlas.size(); ++mode)
      lane.kernels.push_back(traits_.make_kernel(atlas.target(mode)));
  }
  for (Variable& variable : variables_) {
    variable.first = statistic_count + observed_columns_;
    observed_columns_ += variable.count;
  }
  column_count_ = statistic_count + observed_columns_ + (atlas.size() > 1 ? 1 : 0);
}

int ChainSet::tuned_directions(int mode) const {
  // Each step of warm-up costs their square, and its draws could not determine many more.
  constexpr int most_directions = 200;
  const int rank = atlas_.target(mode).reference().rank();
  return is_hamiltonian(plan_.method) ? std::min(rank, most_directions) : 0;
}

FieldRecord ChainSet::make_record() const {
  const Observer& observer = atlas_.observer(0);
  return {observer.field_size(), observer.snapshot_size(), plan_.snapshots_per_chain,
          plan_.averaging};
}

ChainSet::Chain ChainSet::make_chain() const {
  Chain chain{{Position(atlas_.dimension(), traits_.needs_gradient)},
              {},
              {},
              make_record(),
              {},
              Matrix(trail_length(), atlas_.dimension())};
  for (int mode = 0; mode < atlas_.size(); ++mode)
    chain.tunings.push_back({StepTuner(step_sizes_[mode]), WarmupMoments(tuned_directions(mode))});
  return chain;
}

// The chains are dealt out to the modes, so that R-hat shows it if they cannot pass between them.
void ChainSet::start() {
  bool start_failed = false;
  for (std::int64_t number = mine_.begin; number < mine_.end; ++number) {
    Chain& chain = chains_.emplace_back(make_chain());
    const int mode = chain.place.mode = static_cast<int>(number % atlas_.size());
    Position& position = chain.place.position;
    // Where the model fails, later draws fall ever closer to the mean.
    constexpr int attempts = 200;
    constexpr int attempts_per_halving = 10;
    for (int attempt = 0; attempt < attempts; ++attempt) {
      const bool at_mean = plan_.options.start == Start::mean || attempt == attempts - 1;
      Random(plan_.seed, Purpose::chain_start, number, attempt).fill_normal(position.w);
      for (double& value : position.w)
        value *= at_mean ? 0 : std::pow(0.5, attempt / attempts_per_halving);
      if (plan_.reference == Reference::prior)
        position.w = atlas_.target(mode).standardised(atlas_.gaussian(mode).whitened(position.w));
      ++chain.tally.solves;
      if (atlas_.target(mode).evaluate(position) || at_mean) break;
      ++chain.tally.failed_solves;
    }
    start_failed = start_failed || !std::isfinite(position.value);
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
  const Place& place = chain.place;
  Observer& observer = atlas_.observer(place.mode);
  const std::span<const double> z = atlas_.target(place.mode).whitened(place.position.w);
  Random random(plan_.seed, Purpose::remainder, number, kept_step);
  if (stored) {
    chain.draws.resize(chain.draws.size() + column_count_);
    const std::span<double> draw = std::span(chain.draws).last(column_count_);
    draw[potential_statistic] = place.position.potential;
    draw[log_density_statistic] = -place.position.potential - dot(z, z) / 2;
    draw[divergent_statistic] = divergent ? 1 : 0;
    observer.observe({z, random}, draw.subspan(statistic_count, observed_columns_));
    if (atlas_.size() > 1) draw.back() = place.home();
  }
  if (averaged) {
    observer.observe_fields({z, random}, field_);
    chain.record.add(kept_step, field_);
  }
}

/// Takes one of this group's chains from the present step to `last`.
Task<bool> ChainSet::take_steps(int local, Lane& lane, std::int64_t last, bool gathers_moments) {
  Chain& chain = chains_[local];
  const std::int64_t number = mine_.begin + local;
  Place& place = chain.place;
  Tally& tally = chain.tally;
  const auto count = [&](const Transition& move) {
    tally.solves += move.solves;
    tally.failed_solves += move.failed_solves;
  };
  for (std::int64_t step = step_ + 1; step <= last; ++step) {
    std::optional<Random> between_modes;
    if (atlas_.size() > 1) {
      between_modes.emplace(plan_.seed, Purpose::mode_move, number, step);
      const Transition relabelling = co_await relabel(atlas_, place, *between_modes);
      count(relabelling);
      lane.before = place.position;
    }

    // A move on another mode's Gaussian is expected to fail, and says nothing of the step.
    const bool at_home = place.home() == place.mode;
    const bool tunes = step <= warmup() && !plan_.options.step;
    Tuning& tuning = chain.tunings[place.mode];
    const double size = tunes ? std::exp(tuning.step.log_step) : step_sizes_[place.mode];
    Random random(plan_.seed, Purpose::chain_step, number, step);
    Transition move = co_await lane.kernels[place.mode]->advance(place.position, size, random);
    count(move);
    if (tunes && at_home) tuning.step.update(move.acceptance, traits_);
    if (between_modes && move.moved)
      move.moved = confirm(atlas_, place, lane.before, *between_modes);
    if (gathers_moments && place.home() == place.mode)
      tuning.moments.add(atlas_.target(place.mode), place.position);
    if (gathers_moments && chain.trail.rows() > 0 && step > windows_[1])
      std::ranges::copy(atlas_.target(0).whitened(place.position.w),
                        chain.trail.row(static_cast<int>(step - windows_[1] - 1)).begin());

    if (between_modes) {
      // Every mode gets its share of the tuning, and the last tenth of warm-up restores their
      // weights.
      const bool levels = 10 * step <= 9 * warmup();
      const Transition leap = co_await jump(atlas_, place, levels, *between_modes);
      count(leap);
    }
    if (step <= warmup()) continue;
    const bool divergent = move.divergent && at_home;
    tally.acceptance += move.acceptance;
    tally.moves += move.moved ? 1 : 0;
    tally.divergences += divergent ? 1 : 0;
    tally.curable_divergences += divergent && move.failed_solves == 0 ? 1 : 0;
    record(chain, number, step - warmup_end(), divergent);
  }
  co_return true;
}

void ChainSet::take_all_steps(std::int64_t last, bool gathers_moments) {
  for (int first = 0; first < mine_.size();) {
    std::vector<Task<bool>> tasks;
    tasks.reserve(lanes_.size());
    for (Lane& lane : lanes_) tasks.push_back(take_steps(first++, lane, last, gathers_moments));
    while (!std::ranges::all_of(tasks, &Task<bool>::is_done)) {
      for (int mode = 0; mode < atlas_.size(); ++mode) atlas_.target(mode).serve();
    }
    for (Task<bool>& task : tasks) task.result();
  }
}

// A second reshaping repays its steps where the reference fits badly. With few coordinates the
// draws determine it well, so there it pays unless the step is near the largest.
bool ChainSet::is_tuned_enough() const {
  constexpr double fair_step = 0.1;
  constexpr double long_step = 0.45;
  return median_step(0) > (tunes_every_direction() ? long_step : fair_step);
}

bool ChainSet::may_choose_warmup() const {
  return plan_.may_choose_warmup() && atlas_.size() == 1 && counts_curable_;
}

void ChainSet::choose(Warmup length) { windows_ = plan_.warmup_windows(length_ = length); }

// It begins after the first reshaping, when the chains have spread out.
int ChainSet::trail_length() const {
  if (!may_warp() || step_ >= *(windows_.end() - 2)) return 0;
  const std::vector<std::int64_t> longest = plan_.warmup_windows(Warmup::extended);
  return static_cast<int>(*(longest.end() - 2) - longest[1]);
}

// A first warp lets the chains reach further into the tails, so a further window fits it again.
void ChainSet::pool_warp() {
  constexpr int most_chains = 16;  // whose draws are plenty
  const auto steps = static_cast<int>(step_ - windows_[1]);
  Vector draws;
  for (int c = 0; c < mine_.size() && mine_.begin + c < most_chains; ++c)
    std::ranges::copy(chains_[c].trail.view().row_range(0, steps).values(),
                      std::back_inserter(draws));
  draws = ensemble_.all_gather<double>(draws);
  const int size = atlas_.dimension();
  Warp warp = Warp::fit({draws.data(), static_cast<int>(draws.size()) / size, size, size});
  if (warp.is_empty()) return;
  choose(Warmup::extended);
  Target& target = atlas_.target(0);
  target.set_warp(std::move(warp));
  for (Chain& chain : chains_) {
    std::vector<Position> positions(steps, Position(size, true));
    std::vector<Position*> batch;
    for (int k = 0; Position & position : positions) {
      position.w = target.standardised(chain.trail.row(k++));
      batch.push_back(&position);
    }
    // A user's model takes no more at once than this rank has chains.
    for (int first = 0; first < steps; first += mine_.size())
      target.evaluate(std::span(batch).subspan(first, std::min(mine_.size(), steps - first)));
    chain.tally.solves += steps;
    WarmupMoments& moments = chain.tunings[0].moments = WarmupMoments(size);
    for (const Position& position : positions) {
      if (std::isfinite(position.value)) moments.add(target, position);
    }
    chain.place.position = std::move(positions.back());
  }
}

void ChainSet::advance(std::int64_t end) {
  const std::int64_t review = may_choose_warmup() ? plan_.warmup_windows(Warmup::brief).back() : 0;
  while (step_ < end) {
    const auto window = std::upper_bound(windows_.begin(), windows_.end(), step_);
    const std::int64_t stop =
        std::min({end, window == windows_.end() ? end : *window, step_ < review ? review : end});
    const bool adapts_reference = window > windows_.begin() && window < windows_.end() - 1;
    take_all_steps(stop, adapts_reference);
    for (std::int64_t kept = std::max<std::int64_t>(step_ - warmup_end(), 0) + 1;
         kept <= stop - warmup_end();) {
      const std::int64_t thin = thin_at(kept);
      if (kept % thin == 0) draw_steps_.push_back(kept);
      kept += thin - kept % thin;
    }
    step_ = stop;
    if (step_ == review && is_tuned_enough()) {
      choose(Warmup::brief);
      return pool_steps(0);
    }
    if (window == windows_.end() || stop < *window) continue;
    const std::int64_t planned = warmup();
    if (adapts_reference && step_ > windows_[1] && may_warp()) pool_warp();
    for (int mode = 0; mode < atlas_.size(); ++mode) {
      pool_steps(mode);
      if (adapts_reference && tuned_directions(mode) > 0) pool_reference(mode);
    }
    if (warmup() != planned) return;
  }
}

void ChainSet::retune() {
  // A trajectory then stays stable where the curvature is over twice as large.
  constexpr double shortening = 2.0 / 3;
  for (double& size : step_sizes_) size *= shortening;
  ++retunings_;
  discarded_steps_ = step_ - warmup();
  least_thin_ = 1;
  draw_steps_.clear();
  for (Chain& chain : chains_) {
    chain.tally = {.solves = chain.tally.solves, .failed_solves = chain.tally.failed_solves};
    chain.record = make_record();
    chain.draws.clear();
  }
}

// The median, so that one chain in a bad place does not slow the others.
std::optional<double> ChainSet::median_step(int mode) const {
  Vector logs;
  for (const Chain& chain : chains_) {
    const StepTuner& tuner = chain.tunings[mode].step;
    if (tuner.updates > 0) logs.push_back(tuner.log_average);
  }
  logs = ensemble_.all_gather<double>(logs);
  if (logs.empty()) return std::nullopt;
  std::sort(logs.begin(), logs.end());
  return std::exp((logs[(logs.size() - 1) / 2] + logs[logs.size() / 2]) / 2);
}

void ChainSet::pool_steps(int mode) {
  const std::optional<double> median = plan_.options.step ? std::nullopt : median_step(mode);
  if (!median) return;
  step_sizes_[mode] = *median;
  for (Chain& chain : chains_) {
    StepTuner& tuner = chain.tunings[mode].step;
    tuner = StepTuner(tuner.updates > 0 ? std::exp(tuner.log_average) : step_sizes_[mode]);
  }
}

void ChainSet::pool_reference(int mode) {
  std::vector<const WarmupMoments*> moments;
  moments.reserve(chains_.size());
  for (const Chain& chain : chains_) moments.push_back(&chain.tunings[mode].moments);
  const ReferenceUpdate update(moments, tuned_directions(mode), ensemble_);
  Target& target = atlas_.target(mode);
  target.set_reference(update.applied_to(target));
  for (Chain& chain : chains_) {
    chain.tunings[mode].moments = WarmupMoments(tuned_directions(mode));
    if (chain.place.mode != mode) continue;
    update.convert(target, chain.place.position.w);
    target.evaluate(chain.place.position);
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
    sum = {sum.acceptance + one.acceptance,   sum.moves + one.moves,
           sum.divergences + one.divergences, sum.curable_divergences + one.curable_divergences,
           sum.solves + one.solves,           sum.failed_solves + one.failed_solves};
    fewest_moves = std::min(fewest_moves, one.moves);
  }
  return {sum, fewest_moves};
}

FieldMoments ChainSet::fields() const {
  std::vector<const FieldRecord*> records;
  records.reserve(chains_.size());
  for (const Chain& chain : chains_) records.push_back(&chain.record);
  const Observer& observer = atlas_.observer(0);
  return pool_fields(records, observer.field_size(), observer.snapshot_size(), plan_.snapshot_draws,
                     ensemble_);
}

std::vector<PlainState> ChainSet::last_states(int count) {
  Matrix places(std::min(count, plan_.chains), atlas_.dimension() + 1);  // each z, and its mode
  for (int c = 0; c < mine_.size() && mine_.begin + c < places.rows(); ++c) {
    const Place& place = chains_[c].place;
    const std::span<double> row = places.row(static_cast<int>(mine_.begin) + c);
    add_scaled(1, atlas_.target(place.mode).whitened(place.position.w), row);
    row.back() = place.mode;
  }
  ensemble_.sum_in_place(places.values());
  std::vector<PlainState> states;
  for (int c = 0; c < places.rows(); ++c) {
    const std::span<const double> row = places.row(c);
    states.push_back(atlas_.plain(row.first(atlas_.dimension()), static_cast<int>(row.back())));
  }
  return states;
}

// What release 0.1.0 did not have comes last.
void ChainSet::for_each_part(Chain& chain,
                             const std::function<void(std::span<double>)>& visit) const {
  const auto visit_numbers = [&](std::initializer_list<double*> numbers) {
    for (double* number : numbers) visit({number, 1});
  };
  const auto visit_tuner = [&](StepTuner& tuner) {
    visit_numbers(
        {&tuner.log_step, &tuner.log_average, &tuner.anchor, &tuner.mean_miss, &tuner.updates});
  };
  const auto visit_moments = [&](WarmupMoments& moments) {
    visit(moments.positions.values());
    visit(moments.gradients.values());
  };
  Tally& tally = chain.tally;
  FieldRecord& record = chain.record;
  visit_tuner(chain.tunings[0].step);
  visit_numbers({&tally.acceptance, &tally.moves, &tally.divergences, &tally.solves,
                 &tally.failed_solves, &record.weight});
  for (Vector* values : {&chain.place.position.w, &record.mean, &record.squares}) visit(*values);
  visit(record.snapshots.values());
  visit_moments(chain.tunings[0].moments);

  if (counts_curable_) visit_numbers({&tally.curable_divergences});
  if (trail_length() > 0) visit(chain.trail.values());
  if (atlas_.size() == 1) return;
  for (Tuning& tuning : std::span(chain.tunings).subspan(1)) {
    visit_tuner(tuning.step);
    visit_moments(tuning.moments);
  }
  double mode = chain.place.mode;
  visit_numbers({&mode});
  chain.place.mode = static_cast<int>(mode);
}

int ChainSet::checkpoint_length() const {
  int length = 0;
  Chain chain = make_chain();
  for_each_part(chain, [&](std::span<double> part) { length += static_cast<int>(part.size()); });
  return length;
}

ChainCheckpoint ChainSet::checkpoint() {
  Vector steps{static_cast<double>(step_), step_sizes_[0],
               static_cast<double>(thin_at(step_ - warmup_end()))};
  steps.insert(steps.end(), step_sizes_.begin() + 1, step_sizes_.end());
  ChainCheckpoint saved{{{"step", Matrix(as_row(steps))}},
                        Matrix(mine_.size(), checkpoint_length())};
  if (counts_curable_) {
    saved.shared["retuning"] = Matrix(
        as_row(Vector{static_cast<double>(retunings_), static_cast<double>(discarded_steps_)}));
  }
  if (length_ == Warmup::brief) saved.shared["brief_warmup"] = Matrix(1, 1);
  if (length_ == Warmup::extended) saved.shared["warp"] = atlas_.target(0).warp().table();
  atlas_.save(saved.shared);
  double* next = saved.chains.data();
  for (Chain& chain : chains_) {
    for_each_part(
        chain, [&](std::span<double> part) { next = std::copy(part.begin(), part.end(), next); });
  }
  return saved;
}

void ChainSet::restore(const ChainCheckpoint& saved) {
  const Matrix& steps = saved.shared.at("step");
  step_ = static_cast<std::int64_t>(steps(0, 0));
  least_thin_ = static_cast<std::int64_t>(steps(0, 2));
  for (int mode = 0; mode < atlas_.size(); ++mode)
    step_sizes_[mode] = steps(0, mode == 0 ? 1 : 2 + mode);
  if (saved.shared.contains("brief_warmup")) choose(Warmup::brief);
  if (saved.shared.contains("warp")) {
    choose(Warmup::extended);
    atlas_.target(0).set_warp(Warp(saved.shared.at("warp")));
  }
  counts_curable_ = saved.shared.contains("retuning");
  if (counts_curable_) {
    retunings_ = static_cast<int>(saved.shared.at("retuning")(0, 0));
    discarded_steps_ = static_cast<std::int64_t>(saved.shared.at("retuning")(0, 1));
  }
  if (checkpoint_length() != saved.chains.cols()) refuse_saved_chains();
  const double* next = saved.chains.data();
  for (int c = 0; c < mine_.size(); ++c) {
    Chain& chain = chains_.emplace_back(make_chain());
    for_each_part(chain, [&](std::span<double> part) {
      std::copy_n(next, part.size(), part.begin());
      next += part.size();
    });
    atlas_.target(chain.place.mode).evaluate(chain.place.position);
  }
}

void refuse_saved_chains() {
  refuse("the saved chains belong to a problem of another size. Start again with --overwrite.");
}

}  // namespace eigenbayes::detail

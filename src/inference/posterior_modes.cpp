#include "inference/posterior_modes.hpp"

#include <fmt/format.h>

#include <cmath>

#include "core/random.hpp"
#include "inference/agreement.hpp"
#include "inference/differenced_potential.hpp"
#include "inference/mode_search.hpp"
#include "inference/scouts.hpp"

namespace eigenbayes::detail {
namespace {

/// Lighter modes are dropped. The limit is low because Laplace's weight can be off by decades.
constexpr double least_weight = 1e-6;
/// Modes of this weight must all be found, and what is left out may weigh no more in all.
constexpr double notable_weight = 1e-3;
/// Each mode costs a Gaussian's memory, and a share of every step of a chain.
constexpr int most_modes = 32;

// Every minimum that is found makes others likelier, so it earns further starts. With K modes in
// equal basins, 24 (K - 1) starts miss one whose basin is a third of their size at most 2% of the
// time.
constexpr int most_starts_for_one_mode = 64;
constexpr int starts_for_a_minimum = 8;
constexpr int most_starts_for_minima = 256;
constexpr int starts_for_a_notable_mode = 16;
constexpr int most_starts = 1024;

/// Unknown scales shape the landscape, so the search is repeated if those of the weightiest mode
/// differ by more than a half from the ones that it used.
constexpr double changed_log_factor = 0.4;
constexpr int most_rounds = 3;

/// Up to this dimension a mode's Gaussian by differences costs less than pCN's warm-up and run.
constexpr int most_differenced_dimension = 256;
/// Up to this one, descents by differences are so cheap that they follow the scouts in any case,
/// with this share of the budget.
constexpr int cheaply_differenced_dimension = 8;
constexpr double differenced_share = 0.3;

/// The fitted modes, and their masses.
class ModeList {
 public:
  ModeList(const ScalePriors& priors, const Comm& world) : priors_(priors), world_(world) {}

  /// Whether a minimum with this objective could matter, at the factors of `first`. No Gaussian is
  /// wider than the prior. An unknown factor on m squares turns their rise h into
  /// m log(1 + 2 h / m) / 2.
  bool may_matter(double objective, const ScaledLaplace& first) const {
    if (priors_.unknowns() == 0) return -objective > heaviest() + std::log(least_weight);
    const Laplace& known = first.laplace;
    const double rise = std::max(objective - known.mode.objective(), 0.0);
    const double squares =
        std::max(priors_.prior.unknown ? known.informed() : priors_.observations, 1.0);
    return agreed(world_, squares * std::log1p(2 * rise / squares) / 2 <
                              -known.log_volume() - std::log(least_weight));
  }

  void add(int minimum, ScaledLaplace fit) {
    // With unknown scales, two minima can settle at one mode.
    const auto holds_it = [&](const Entry& entry) {
      return entry.fit && entry.fit->distance(fit.mode()) < 1;
    };
    if (priors_.unknowns() > 0 && agreed(world_, std::ranges::any_of(entries_, holds_it))) return;
    const double log_mass = agreed(world_, fit.log_mass);
    const auto place =
        std::ranges::find_if(entries_, [&](const Entry& e) { return e.log_mass < log_mass; });
    entries_.insert(place, {minimum, log_mass, std::move(fit)});
    if (entries_.size() > most_modes) entries_[most_modes].fit.reset();
  }

  void remove(int minimum) {
    std::erase_if(entries_, [&](const Entry& entry) { return entry.minimum == minimum; });
  }

  int notable() const {
    return static_cast<int>(
        std::ranges::count_if(weights(), [](double weight) { return weight >= notable_weight; }));
  }

  PosteriorModes take() {
    PosteriorModes found;
    const Vector all = weights();
    double kept = 0;
    for (std::size_t k = 0; k < all.size() && all[k] >= least_weight; ++k) {
      if (!entries_[k].fit) continue;
      found.modes.push_back({std::move(*entries_[k].fit), all[k]});
      kept += all[k];
    }
    for (WeightedMode& mode : found.modes) mode.weight /= kept;
    found.is_plain = found.modes.size() == 1 && entries_[0].minimum == 0;
    if (kept < 1 - notable_weight) found.omission = Omission::too_many;
    return found;
  }

 private:
  struct Entry {
    int minimum;
    double log_mass;
    std::optional<ScaledLaplace> fit;  ///< dropped beyond the most modes
  };

  double heaviest() const {
    return entries_.empty() ? -std::numeric_limits<double>::infinity() : entries_[0].log_mass;
  }

  Vector weights() const {
    Vector all;
    double total = 0;
    for (const Entry& entry : entries_)
      total += all.emplace_back(std::exp(entry.log_mass - heaviest()));
    for (double& weight : all) weight /= total;
    return agreed(world_, std::move(all));
  }

  const ScalePriors& priors_;
  const Comm& world_;
  std::vector<Entry> entries_;  ///< the heaviest first
};

class Survey {
 public:
  Survey(Potential& plain, const ScalePriors& priors, const ModeOptions& options,
         const ProcessGrid& grid, Log& log)
      : plain_(plain),
        differenced_(plain),
        potential_(plain.can_linearise() ? plain : differenced_),
        priors_(priors),
        options_(options),
        grid_(grid),
        log_(log) {}

  PosteriorModes run() { return plain_.has_gradient() ? with_gradient() : without_gradient(); }

 private:
  ScaledLaplace fit_from(ScaledLaplace::Start start) {
    return {potential_, priors_, options_.tolerance, grid_, log_, std::move(start)};
  }

  /// The prior's mean, or if the model fails there, a draw at which it does not.
  std::optional<Vector> first_start() {
    constexpr int attempts = 100;
    Vector z(potential_.dimension());
    Vector gradient(z.size());
    for (int attempt = 0; attempt < attempts; ++attempt) {
      const double value = potential_.evaluate(z, gradient);
      if (agreed(grid_.world, std::isfinite(value + dot(gradient, gradient)))) return z;
      Random(options_.seed, Purpose::mode_search, attempt).fill_normal(z);
    }
    return std::nullopt;
  }

  PosteriorModes with_gradient() {
    const std::optional<Vector> start =
        options_.needs_gaussian ? Vector(potential_.dimension()) : first_start();
    if (!start) return {};
    ScaledLaplace first = fit_from(ScaledLaplace::Start::at_medians(*start, priors_));
    if (!potential_.is_quadratic()) return around(std::move(first), {});
    PosteriorModes found;
    found.modes.push_back({std::move(first), 1});
    return found;
  }

  PosteriorModes without_gradient() {
    Scouts scouts(plain_, options_.seed, grid_, log_);
    const std::vector<Vector>& places = scouts.separated();
    if (options_.needs_gaussian && plain_.can_linearise()) {
      if (places.empty()) return with_gradient();
      return around(fit_from(ScaledLaplace::Start::at_medians(places[0], priors_)),
                    {places.begin() + 1, places.end()});
    }
    const bool is_cheap = potential_.dimension() <= cheaply_differenced_dimension;
    if (places.size() < (is_cheap ? 1 : 2)) return {};
    if (potential_.dimension() > most_differenced_dimension)
      return {.omission = scouts.disagree() ? Omission::no_gradient : Omission::none};
    return around(fit_from({places[0]}), {places.begin() + 1, places.end()});
  }

  /// `hints` are starts to try first, in the plain potential's coordinates.
  PosteriorModes around(ScaledLaplace first, std::vector<Vector> hints) {
    for (int round = 1;; ++round) {
      PosteriorModes found = search_at_scales_of(first, std::move(hints));
      found.is_plain = found.is_plain && round == 1;
      const ScaledLaplace& best = found.modes[0].fit;
      const double change = std::max(std::abs(std::log(best.noise / first.noise)),
                                     std::abs(std::log(best.prior / first.prior)));
      if (round == most_rounds || agreed(grid_.world, change < changed_log_factor)) return found;
      hints = {};
      for (const WeightedMode& other : std::span(found.modes).subspan(1))
        hints.push_back(other.fit.mode());
      first = best;
    }
  }

  PosteriorModes search_at_scales_of(const ScaledLaplace& first, std::vector<Vector> hints) {
    ScaledPotential scaled(potential_, first.noise, first.prior);
    ModeSearch search(scaled, first.laplace, options_.crossable_barrier, options_.seed, grid_,
                      log_);
    ModeList list(priors_, grid_.world);
    list.add(0, first);
    for (Vector& hint : hints) {
      for (double& value : hint) value /= first.prior;
    }
    search.try_starts(hints);
    fit_new_minima(search, 1, first, list);

    int starts_at_last_news = 0;
    while (wants_more(search, list, starts_at_last_news)) {
      const auto known = static_cast<int>(search.minima().size());
      const int notable = list.notable();
      search.try_dispersed_starts(options_.batch_size);
      fit_new_minima(search, known, first, list);
      if (list.notable() != notable) starts_at_last_news = search.dispersed_starts();
    }
    log_.say(fmt::format("search for modes: {} from {} starts, in {} solves", search.distinct(),
                         search.dispersed_starts() + std::ssize(hints) + 1, search.cost()));
    PosteriorModes found = list.take();
    found.is_rugged = search.distinct() > 1;
    if (2 * starts_at_last_news > most_starts) found.omission = Omission::too_many;
    return found;
  }

  void fit_new_minima(const ModeSearch& search, int known, const ScaledLaplace& first,
                      ModeList& list) {
    const std::vector<ModeSearch::Minimum>& minima = search.minima();
    for (int k = 0; k < std::ssize(minima); ++k) {
      const auto& [z, objective] = minima[k].lowest;
      if (minima[k].absorbed) {
        list.remove(k);
      } else if (k >= known && list.may_matter(objective, first)) {
        list.add(k, fit_from({z, first.noise, first.prior}));
      }
    }
  }

  bool wants_more(const ModeSearch& search, const ModeList& list, int starts_at_last_news) const {
    const int starts = search.dispersed_starts();
    if (search.distinct() > 1) {
      const int earned =
          std::min(starts_for_a_minimum * search.distinct(), most_starts_for_minima) +
          starts_for_a_notable_mode * (list.notable() - 1);
      return list.notable() <= most_modes &&
             starts < std::min(std::max(earned, 2 * starts_at_last_news), most_starts);
    }
    const int size = potential_.dimension();
    if (!plain_.has_gradient() && size > cheaply_differenced_dimension) return false;
    const double budget =
        options_.budget * (plain_.has_gradient() ? 1 : differenced_share / (size + 1));
    return starts == 0 ||
           (starts < most_starts_for_one_mode && search.cost_after(options_.batch_size) <= budget);
  }

  Potential& plain_;
  DifferencedPotential differenced_;
  Potential& potential_;
  const ScalePriors& priors_;
  const ModeOptions& options_;
  const ProcessGrid& grid_;
  Log& log_;
};

}  // namespace

PosteriorModes find_posterior_modes(Potential& potential, const ScalePriors& priors,
                                    const ModeOptions& options, const ProcessGrid& grid, Log& log) {
  if (potential.is_quadratic() && !options.needs_gaussian) return {};
  return Survey(potential, priors, options, grid, log).run();
}

}  // namespace eigenbayes::detail

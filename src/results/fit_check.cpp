#include "results/fit_check.hpp"

#include <fmt/ranges.h>

#include <numeric>

#include "core/random.hpp"
#include "core/statistics.hpp"
#include "linalg/dense.hpp"
#include "results/collect_model.hpp"
#include "results/residual_patterns.hpp"

namespace eigenbayes::detail {
namespace {

/// How often each test may raise a false alarm.
constexpr double false_alarm = 1e-4;
/// With very many rows even a trifling excess is significant, hence this floor under a poor misfit.
constexpr double least_poor_misfit = 1.1;
constexpr int most_rows_named = 5;
/// Readings whose squared signal-to-noise ratios sum to less narrow no interval by even a percent.
constexpr double least_information = 0.02;
constexpr int prior_draws = 4;
/// The root mean square of the leading coordinates, which the prior puts near 1, beyond which it is
/// plainly too narrow.
constexpr double most_prior_stretch = 5;

/// The likeliest slips that only this kind of case allows.
std::string particular_advice(const InverseProblem& problem) {
  std::string advice;
  if (problem.physics && !problem.physics->point_sources().empty())
    advice += " A pumped well has a negative strength, and a drawdown is a negative reading.";
  if (std::ranges::count(problem.data->parts, "latent", &Measurements::Part::of) > 0)
    advice += R"( Readings of the field itself, and not its logarithm, need of = "unknown".)";
  return advice;
}

void warn_of_poor_fit(const InverseProblem& problem, const Vector& residuals, double misfit,
                      Log& log) {
  const Measurements& data = *problem.data;
  const int count = data.size();
  std::vector<int> worst(count);
  std::iota(worst.begin(), worst.end(), 0);
  const auto named = worst.begin() + std::min(count, most_rows_named);
  std::partial_sort(worst.begin(), named, worst.end(),
                    [&](int a, int b) { return std::abs(residuals[a]) > std::abs(residuals[b]); });
  worst.erase(named, worst.end());

  const bool poor =
      misfit > std::max(chi_squared_upper_quantile(count, false_alarm) / count, least_poor_misfit);
  // Bonferroni's bound on the largest of `count` normal values, of either sign.
  const double outlier = -normal_quantile(false_alarm / (2.0 * count));
  if (!poor) std::erase_if(worst, [&](int row) { return std::abs(residuals[row]) < outlier; });
  if (worst.empty()) return;
  std::vector<std::string> rows;
  rows.reserve(worst.size());
  for (const int row : worst)
    rows.push_back(fmt::format("{} ({:+.1f} sigma)", data.place(row), residuals[row]));
  const std::string file = data.file.empty() ? "" : " of " + data.file;
  log.warn(
      poor ? fmt::format(
                 "The model and sigma cannot explain the data: the misfit is {:.3g}, where about 1 "
                 "is expected, so the error bars are not to be trusted. Check data.sigma (the "
                 "residuals are {:.3g} times as large), the model, the prior and the worst rows{}: "
                 "{}.{}",
                 misfit, std::sqrt(misfit), file, fmt::join(rows, ", "), particular_advice(problem))
           : fmt::format(
                 "The misfit is acceptable overall, but the model cannot explain these rows{}: {}. "
                 "Check those readings.",
                 file, fmt::join(rows, ", ")));
}

/// "TC1 at (0.1, 0.2)", for the sensor of a row.
std::string sensor_of(const InverseProblem& problem, int row) {
  const Measurements& data = *problem.data;
  return fmt::format(
      "{}at ({:g})",
      data.sensor_names.empty() || data.sensor_names[data.sensor[row]].empty()
          ? ""
          : data.sensor_names[data.sensor[row]] + ' ',
      fmt::join(std::span(data.points[row]).first(problem.report.dimension.value_or(0)), ", "));
}

/// `sigma` is each row's, in whose units the scatters are.
void warn_of_noisy_sensors(const InverseProblem& problem,
                           std::span<const ResidualPatterns::Scatter> scatters, const Vector& sigma,
                           Log& log) {
  constexpr std::size_t most_listed = 12;
  std::vector<std::string> noisy;
  std::vector<std::string> sigmas;
  double other_squares = 0;
  for (const auto& [row, sd, excess] : scatters) {
    if (excess > 0 && std::ssize(noisy) < most_rows_named) {
      noisy.push_back(
          fmt::format("the sensor {}, first on {}, is {:.2g} times as noisy as the rest",
                      sensor_of(problem, row), problem.data->line(row), excess));
    }
    if (sigmas.size() < most_listed && (excess > 0 || scatters.size() <= most_listed)) {
      sigmas.push_back(
          fmt::format("{:.2g} for the sensor {}", sd * sigma[row], sensor_of(problem, row)));
    } else {
      other_squares += std::pow(sd * sigma[row], 2);
    }
  }
  if (const std::size_t others = scatters.size() - sigmas.size(); others > 0) {
    sigmas.push_back(fmt::format("{:.2g} for the other {}",
                                 std::sqrt(other_squares / static_cast<double>(others)), others));
  }
  log.warn(fmt::format(
      "The sensors are not equally good: {}. So the readings have the wrong weights, and the error "
      "bars are off. Give a sigma for each sensor, in a column named sigma or in data.sensors. The "
      "residuals suggest {}.",
      fmt::join(noisy, "; "), fmt::join(sigmas, ", ")));
}

void warn_of_patterns(const InverseProblem& problem, const ResidualPatterns& patterns,
                      bool sigma_is_inferred, double correlation_time, Log& log) {
  const Measurements& data = *problem.data;
  std::vector<std::string> found;
  if (patterns.in_time) {
    found.push_back(fmt::format("they are correlated in time ({:.2f} from one reading to the next)",
                                *patterns.in_time));
  }
  if (patterns.in_space) {
    found.push_back(fmt::format("they are correlated in space ({:.2f} between neighbours)",
                                *patterns.in_space));
  }
  const auto named = std::min<std::size_t>(patterns.offsets.size(), most_rows_named);
  for (const auto [row, mean] : std::span(patterns.offsets).first(named)) {
    found.push_back(fmt::format("the sensor {}, first on {}, is always {} (by {:.2g} sigma)",
                                sensor_of(problem, row), data.line(row), mean > 0 ? "high" : "low",
                                std::abs(mean)));
  }
  if (patterns.offsets.size() > named)
    found.push_back(fmt::format("{} more sensors are off", patterns.offsets.size() - named));
  std::string advice;
  if (!patterns.offsets.empty())
    advice += " If each sensor has a constant error, give its typical size as data.offset.";
  if (patterns.in_time && (correlation_time == 0 || problem.guesses_correlation)) {
    advice += fmt::format(" If the noise itself lasts, set data.correlation_time = \"infer\"{}.",
                          problem.guesses_correlation ? " to say so" : "");
  }
  const std::string effect =
      problem.guesses_correlation && !patterns.in_space
          ? fmt::format(
                "The error bars allow for it as noise that lasts about {:.2g}, but a wrong "
                "model would bias the answer all the same",
                correlation_time)
          : fmt::format("So the error bars are too narrow{}",
                        sigma_is_inferred ? ", and the inferred sigma hides it" : "");
  log.warn(fmt::format(
      "The residuals have a pattern that the noise should not leave: {}. {}. Check the model's "
      "materials, sources and boundaries, and the sensors' places and calibration.{}{}",
      fmt::join(found, "; "), effect, advice,
      problem.late_start.empty() ? "" : " " + problem.late_start));
}

/// The sum over the readings of their prior variance, in units of the noise's. Collective.
double prior_information(const InverseProblem& problem, double noise_factor) {
  const ReadingsQuantity& readings = problem.outputs.readings.value();
  const int dimension = problem.report.parameters.value();
  const Vector centre = readings.at(Vector(dimension));
  const Matrix draws = standard_draws(0, Purpose::test_field, prior_draws, dimension);
  double sum = 0;
  for (int k = 0; k < prior_draws && sum < least_information; ++k) {
    const Vector values = readings.at(draws.row(k));
    for (std::size_t i = 0; i < values.size(); ++i) {
      sum += std::pow((values[i] - centre[i]) / (noise_factor * problem.data->sigma[i]), 2) /
             prior_draws;
    }
    problem.grid.world.broadcast(sum);
  }
  return sum;
}

void warn_of_silence(const InverseProblem& problem, double information, Log& log) {
  constexpr double rounding = 1e-10;
  const std::string blindness = problem.physics ? fmt::format(", as on a fixed boundary{}",
                                                              problem.physics->traits().why_blind)
                                                : "";
  log.warn(fmt::format(
      "The readings inform nothing{}. {}",
      problem.outputs.numbers.empty() ? ", so the answer is the prior"
                                      : " within the priors' range",
      !problem.late_start.empty() ? problem.late_start
      : information < rounding
          ? "They are the same whatever the unknown is" + blindness + "."
          : fmt::format("All that the prior allows changes them by {:.1g} sigma in all. Check the "
                        "units of data.sigma, of the prior's sd and of the model.",
                        std::sqrt(information))));
}

/// Collective.
void warn_of_narrow_prior(const Outputs& outputs, const Posterior& posterior, Log& log) {
  const Vector means = posterior.mean(outputs.coefficients);
  double sum = 0;
  for (int j = 0; j < outputs.monitored; ++j)
    sum += std::pow(means[j] / outputs.coefficient_scales[j], 2);
  if (const double stretch = std::sqrt(sum / outputs.monitored); stretch > most_prior_stretch) {
    log.warn(fmt::format(
        "The data need a field that strays {:.0f} times as far from prior.mean as the prior "
        "expects, so the error bars are too narrow. Correct prior.mean or prior.sd, or set "
        "prior.scale = \"infer\". A prior that is too smooth has the same effect.",
        stretch));
  }
}

bool is_inferred(const Results& results, std::string_view name) {
  return std::ranges::count(results.summary.posterior.scales, name, &Estimate::name) > 0;
}

/// For readings that have places. `gaps` are the values less the predictions.
void check_patterns(const InverseProblem& problem, const NoiseModel& model, const Vector& gaps,
                    const Vector& residuals, bool is_silent, Log& log, Results& results) {
  const Measurements& data = *problem.data;
  const bool sigma_is_inferred = is_inferred(results, "sigma");
  ResidualPatterns patterns = find_patterns(data, residuals, sigma_is_inferred, false_alarm);
  // A correlation time absorbs a wrong model too, so one that nobody asked for must not hide it.
  if (problem.guesses_correlation) {
    Vector plain = combine(gaps, -1, Noise(model).offsets(gaps));
    for (int i = 0; i < data.size(); ++i) plain[i] /= model.sigma[i];
    ResidualPatterns absorbed =
        find_patterns(data, std::move(plain), sigma_is_inferred, false_alarm);
    absorbed.in_space = patterns.in_space;
    absorbed.scatters = std::move(patterns.scatters);
    patterns = std::move(absorbed);
  }
  results.summary.has_residual_pattern = patterns.any() || !patterns.scatters.empty();
  if (!patterns.scatters.empty())
    warn_of_noisy_sensors(problem, patterns.scatters, model.sigma, log);
  if (patterns.any() && !is_silent)
    warn_of_patterns(problem, patterns, sigma_is_inferred, model.correlation_time, log);
}

}  // namespace

void check_fit(const InverseProblem& problem, const Posterior& posterior, const Vector& values,
               Log& log, Results& results) {
  const Measurements& data = *problem.data;
  const ReadingsQuantity& readings = problem.outputs.readings.value();
  const PosteriorReport& report = results.summary.posterior;
  Vector predictions = problem.outputs.mean_readings
                           ? problem.outputs.mean_readings(posterior)
                           : readings.to_table(posterior.mean(readings.quantity));
  NoiseModel model = data.noise();
  model.scale_sigma(report.noise_factor);
  for (const Estimate& scale : report.scales) {
    if (scale.name == "correlation_time") model.correlation_time = scale.median;
  }
  const Noise noise(model);
  const Vector gaps = combine(values, -1, predictions);
  Vector residuals = noise.innovations(gaps);
  double misfit = dot(residuals, residuals) / data.size();
  problem.grid.world.broadcast(misfit);
  results.summary.misfit = misfit;

  const double information =
      problem.report.parameters > 0 ? prior_information(problem, report.noise_factor) : infinity;
  if (information < least_information) warn_of_silence(problem, information, log);
  if (!is_inferred(results, "scale") && problem.outputs.body)
    warn_of_narrow_prior(problem.outputs, posterior, log);
  if (!problem.grid.world.is_root()) return;
  warn_of_poor_fit(problem, residuals, misfit, log);
  if (problem.discretisation) {
    check_patterns(problem, model, gaps, residuals, information < least_information, log, results);
    for (auto& [name, column] : coordinate_columns(data.points, problem.report.dimension.value()))
      results.arrays.push_back({"data/" + name, std::move(column)});
    if (problem.physics->traits().has_time) results.arrays.push_back({"data/t", data.times});
  }
  results.arrays.push_back({"data/value", values});
  results.arrays.push_back({"data/sigma", data.sigma});
  results.arrays.push_back({"data/prediction", std::move(predictions)});
  results.arrays.push_back({"data/residual", std::move(residuals)});
  if (data.offset > 0) results.arrays.push_back({"data/offset", noise.offsets(gaps)});
  results.indices["data/sensor"] = data.sensor;
  add_experiments(data, results);
  if (!data.sensor_names.empty()) results.labels["data/sensor_names"] = data.sensor_names;
}

}  // namespace eigenbayes::detail

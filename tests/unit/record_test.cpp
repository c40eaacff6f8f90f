#include <map>
#include <numeric>

#include "closed_form.hpp"
#include "inference/conditional_method.hpp"
#include "inference/history_values.hpp"
#include "inference/long_record.hpp"
#include "inference/matern_process.hpp"
#include "inference/record_posterior.hpp"

namespace eigenbayes::detail {
namespace {

/// Steps of 1, or if `uneven` from 0.2 to 2.7 with a gap now and then.
Vector make_knots(int count, bool uneven) {
  Random random(count, Purpose::design);
  Vector knots(count);
  for (int n = 1; n < count; ++n) {
    const double step = n % 17 == 0 ? 12 : std::exp(1 - 2.6 * random.uniform());
    knots[n] = knots[n - 1] + (uneven ? step : 1);
  }
  return knots;
}

double bessel_correlation(double nu, double distance) {
  const double s = std::sqrt(2 * nu) * std::abs(distance);
  if (s == 0 || s > 500) return s == 0 ? 1 : 0;
  return std::pow(2, 1 - nu) / std::tgamma(nu) * std::pow(s, nu) * std::cyl_bessel_k(nu, s);
}

/// The error of the covariance between the knots from `first` on, over the variance.
double covariance_error(const Vector& knots, double nu, double length, int first) {
  const double sd = 3e4;
  const MaternProcess process(knots, nu, length, sd);
  const std::array picked{first, (first + process.size()) / 2, process.size() - 1};
  Matrix block(process.size(), picked.size());
  for (int j = 0; j < block.cols(); ++j) block(picked[j], j) = 1 / (sd * sd);
  process.apply_transposed(block, block);
  process.apply(block, block);
  Vector errors;
  for (int n = first; n < process.size(); ++n) {
    for (int j = 0; j < block.cols(); ++j)
      errors.push_back(block(n, j) -
                       bessel_correlation(nu, (knots[n] - knots[picked[j]]) / length));
  }
  return largest_difference(errors, Vector(errors.size()));
}

TEST(MaternProcess, HasTheCovarianceOfTheBesselFormula) {
  for (const double nu : {0.02, 0.3, 0.5, 0.51, 1.0, 1.49, 1.5, 2.5, 3.2, 10.5, 50.0}) {
    const double tolerance = nu - std::floor(nu) == 0.5 ? 1e-10 : 1e-3;
    for (const double length : {0.1, 1.0, 12.0, 1e3, 1e5}) {
      for (const bool uneven : {false, true}) {
        EXPECT_LT(covariance_error(make_knots(60, uneven), nu, length, 0), tolerance)
            << nu << " " << length << " " << uneven;
      }
    }
  }
}

TEST(MaternProcess, StaysStationaryOnceItsGainsRepeat) {
  Vector knots(20000);
  for (std::size_t n = 0; n < knots.size(); ++n) knots[n] = 0.1 * static_cast<double>(n);
  for (const double nu : {1.0, 2.5}) {
    EXPECT_TRUE(MaternProcess(knots, nu, 10, 1).repeats(19999)) << nu;
    EXPECT_LT(covariance_error(knots, nu, 10, 19500), nu == 1 ? 1e-3 : 1e-9) << nu;
  }
}

// The variance of the sum of exp(-n^2 / (2 width^2)) cos(w n) q(n) is the integral of the spectrum,
// aliases included, against two narrow Gaussians about w and -w.
TEST(MaternProcess, HasTheSpectrumUpToTheNyquistFrequency) {
  const int half = 400;
  const double width = 45;
  for (const auto& [nu, length] :
       {std::pair{0.2, 1e5}, {0.55, 30.0}, {1.0, 1e5}, {2.0, 1e4}, {2.5, 1e3}, {7.3, 8.0}}) {
    const double rate = std::sqrt(2 * nu) / length;
    const double level = std::tgamma(nu + 0.5) / std::tgamma(nu) / std::sqrt(pi) / rate;
    const auto aliased = [&, power = nu + 0.5](double w) {
      // The aliases beyond 50 are summed as an integral.
      double sum = std::pow(101 * pi / rate, 1 - 2 * power) * rate / (pi * (2 * power - 1));
      for (int k = -50; k <= 50; ++k)
        sum += std::pow(1 + std::pow((w + 2 * pi * k) / rate, 2), -power);
      return level * sum;
    };
    const MaternProcess process(make_knots(2 * half + 1, false), nu, length, 1);
    for (const double w : {0.3, 0.7, 1.5, 3.0}) {
      Vector wave(process.size());
      for (int n = -half; n <= half; ++n)
        wave[n + half] = std::exp(-0.5 * n * n / (width * width)) * std::cos(w * n);
      process.apply_transposed(as_column(wave), as_writable_column(wave));
      double expected = 0;
      for (int k = -10; k <= 10; ++k)
        expected += pi * width / 2 * std::exp(-0.25 * k * k) * aliased(w + k / (2 * width));
      EXPECT_NEAR(dot(wave, wave) / expected, 1, 0.01) << nu << " " << w;
    }
  }
}

TEST(MaternProcess, IsCausalAndHasItsTranspose) {
  for (const double nu : {0.3, 2.2}) {
    const MaternProcess process(make_knots(30, true), nu, 4, 2);
    Matrix lower(30, 30);
    Matrix upper(30, 30);
    process.apply(Matrix::identity(30), lower);
    process.apply_transposed(Matrix::identity(30), upper);
    EXPECT_LT(largest_difference(transposed(upper).values(), lower.values()), 1e-13);
    for (int n = 0; n < 30; ++n) {
      EXPECT_GT(lower(n, n), 0);
      for (int later = n + 1; later < 30; ++later) EXPECT_EQ(lower(n, later), 0);
    }
  }
}

TEST(MaternProcess, RefusesWhatIsNoProcess) {
  EXPECT_TRUE(is_refused([] { MaternProcess({0, 1, 1}, 1.5, 1, 1); }, {"ascend"}));
  EXPECT_TRUE(is_refused([] { MaternProcess({0, 1}, 51, 1, 1); }, {"nu = 51"}));
  EXPECT_TRUE(is_refused([] { MaternProcess({0, 1}, 1, 0, 1); }, {"length = 0"}));
}

struct Setting {
  const char* name = "";
  int knots = 80;
  bool uneven = false;
  Vector nus = {1.5};
  double length = 6;
  int lags = 20;  ///< of each history
  int sensors = 3;
  int every = 1;       ///< knots from one reading of a sensor to its next
  double missing = 0;  ///< the fraction of readings left out
  int gap = 0;         ///< knots without readings, from the middle on
  double sigma = 0.05;
  double tau = 0;
  int statics = 0;
  bool direct = false;
  bool steady = false;    ///< whether the lags begin in balance with their histories
  double slowest = 0.01;  ///< the first rate; 0 for an insulated body
};

/// A slab's cosine modes, with the rates spread further so that they span many decades. The
/// readings are shuffled, and z has unused coordinates between its ranges.
struct Example {
  explicit Example(const Setting& setting);

  RecordModel model;
  Matrix statics;
};

std::function<bool(int, LagStep&)> exact_steps(const Vector& knots, const Vector& rates) {
  return [knots, rates](int n, LagStep& step) {
    const double h = knots[n + 1] - knots[n];
    if (n > 0 && h == knots[n] - knots[n - 1]) return false;
    for (std::size_t i = 0; i < rates.size(); ++i) {
      const double x = rates[i] * h;
      const double mean = x == 0 ? 1 : -std::expm1(-x) / x;
      step.decay[i] = std::exp(-x);
      step.after[i] = h * (x == 0 ? 0.5 : (1 - mean) / x);
      step.before[i] = h * mean - step.after[i];
    }
    return true;
  };
}

Example::Example(const Setting& setting) {
  Random random(setting.knots, Purpose::test_field);
  const Vector knots = make_knots(setting.knots, setting.uneven);
  const int histories = static_cast<int>(setting.nus.size());
  for (int h = 0; h < histories; ++h) {
    model.histories.push_back(
        {std::make_shared<MaternProcess>(knots, setting.nus[h], setting.length, 1 + h),
         (histories - 1 - h) * (setting.knots + 1)});
  }
  model.first_static = histories * (setting.knots + 1);
  model.dimension = model.first_static + setting.statics + 2;

  Vector rates;
  model.weights = Matrix(setting.sensors, setting.lags * histories);
  for (int i = 0; i < model.weights.cols(); ++i) {
    const int mode = i / histories;
    model.driven_by.push_back(i % histories);
    rates.push_back(setting.slowest + 0.04 * mode * mode * std::exp(0.01 * mode * mode));
    for (int s = 0; s < setting.sensors; ++s) {
      const double depth = (s + 0.4) / setting.sensors;
      model.weights(s, i) = (mode == 0 ? 0.1 : 0.2) * std::cos(pi * mode * (depth + i % histories));
    }
  }
  model.step = exact_steps(knots, rates);
  for (const double rate : setting.steady ? rates : Vector()) model.initial.push_back(1 / rate);
  if (setting.direct) {
    model.direct = random_matrix(setting.sensors, histories, 1);
    model.scale = random_matrix(setting.knots, histories, 2);
  }

  model.correlation_time = setting.tau;
  for (int n = 0; n < setting.knots; n += setting.every) {
    if (n >= setting.knots / 2 && n < setting.knots / 2 + setting.gap) continue;
    for (int s = 0; s < setting.sensors; ++s) {
      const double spread = setting.uneven ? 1 + random.uniform() : 1 + 0.1 * s;
      if (random.uniform() < setting.missing) continue;
      model.readings.push_back({n, s, setting.sensors - 1 - s, setting.sigma * spread});
    }
  }
  std::ranges::shuffle(model.readings, random);

  // The sensors' offsets, and then the modes of an initial state.
  statics = Matrix(static_cast<int>(model.readings.size()), setting.statics);
  for (int row = 0; row < statics.rows(); ++row) {
    const auto [knot, form, sensor, sigma] = model.readings[row];
    for (int j = 0; j < setting.statics; ++j) {
      const int i = j - setting.sensors;
      statics(row, j) = i < 0 ? (j == sensor ? 0.5 : 0)
                              : 5 * model.weights(form, i) * std::exp(-rates[i] * knots[knot]);
    }
  }
  model.statics = statics;
}

using Long = long double;
using LongRows = std::vector<std::vector<Long>>;

/// The histories' values as functions of z, a row for each knot and history.
Matrix history_rows(const RecordModel& model) {
  const int knots = static_cast<int>(model.knots().size());
  const int histories = static_cast<int>(model.histories.size());
  Matrix rows(knots * histories, model.dimension);
  for (int h = 0; h < histories; ++h) {
    const View part{&rows(h, model.histories[h].first), knots, knots, histories * rows.cols()};
    model.histories[h].process->apply(Matrix::identity(knots), part);
  }
  return rows;
}

/// The readings as functions of z, straight from the model's definition.
LongRows reading_rows(const RecordModel& model) {
  const Matrix values = history_rows(model);
  const int histories = static_cast<int>(model.histories.size());
  const int lags = model.weights.cols();
  LongRows rows(model.readings.size(), std::vector<Long>(model.dimension));
  LongRows states(lags, std::vector<Long>(model.dimension));
  LagStep step{Vector(lags), Vector(lags), Vector(lags)};
  for (int n = 0; n < std::ssize(model.knots()); ++n) {
    if (n > 0) model.step(n - 1, step);
    for (int i = 0; i < std::ssize(model.initial) && n == 0; ++i) {
      for (int j = 0; j < model.dimension; ++j)
        states[i][j] = Long{model.initial[i]} * values(model.driven_by[i], j);
    }
    for (int i = 0; i < lags && n > 0; ++i) {
      const int at = n * histories + model.driven_by[i];
      for (int j = 0; j < model.dimension; ++j) {
        states[i][j] = step.decay[i] * states[i][j] + Long{step.after[i]} * values(at, j) +
                       Long{step.before[i]} * values(at - histories, j);
      }
    }
    for (int row = 0; row < std::ssize(rows); ++row) {
      if (model.readings[row].knot != n) continue;
      const int form = model.readings[row].form;
      for (int j = 0; j < model.dimension; ++j) {
        for (int i = 0; i < lags; ++i) rows[row][j] += model.weights(form, i) * states[i][j];
        for (int h = 0; h < model.direct.cols(); ++h)
          rows[row][j] += model.direct(form, h) * model.scale(n, h) * values(n * histories + h, j);
      }
      for (int j = 0; j < model.statics.cols; ++j)
        rows[row][model.first_static + j] = model.statics(row, j);
    }
  }
  return rows;
}

/// Simulated data and their posterior, by dense algebra in long double: a Cholesky factor of each
/// sensor's noise, and Givens rotations for the least squares.
class DensePosterior {
 public:
  explicit DensePosterior(const RecordModel& model) : size_(model.dimension) {
    LongRows rows = reading_rows(model);
    Random random(7, Purpose::noise);
    Vector truth(size_);
    random.fill_normal(truth);
    upper_.assign(size_, std::vector<Long>(size_ + 1));
    for (int j = 0; j < size_; ++j) upper_[j][j] = 1;

    data.resize(rows.size());
    LongRows lower(rows.size());
    Vector normals(rows.size());
    random.fill_normal(normals);
    std::map<int, std::vector<int>> groups;  // of readings with correlated noise
    for (int row = 0; row < std::ssize(rows); ++row) {
      const RecordModel::Reading& reading = model.readings[row];
      std::vector<int>& group = groups[model.correlation_time > 0 ? reading.sensor : row];
      group.push_back(row);
      Long value = std::inner_product(truth.begin(), truth.end(), rows[row].begin(), Long{0});
      for (const int other : group) {
        const RecordModel::Reading& earlier = model.readings[other];
        const Long lag = std::abs(model.knots()[reading.knot] - model.knots()[earlier.knot]);
        Long entry = Long{reading.sigma} * earlier.sigma;
        if (other != row) entry *= std::exp(-lag / model.correlation_time);
        entry -=
            std::inner_product(lower[row].begin(), lower[row].end(), lower[other].begin(), 0.L);
        lower[row].push_back(other == row ? std::sqrt(entry) : entry / lower[other].back());
        value += lower[row].back() * normals[other];
      }
      data[row] = static_cast<double>(value);
      rows[row].push_back(data[row]);
      for (int j = 0; j <= size_; ++j) {
        for (std::size_t k = 0; k + 1 < group.size(); ++k)
          rows[row][j] -= lower[row][k] * rows[group[k]][j];
        rows[row][j] /= lower[row].back();
      }
      log_evidence -= std::log(lower[row].back() * std::sqrt(2 * std::numbers::pi_v<Long>));
      add_row(rows[row]);
    }
    for (int j = 0; j < size_; ++j) log_evidence -= std::log(upper_[j][j]);
    log_evidence -= chi_squared / 2;
  }

  /// R (z - weight mean), where R'R is the posterior precision.
  Vector whiten(const Vector& z, double weight) const {
    Vector result;
    for (const std::vector<Long>& row : upper_) {
      result.push_back(static_cast<double>(
          std::inner_product(z.begin(), z.end(), row.begin(), -weight * row.back())));
    }
    return result;
  }

  /// The largest relative error of the variances of these rows.
  double variance_error(ConstView rows, std::span<const double> variances) const {
    Vector ratios;
    for (int r = 0; r < rows.rows; ++r) {
      std::vector<Long> left(rows.row(r).begin(), rows.row(r).end());
      Long sum = 0;
      for (int i = 0; i < size_; ++i) {
        const Long entry = left[i] / upper_[i][i];
        for (int j = i + 1; j < size_; ++j) left[j] -= entry * upper_[i][j];
        sum += entry * entry;
      }
      ratios.push_back(static_cast<double>(variances[r] / sum));
    }
    return largest_difference(ratios, Vector(variances.size(), 1.0));
  }

  Vector data;
  Long log_evidence = 0;
  Long chi_squared = 0;

 private:
  void add_row(std::vector<Long> row) {
    for (int i = 0; i < size_; ++i) {
      if (row[i] == 0) continue;
      const Long length = std::hypot(upper_[i][i], row[i]);
      const Long cosine = upper_[i][i] / length;
      const Long sine = row[i] / length;
      for (int j = i; j <= size_; ++j) {
        const Long above = upper_[i][j];
        upper_[i][j] = cosine * above + sine * row[j];
        row[j] = cosine * row[j] - sine * above;
      }
    }
    chi_squared += row.back() * row.back();
  }

  int size_;
  LongRows upper_;  ///< R, and the rotated data in a last column
};

/// Random functions of z, and some readings, which the data pin down far below their prior sd.
Matrix test_functions(const RecordModel& model) {
  Matrix rows = random_matrix(40, model.dimension, 3);
  const LongRows readings = reading_rows(model);
  for (int i = 0; i < 20 && i < std::ssize(readings); ++i)
    std::copy(readings[i].begin(), readings[i].end(), rows.row(i).begin());
  for (int i = 0; i < 20; ++i) rows(i, model.dimension - 1) += 1e-9;  // so that none is zero
  return rows;
}

void expect_dense_posterior(const RecordModel& model, double tolerance) {
  const DensePosterior dense(model);
  const LongRecord record(model, dense.data);
  EXPECT_NEAR(log_evidence(model, dense.data), dense.log_evidence, tolerance);
  EXPECT_NEAR(record.log_evidence(), dense.log_evidence, tolerance);
  // This length bounds the error of every linear function's mean, in its posterior sd.
  const Vector error = dense.whiten(record.mean(), 1);
  EXPECT_LT(std::sqrt(dot(error, error)), tolerance);
  EXPECT_LT(dense.variance_error(history_rows(model), record.history_variances().values()),
            tolerance);
  const Matrix functions = test_functions(model);
  EXPECT_LT(dense.variance_error(functions, record.variances(transposed(functions))), tolerance);
}

LongRecord without_data(const RecordModel& model) { return {model, Vector(model.readings.size())}; }

void PrintTo(const Setting& setting, std::ostream* out) { *out << setting.name; }

class Record : public testing::TestWithParam<Setting> {};

// Rounding errors grow with the signal over the noise.
TEST_P(Record, MatchesTheDensePosterior) {
  const Example example(GetParam());
  expect_dense_posterior(example.model, 1e-9 / GetParam().sigma);
}

INSTANTIATE_TEST_SUITE_P(
    Models, Record,
    testing::ValuesIn(std::vector<Setting>{
        {.name = "Plain"},
        {.name = "OneKnot", .knots = 1, .statics = 2, .direct = true},
        {.name = "NoReadings", .missing = 1, .tau = 2, .statics = 2},
        {.name = "NoLags", .lags = 0, .direct = true},
        {.name = "Rough", .uneven = true, .nus = {0.2}, .missing = 0.3, .direct = true},
        {.name = "SteadyStart", .nus = {1.5, 0.5}, .lags = 8, .steady = true},
        {.name = "Short", .length = 0.1, .tau = 0.01},
        {.name = "VerySmooth", .nus = {30.0}, .length = 20, .sigma = 1e-4},
        {.name = "Gap", .knots = 130, .uneven = true, .gap = 55, .tau = 30, .statics = 3},
        {.name = "ScatteredReadings", .sensors = 20, .missing = 0.85, .tau = 3, .statics = 25},
        {.name = "Everything",
         .uneven = true,
         .nus = {2.5, 0.8},
         .missing = 0.2,
         .tau = 2.5,
         .statics = 14,
         .direct = true},
        {.name = "SharpInsulated",
         .knots = 150,
         .nus = {2.5},
         .lags = 45,
         .sigma = 1e-6,
         .tau = 2,
         .statics = 8,
         .slowest = 0},
        {.name = "SharpSlow",
         .uneven = true,
         .nus = {2.0, 0.5},
         .length = 1e4,
         .sigma = 1e-6,
         .statics = 3,
         .direct = true,
         .slowest = 0}}),
    by_name);

TEST(LongRecord, RepeatsSettledBlocksOnBothSidesOfAGap) {
  const Example example({.knots = 300,
                         .length = 3,
                         .lags = 3,
                         .sensors = 2,
                         .every = 5,
                         .gap = 7,
                         .tau = 2,
                         .statics = 2,
                         .slowest = 0.6});
  EXPECT_GT(without_data(example.model).repeated_fraction(), 0.2);
  expect_dense_posterior(example.model, 1e-8);
}

TEST(LongRecord, NoticesEachKindOfChangeInASettledStretch) {
  const int knots = 1000;
  const int at = 700;
  const auto at_knot = [](RecordModel& model) -> RecordModel::Reading& {
    return *std::ranges::find(model.readings, int{at}, &RecordModel::Reading::knot);
  };
  const std::vector<std::function<void(RecordModel&)>> changes{
      [&](RecordModel& model) { at_knot(model).sigma *= 2; },
      [&](RecordModel& model) { at_knot(model).form ^= 1; },
      [](RecordModel& model) { model.scale(at, 0) = 3; },
      [](RecordModel& model) {
        model.step = [step = model.step](int n, LagStep& arrays) {
          if (n == at) arrays.after[0] *= 2;
          return step(n, arrays) || n == at;
        };
      },
      [](RecordModel& model) {
        Vector times = model.knots();
        times[at] += 0.5;
        model.histories[0].process = std::make_shared<MaternProcess>(times, 1.5, 6, 1);
      }};
  for (const auto& change : changes) {
    Example example({.knots = knots, .lags = 6, .sensors = 2, .direct = true, .slowest = 0.2});
    RecordModel& model = example.model;
    std::ranges::fill(model.scale.values(), 1.0);
    change(model);
    EXPECT_GT(without_data(model).repeated_fraction(), 0.3);
    const Vector data = random_matrix(2 * knots, 1, 4).column(0);
    const double repeating = log_evidence(model, data);
    model.step = [step = model.step](int n, LagStep& arrays) { return step(n, arrays) || n >= 0; };
    EXPECT_EQ(without_data(model).repeated_fraction(), 0);
    EXPECT_NEAR(log_evidence(model, data) / repeating, 1, 1e-10);
  }
}

const Setting small{.knots = 50,
                    .uneven = true,
                    .nus = {1.5, 0.7},
                    .lags = 8,
                    .missing = 0.2,
                    .tau = 2,
                    .statics = 5};

// Ranks divide the model's solves differently, so their records differ by rounding.
TEST(LongRecord, DrawsHardlyChangeWithTheModelsRounding) {
  Example example({.knots = 1000, .uneven = true, .nus = {1.5, 0.7}, .statics = 5});
  const Matrix before = without_data(example.model).deviations(1, 0, 1);
  Random random(1, Purpose::test_field);
  for (double& weight : example.model.weights.values()) weight *= 1 + 1e-12 * random.normal();
  const Matrix after = without_data(example.model).deviations(1, 0, 1);
  EXPECT_LT(largest_difference(before.values(), after.values()), 1e-4);
}

TEST(LongRecord, DrawsHaveThePosteriorCovariance) {
  const Example example(small);
  const LongRecord record = without_data(example.model);
  const DensePosterior dense(example.model);
  const int count = 2000;
  const int size = record.dimension();
  const Matrix draws = record.deviations(11, 0, count);
  Matrix white(count, size);
  for (int j = 0; j < count; ++j) std::ranges::copy(dense.whiten(draws.column(j), 0), &white(j, 0));

  // Each of these 6,000 moments has a standard normal error once it is scaled.
  const Matrix moments = gram(white);
  double squares = 0;
  for (int i = 0; i < size; ++i) {
    for (int j = 0; j <= i; ++j) {
      const double error = i == j ? (moments(i, i) - count) / std::sqrt(2 * count)
                                  : moments(i, j) / std::sqrt(count);
      EXPECT_LT(std::abs(error), 5.5) << i << " " << j;
      squares += error * error;
    }
  }
  const double entries = size * (size + 1) / 2.0;
  EXPECT_NEAR(squares / entries, 1, 5 * std::sqrt(2 / entries));

  EXPECT_LT(largest_difference(record.deviations(11, 17, 1).values(), draws.column(17)), 1e-11);
  EXPECT_GT(largest_difference(record.deviations(12, 17, 1).values(), draws.column(17)), 1);
}

TEST(LongRecord, RefusesAModelThatDoesNotFitTogether) {
  const auto refused = [](const std::function<void(RecordModel&)>& change, const char* part) {
    Example example(small);
    change(example.model);
    return is_refused([&] { without_data(example.model); }, {part});
  };
  EXPECT_TRUE(refused([](RecordModel& m) { m.readings[0].knot = 50; }, "a knot"));
  EXPECT_TRUE(refused([](RecordModel& m) { m.readings[0].sigma = 0; }, "sigma"));
  EXPECT_TRUE(refused([](RecordModel& m) { m.first_static = 3; }, "overlap"));
  EXPECT_TRUE(refused([](RecordModel& m) { m.readings.pop_back(); }, "static responses"));

  Example example(small);
  EXPECT_TRUE(is_refused([&] { log_evidence(example.model, Vector(3)); }, {"3 values"}));
  example.model.weights(0, 0) = NAN;
  EXPECT_THROW(without_data(example.model), ComputeError);
}

/// This rank's readings of a record, from their rows, about a known level.
class DenseReadings final : public NumberedMap {
 public:
  explicit DenseReadings(const Matrix& rows) : map_(rows, Vector(rows.rows(), level)) {}

  bool set_numbers(std::span<const double> /*values*/) override { return true; }
  int inputs() const override { return map_.dimension(); }
  int outputs() const override { return map_.size(); }
  void evaluate(ConstView z, View values) override { map_.evaluate(z, values); }
  void apply(ConstView z, View values) override { map_.apply(z, values); }
  void apply_transposed(ConstView weights, View z) override { map_.apply_transposed(weights, z); }
  double cost() const override { return map_.cost(); }

  static constexpr double level = 20;

 private:
  DenseMap map_;
};

/// A record spread over the ranks, with offsets, an unknown sigma and correlation time, and one
/// reading that is repeated. Its closed form has the whitened readings of Noise.
class RecordProblem : public testing::Test {
 protected:
  static constexpr double level = 0.9;

  RecordProblem() {
    RecordModel& model = example.model;
    model.readings[0] = model.readings[1];
    const LongRows rows = reading_rows(model);
    const int size = static_cast<int>(rows.size());
    NoiseModel whole{.offset = 0.3, .correlation_time = values[1]};
    problem.sensors = {world(), {}, size};
    problem.noise.offset = whole.offset;
    for (int row = 0; row < size; ++row) {
      RecordModel::Reading& reading = model.readings[row];
      reading.sensor *= 5;
      whole.sigma.push_back(reading.sigma * values[0] / problem.sigma_unit);
      whole.sensor.push_back(reading.sensor);
      whole.times.push_back(model.knots()[reading.knot]);
      if (reading.sensor % world().size() != world().rank()) continue;
      problem.sensors.positions.push_back(row);
      problem.noise.sigma.push_back(reading.sigma);
      problem.noise.sensor.push_back(reading.sensor);
      problem.noise.times.push_back(whole.times.back());
    }
    problem.map = std::make_shared<DenseReadings>(tabulated(
        problem.sensors.size(), model.dimension,
        [&](int i, int j) { return static_cast<double>(rows[problem.sensors.positions[i]][j]); }));
    problem.record = [&model] { return std::make_shared<RecordModel>(model); };

    Matrix forward = tabulated(size, problem.dimension(), [&](int i, int j) {
      return j < model.dimension ? static_cast<double>(rows[i][j]) : 0;
    });
    const Noise noise(whole);
    Vector signal = random_matrix(size, 1, 1).column(0);
    noise.colour(as_writable_column(signal));
    add_scaled(1, product(forward, random_matrix(forward.cols(), 1, 2).values()), signal);
    data = combine(signal, 1, Vector(size, DenseReadings::level));
    noise.whiten(forward);
    noise.whiten(as_writable_column(signal));
    exact = std::make_unique<ClosedForm>(forward, Matrix::identity(forward.cols()),
                                         Vector(size, 1.0), signal);
    exact_log_evidence = exact->log_evidence() - noise.log_determinant() / 2;
    posterior = record_posterior(problem, values, data, 5);
  }

  /// Random functions of z, dealt out to the ranks, which repeat after `distinct`.
  Quantity spread(int count, int distinct) const {
    const Matrix rows = random_matrix(distinct, problem.dimension(), 3);
    Partition entries{world(), {}, count};
    for (int k = world().rank(); k < count; k += world().size()) entries.positions.push_back(k);
    Matrix mine = tabulated(entries.size(), rows.cols(), [&](int i, int j) {
      return rows(entries.positions[i] % distinct, j) / 10;
    });
    return {entries, std::make_shared<DenseMap>(std::move(mine), Vector(entries.size(), 0.5))};
  }

  Moments exact_entry(const AffineMap& map, int entry) const {
    Vector unit(map.size());
    Vector row(map.dimension());
    unit[entry] = 1;
    map.apply_transposed(as_column(unit), as_writable_column(row));
    return exact->of(row, map.offset()[entry]);
  }

  void expect_exact(const Quantity& quantity) const {
    const Marginals found = posterior->marginals(quantity, level);
    EXPECT_EQ(posterior->mean(quantity), found.mean);
    for (int k = 0; k < quantity.entries.size(); ++k)
      expect_normal(found.estimate(k, "entry"), exact_entry(*quantity.affine, k), level, 1e-7);
  }

  Example example{
      {.knots = 40, .uneven = true, .nus = {1.5, 0.7}, .lags = 8, .missing = 0.2, .statics = 5}};
  Vector values{0.3, 1.5};
  NumberedProblem problem{.sensors = {world()},
                          .numbers = {{"sigma", NumberPrior::log_normal(1, 2)},
                                      {"correlation_time", NumberPrior::log_normal(1, 2)}},
                          .sigma = 0,
                          .sigma_unit = 0.2,
                          .correlation_time = 1};
  Vector data;
  std::unique_ptr<ClosedForm> exact;
  double exact_log_evidence = 0;
  std::unique_ptr<Posterior> posterior;
};

TEST_F(RecordProblem, HasTheEvidenceOfTheClosedForm) {
  EXPECT_NEAR(record_log_evidence(problem, values, data), exact_log_evidence, 1e-7);
  EXPECT_NEAR(posterior->report().log_evidence.value_or(0), exact_log_evidence, 1e-7);
  data[3] = NAN;
  EXPECT_EQ(record_log_evidence(problem, values, data), -INFINITY);
}

TEST_F(RecordProblem, GivesTheConditionalMethodWhatDenseAlgebraDoes) {
  const ProcessGrid grid(world(), world().size());
  Log log;
  NumberedProblem dense = problem;
  dense.record = nullptr;
  const auto filtered = ConditionalMethod({}, problem).infer(data, {grid, log});
  const auto expected = ConditionalMethod({}, dense).infer(data, {grid, log});
  EXPECT_NEAR(filtered->report().log_evidence.value(), expected->report().log_evidence.value(),
              1e-6);
  const Quantity few =
      Quantity::whole(std::make_shared<LeadingCoordinates>(problem.dimension(), Vector(3, 1)));
  EXPECT_LT(largest_difference(filtered->marginals(few, level).upper,
                               expected->marginals(few, level).upper),
            1e-6);
}

TEST_F(RecordProblem, IsExactForAFewEntries) { expect_exact(spread(21, 21)); }

TEST_F(RecordProblem, IsExactForAHistoryAtAnyNumberOfKnots) {
  for (const auto& [process, first] : example.model.histories) {
    std::vector<int> knots(1100);
    for (int k = 0; k < std::ssize(knots); ++k) knots[k] = 7 * k % process->size();
    const Quantity history = Quantity::whole(std::make_shared<HistoryValues>(
        process, first, problem.dimension(), knots, Vector(knots.size(), 3.0)));
    const Marginals found = posterior->marginals(history, level);
    for (int k = 0; k < process->size(); ++k)
      expect_normal(found.estimate(k, "knot"), exact_entry(*history.affine, k), level, 1e-7);
  }
}

TEST_F(RecordProblem, DrawsTheVariancesOfManyEntries) {
  const Quantity many = spread(1100, 20);
  const Marginals found = posterior->marginals(many, std::nullopt);
  EXPECT_TRUE(found.lower.empty());
  for (int k = 0; k < 20; ++k) {
    const Moments expected = exact_entry(*many.affine, k);
    EXPECT_NEAR(found.mean[k], expected.mean, 1e-7);
    EXPECT_NEAR(found.sd[k] / expected.sd, 1, standard_errors / std::sqrt(2 * 1000));
  }
}

TEST_F(RecordProblem, DrawsForAQuantityThatIsNotAffine) {
  const auto& [process, first] = example.model.histories[0];
  const HistoryValues history(process, first, problem.dimension(), {5, 20, 35}, Vector(3));
  const Marginals found = posterior->marginals(
      Quantity::whole(3, [&](auto z, auto out) { std::ranges::copy(history(z), out.begin()); }),
      level);
  for (int k = 0; k < 3; ++k) {
    expect_moments(found.estimate(k, "knot"), exact_entry(history, k),
                   standard_errors / std::sqrt(2000));
  }
}

TEST_F(RecordProblem, AddsTheRemainderBeforeTheLink) {
  Quantity field = spread(6, 6);
  field.link = Link::exp;
  field.remainder = std::make_shared<Remainder>(Remainder{Vector(field.entries.size(), 0.4)});
  const Marginals found = posterior->marginals(field, level);
  const Matrix draws = posterior->draws(field, 500);
  for (int k = 0; k < field.entries.size(); ++k) {
    const Moments latent = exact_entry(*field.affine, k);
    const double variance = latent.sd * latent.sd + 0.4;
    EXPECT_NEAR(std::log(found.mean[k]), latent.mean + variance / 2, 1e-7);
    double squares = 0;
    for (const double value : draws.column(k))
      squares += std::pow(std::log(value) - latent.mean, 2);
    EXPECT_NEAR(squares / draws.rows() / variance, 1,
                standard_errors * std::sqrt(2.0 / draws.rows()));
  }
}

}  // namespace
}  // namespace eigenbayes::detail

#include "inference/conditional_method.hpp"

#include <cmath>

#include "core/statistics.hpp"
#include "support.hpp"

namespace eigenbayes::detail {
namespace {

constexpr int sensors = 4;
constexpr int times = 5;
constexpr int readings = sensors * times;

double time_of(int reading) { return 0.1 * (1 + reading % times); }
double place_of(int reading) { return 0.3 + 0.7 * std::floor(1.0 * reading / times); }

/// A cooling rod: a known part of the temperature, and then what each cosine adds.
Vector rod_row(double k, double x, double t, int modes) {
  Vector row{3 * std::exp(-k * t)};
  for (int j = 1; j <= modes; ++j)
    row.push_back(std::cos(j * x) * std::exp(-0.02 * k * j * j * t) / (j * j));
  return row;
}

class RodMap final : public NumberedMap {
 public:
  RodMap(std::vector<int> rows, int modes)
      : rows_(std::move(rows)), matrix_(outputs(), modes + 1) {}

  int inputs() const override { return matrix_.cols() - 1; }
  int outputs() const override { return static_cast<int>(rows_.size()); }
  double cost() const override { return 1e10; }
  bool set_numbers(std::span<const double> values) override {
    ++solves;
    for (int i = 0; i < outputs(); ++i) {
      const double k = values.empty() ? 1.3 : values[0];
      std::ranges::copy(rod_row(k, place_of(rows_[i]), time_of(rows_[i]), inputs()),
                        matrix_.row(i).begin());
    }
    return true;
  }
  void evaluate(ConstView unknowns, View values) override {
    apply(unknowns, values);
    add_to_columns(matrix_.column(0), values);
  }
  void apply(ConstView changes, View values) override {
    set_zero(values);
    multiply(linear(), Op::plain, changes, Op::plain, values);
  }
  void apply_transposed(ConstView weights, View gradients) override {
    multiply(linear(), Op::transposed, weights, Op::plain, gradients);
  }

  int solves = 0;

 private:
  ConstView linear() const { return matrix_.view().col_range(1, inputs()); }

  std::vector<int> rows_;
  Matrix matrix_;
};

struct Rod {
  int modes = 6;
  bool infers_k = true;
  bool infers_sigma = true;
  double sigma = 0.02;
  double offset = 0;
  double correlation_time = 0;

  static NumberPrior k_prior() { return NumberPrior::log_normal(1, 2); }
  NumberPrior sigma_prior() const { return NumberPrior::log_normal(2 * sigma, 3); }

  NumberedProblem problem(const Comm& space) const {
    NumberedProblem result{.sensors = {space, {}, readings},
                           .noise = {.offset = offset, .correlation_time = correlation_time}};
    for (int i = 0; i < readings; ++i) {
      // A third rank has no sensor.
      if (i / times % std::min(space.size(), 2) != space.rank()) continue;
      result.sensors.positions.push_back(i);
      result.noise.sigma.push_back(sigma);
      result.noise.sensor.push_back(i / times);
      result.noise.times.push_back(time_of(i));
    }
    result.map = std::make_shared<RodMap>(result.sensors.positions, modes);
    if (infers_k) result.numbers.push_back({"k", k_prior()});
    result.model_numbers = infers_k ? 1 : 0;
    if (infers_sigma) {
      result.numbers.push_back({"sigma", sigma_prior()});
      result.sigma = result.model_numbers;
      result.sigma_unit = sigma;
    }
    return result;
  }

  Vector data() const {
    Vector z = random_matrix(modes + 1, 1, 1).column(0);
    z[0] = 1;
    Vector all = random_matrix(readings, 1, 2).column(0);
    for (int i = 0; i < readings; ++i)
      all[i] = sigma * all[i] + dot(rod_row(1.3, place_of(i), time_of(i), modes), z);
    return all;
  }

  /// The temperature between the sensors at the start, and much later.
  Matrix targets(double k) const {
    Matrix rows(2, modes + 1);
    std::ranges::copy(rod_row(k, 1.4, 0, modes), rows.row(0).begin());
    std::ranges::copy(rod_row(k, 1.4, 3, modes), rows.row(1).begin());
    return rows;
  }
  Quantity temperatures(int dimension) const {
    return {.entries = Partition::whole(2),
            .given = [this, dimension](std::span<const double> values) {
              const Matrix rows = targets(infers_k ? values[0] : 1.3);
              Matrix padded(2, dimension);
              copy(rows.view().col_range(1, modes), padded);
              return Quantity::whole(std::make_shared<DenseMap>(std::move(padded), rows.column(0)));
            }};
  }
};

/// The posterior on a grid of the numbers, from the readings' covariance matrix.
class BruteForce {
 public:
  /// The grid spans six of `found`'s sds on each side, in the logarithms.
  BruteForce(const Rod& rod, const std::vector<Estimate>& found, int points) {
    const auto axis = [&](bool is_inferred, double known, const NumberPrior& prior, int number) {
      std::vector<std::pair<double, double>> nodes;
      if (!is_inferred) return std::vector{std::pair(known, 1.0)};
      const double centre = prior.coordinate(found[number].mean);
      const double step = 12 * found[number].sd / prior.slope(centre) / points;
      for (int i = 0; i < points; ++i) {
        const double z = centre + step * (i - points / 2.0);
        nodes.emplace_back(prior.value(z), step * std::exp(-z * z / 2) / std::sqrt(2 * pi));
      }
      return nodes;
    };
    for (const auto& [k, first] : axis(rod.infers_k, 1.3, Rod::k_prior(), 0)) {
      for (const auto& [sigma, second] :
           axis(rod.infers_sigma, rod.sigma, rod.sigma_prior(), rod.infers_k ? 1 : 0))
        add(rod, k, sigma, first * second);
    }
    for (Node& node : nodes_) node.weight /= evidence;
  }

  enum Entry { start, later, conductivity, noise };
  std::pair<double, double> moments(int entry) const {
    double mean = 0;
    double variance = 0;
    for (const Node& node : nodes_) mean += node.weight * node.means[entry];
    for (const Node& node : nodes_)
      variance += node.weight * (std::pow(node.means[entry] - mean, 2) + node.variances[entry]);
    return {mean, std::sqrt(variance)};
  }
  double quantile(int entry, double probability) const {
    auto [x, step] = moments(entry);
    for (step *= 4; step > 1e-15; step /= 2) {
      double below = 0;
      for (const Node& node : nodes_) {
        below += node.weight *
                 normal_cdf((x - node.means[entry]) / std::sqrt(node.variances[entry] + 1e-30));
      }
      x += below < probability ? step : -step;
    }
    return x;
  }

  double evidence = 0;

 private:
  void add(const Rod& rod, double k, double sigma, double weight) {
    Matrix all(readings, rod.modes + 1);
    for (int i = 0; i < readings; ++i)
      std::ranges::copy(rod_row(k, place_of(i), time_of(i), rod.modes), all.row(i).begin());
    if (data_.empty()) data_ = rod.data();
    const ConstView g = all.view().col_range(1, rod.modes);
    Matrix root = product(g, g, Op::plain, Op::transposed);
    for (int i = 0; i < readings; ++i) {
      for (int j = i / times * times; j < (i / times + 1) * times; ++j) {
        const double lag = std::abs(time_of(i) - time_of(j));
        root(i, j) += rod.offset * rod.offset +
                      sigma * sigma * (i == j ? 1 : std::exp(-lag / rod.correlation_time));
      }
    }
    EXPECT_TRUE(cholesky(root));
    invert_lower(root);
    const Vector white = product(root, combine(data_, -1, all.column(0)));
    weight *= std::exp(-dot(white, white) / 2);
    for (int i = 0; i < readings; ++i) weight *= root(i, i) / std::sqrt(2 * pi);
    Node node{weight, {0, 0, k, sigma}, Vector(4)};
    const Matrix targets = rod.targets(k);
    for (const int entry : {start, later}) {
      const auto row = targets.row(entry).subspan(1);
      const Vector seen = product(root, product(g, row));
      node.means[entry] = targets(entry, 0) + dot(seen, white);
      node.variances[entry] = dot(row, row) - dot(seen, seen);
    }
    evidence += weight;
    nodes_.push_back(std::move(node));
  }

  struct Node {
    double weight;
    Vector means, variances;
  };
  Vector data_;
  std::vector<Node> nodes_;
};

struct Inference {
  Inference(const Rod& rod, const Comm& comm, int ranks_per_solve)
      : grid(comm, ranks_per_solve), likelihood{.conditional = rod.problem(grid.space)} {
    posterior = make_method({}, likelihood, {})->infer(rod.data(), {grid, log});
  }
  const NumberedProblem& problem() const { return *likelihood.conditional; }

  ProcessGrid grid;
  Log log;
  Likelihood likelihood;
  std::unique_ptr<Posterior> posterior;
};

/// On one group of all the ranks. Returns the run, for further checks.
std::unique_ptr<Inference> expect_as_brute_force(const Rod& rod, int points, double sds = 0.02) {
  auto run = std::make_unique<Inference>(rod, world(), world().size());
  const PosteriorReport& report = run->posterior->report();
  const BruteForce exact(rod, report.numbers, points);
  EXPECT_EQ(report.method, "conjugate");
  EXPECT_TRUE(run->log.warnings().empty());
  const double of_evidence = std::abs(report.log_evidence.value() - std::log(exact.evidence));
  EXPECT_LE(of_evidence, sds);

  double of_means = 0;
  double of_sds = 0;
  double of_ends = 0;
  const auto compare = [&](int entry, const Estimate& found) {
    const auto [mean, sd] = exact.moments(entry);
    if (sd < 1e-12) return;
    of_means = std::max(of_means, std::abs(found.mean - mean) / sd);
    of_sds = std::max(of_sds, std::abs(found.sd / sd - 1));
    if (entry > BruteForce::later) return;
    of_ends = std::max({of_ends, std::abs(found.lower - exact.quantile(entry, 0.025)) / sd,
                        std::abs(found.upper - exact.quantile(entry, 0.975)) / sd});
  };
  const Marginals found =
      run->posterior->marginals(rod.temperatures(run->problem().dimension()), 0.95);
  for (const int entry : {BruteForce::start, BruteForce::later})
    compare(entry, found.estimate(entry, ""));
  if (rod.infers_k) compare(BruteForce::conductivity, report.numbers.front());
  if (rod.infers_sigma) compare(BruteForce::noise, report.numbers.back());
  EXPECT_LE(of_means, sds);
  EXPECT_LE(of_sds, sds);
  EXPECT_LE(of_ends, 4 * sds);
  testing::Test::RecordProperty(
      "figures",
      fmt::format(
          "{} evaluations, {} nodes, means {:.3f}, sds {:.3f}, evidence {:.3f}, ends {:.3f}",
          report.evaluations, report.nodes, of_means, of_sds, of_evidence, of_ends));
  return run;
}

TEST(ConditionalMethod, IsExactWithoutNumbers) {
  expect_as_brute_force(
      {.infers_k = false, .infers_sigma = false, .offset = 0.1, .correlation_time = 0.2}, 1, 1e-8);
}

TEST(ConditionalMethod, GivesTheEvidenceOfAModelWithoutUnknowns) {
  expect_as_brute_force({.modes = 0, .infers_k = false, .infers_sigma = false}, 1, 1e-8);
}

TEST(ConditionalMethod, IntegratesOverAPropertyAndTheNoise) {
  const Rod rod{.offset = 0.05, .correlation_time = 0.05};
  const auto run = expect_as_brute_force(rod, 24);
  const PosteriorReport& report = run->posterior->report();
  EXPECT_EQ(report.scales.size(), 1);
  EXPECT_EQ(report.scales.at(0).name, "sigma");
  EXPECT_DOUBLE_EQ(report.noise_factor, report.numbers[1].mean / rod.sigma);
  const Vector mode = likeliest_numbers(run->problem(), rod.data(), run->grid, run->log).z;
  EXPECT_NEAR(Rod::k_prior().value(mode[0]), report.numbers[0].mean, report.numbers[0].sd / 2);
}

TEST(ConditionalMethod, SolvesOnceIfOnlyTheNoiseIsUnknown) {
  const auto run = expect_as_brute_force({.infers_k = false}, 40);
  EXPECT_EQ(dynamic_cast<RodMap&>(*run->problem().map).solves, 1);
}

TEST(ConditionalMethod, GivesSkewedIntervalsWithoutLinearUnknowns) {
  expect_as_brute_force({.modes = 0, .infers_sigma = false, .sigma = 0.6}, 1500);
}

TEST(ConditionalMethod, TakesSharpData) {
  expect_as_brute_force({.infers_sigma = false, .sigma = 3e-6}, 30);
}

TEST(ConditionalMethod, WorksInTheSubspaceThatTheDataInform) {
  expect_as_brute_force({.modes = 200, .infers_sigma = false, .sigma = 0.002, .offset = 0.01}, 30);
}

TEST(ConditionalMethod, FindsTheSubspaceWithoutNumbers) {
  expect_as_brute_force({.modes = 200, .infers_k = false, .infers_sigma = false}, 1);
}

/// Reading j is k plus coordinate j times a gain that falls as a power, which depends on k too.
class PowerLawMap final : public NumberedMap {
 public:
  static constexpr int size = 400;
  static double gain(double k, int j) { return 300 * std::pow(j + 1, -2 - k / 4); }

  int inputs() const override { return size; }
  int outputs() const override { return size; }
  double cost() const override { return 1e10; }
  bool set_numbers(std::span<const double> values) override {
    k_ = values[0];
    for (int j = 0; j < size; ++j) gains_[j] = gain(k_, j);
    columns = 0;
    return true;
  }
  void evaluate(ConstView unknowns, View values) override {
    apply(unknowns, values);
    for (double& value : values.values()) value += k_;
  }
  void apply(ConstView changes, View values) override {
    apply_transposed(changes, values);
    most_columns = std::max(most_columns, columns += changes.cols);
  }
  void apply_transposed(ConstView weights, View gradients) override {
    copy(weights, gradients);
    scale_rows(gradients, gains_);
  }

  int columns = 0;
  int most_columns = 0;

 private:
  double k_ = 0;
  Vector gains_ = Vector(size);
};

// Given k, the coordinates are independent, each with its own reading.
TEST(ConditionalMethod, LeavesOutWeakDirectionsOfASlowlyFallingSpectrum) {
  constexpr int size = PowerLawMap::size;
  const auto map = std::make_shared<PowerLawMap>();
  const NumberedProblem problem{
      map, Partition::whole(size), {Vector(size, 1)}, {{"k", NumberPrior::normal(1, 1)}}, 1};
  Vector data = random_matrix(size, 1, 3).column(0);
  for (int j = 0; j < size; ++j) data[j] = 2 + data[j] * std::hypot(1, PowerLawMap::gain(2, j));
  const ProcessGrid grid(world(), 1);
  Log log;
  const auto posterior = ConditionalMethod({}, problem).infer(data, {grid, log});
  const Marginals found = posterior->marginals(
      Quantity::whole(std::make_shared<LeadingCoordinates>(size + 1, Vector(size, 1))), {});

  constexpr double step = 0.02;
  const double reported = posterior->report().log_evidence.value();
  double total = 0;
  Vector means(size);
  Vector squares(size);
  for (int i = -20; i <= 20; ++i) {
    const double k = 2 + step * i;
    double height = std::log(step / std::sqrt(2 * pi)) - (k - 1) * (k - 1) / 2;
    for (int j = 0; j < size; ++j) {
      const double variance = 1 + std::pow(PowerLawMap::gain(k, j), 2);
      height -= (std::pow(data[j] - k, 2) / variance + std::log(2 * pi * variance)) / 2;
    }
    const double weight = std::exp(height - reported);
    total += weight;
    for (int j = 0; j < size; ++j) {
      const double gain = PowerLawMap::gain(k, j);
      const double mean = gain * (data[j] - k) / (1 + gain * gain);
      means[j] += weight * mean;
      squares[j] += weight * (mean * mean + 1 / (1 + gain * gain));
    }
  }
  double of_means = 0;
  double of_sds = 0;
  for (int j = 0; j < size; ++j) {
    const double sd = std::sqrt(squares[j] / total - std::pow(means[j] / total, 2));
    of_means = std::max(of_means, std::abs(found.mean[j] - means[j] / total) / sd);
    of_sds = std::max(of_sds, std::abs(found.sd[j] / sd - 1));
  }
  EXPECT_NEAR(total, 1, 0.02);
  EXPECT_LT(of_means, 0.02);
  EXPECT_LT(of_sds, 0.01);
  EXPECT_LT(map->most_columns, size / 2);
  RecordProperty("figures",
                 fmt::format("{} columns, means {:.3f}, sds {:.3f}, evidence {:.3f}",
                             map->most_columns, of_means, of_sds, std::abs(std::log(total))));
}

TEST(ConditionalMethod, GivesTheSameForADataSetAfterAnother) {
  for (const int modes : {6, 160}) {
    const Rod rod{.modes = modes, .infers_sigma = false};
    const Inference run(rod, world(), 1);
    ConditionalMethod method({}, run.problem());
    Log log;
    method.infer(Vector(readings, 1), {run.grid, log});
    EXPECT_EQ(method.infer(rod.data(), {run.grid, log})->report().log_evidence,
              run.posterior->report().log_evidence);
  }
}

TEST(ConditionalMethod, DoesNotDependOnTheLayout) {
  const Rod rod{.modes = 160, .infers_sigma = false, .offset = 0.05};
  const auto results = [&](const Comm& comm, int ranks_per_solve) {
    const Inference run(rod, comm, ranks_per_solve);
    const Quantity quantity = rod.temperatures(run.problem().dimension());
    Vector all = run.posterior->marginals(quantity, 0.9).upper;
    const Matrix draws = run.posterior->draws(quantity, 5);
    all.insert(all.end(), draws.values().begin(), draws.values().end());
    all.push_back(run.posterior->report().log_evidence.value());
    return all;
  };
  const Vector alone = results(Comm(), 1);
  EXPECT_LT(largest_difference(results(world(), 1), alone), 1e-9);
  EXPECT_LT(largest_difference(results(world(), world().size()), alone), 1e-7);
}

// The tolerances are four standard errors of 2000 draws.
TEST(NumberMixture, AgreesWithItsOwnDraws) {
  const Rod rod{.infers_sigma = false, .sigma = 0.1};
  const Inference run(rod, world(), 1);
  const Posterior& posterior = *run.posterior;
  const int dimension = run.problem().dimension();
  Quantity leading = Quantity::whole(std::make_shared<LeadingCoordinates>(dimension, Vector(2, 1)));
  const Matrix covariance = posterior.covariance(2).value();
  EXPECT_NEAR(std::sqrt(covariance(1, 1)), posterior.marginals(leading, {}).sd[1], 1e-12);
  leading.link = Link::exp;
  const Quantity curved = Quantity::whole(
      1, [](std::span<const double> z, std::span<double> values) { values[0] = z[3] * z[3]; });
  const Quantity number{.entries = Partition::whole(1), .number = 0};
  for (const Quantity& quantity : {rod.temperatures(dimension), leading, curved, number}) {
    const Marginals found = posterior.marginals(quantity, 0.9);
    const int last = quantity.entries.size() - 1;
    const Vector draws = posterior.draws(quantity, 2000).column(last);
    double mean = 0;
    double below = 0;
    double above = 0;
    for (const double value : draws) {
      mean += value / 2000;
      below += value < found.lower[last] ? 1.0 / 2000 : 0;
      above += value > found.upper[last] ? 1.0 / 2000 : 0;
    }
    EXPECT_NEAR(mean, found.mean[last], 0.09 * found.sd[last]);
    EXPECT_NEAR(below, 0.05, 0.02);
    EXPECT_NEAR(above, 0.05, 0.02);
    if (!quantity.function) {
      EXPECT_NEAR(posterior.mean(quantity)[last], found.mean[last], 1e-12);
    }
  }
}

}  // namespace
}  // namespace eigenbayes::detail

// Priors for other values of their lengths, and the coordinates in which chains sample those.

#include "inference/conditional_method.hpp"
#include "inference/shaped_potential.hpp"
#include "priors/matern_family.hpp"
#include "support.hpp"

namespace eigenbayes::detail {
namespace {

/// A field with nu = 3/2 and two unknown lengths, on a grid of the unit square.
struct Layers {
  explicit Layers(int order) : family(points = grid(order), {1.5, 0.2, 1}, lengths, kernel, 1e-6) {}

  static std::vector<Point> grid(int order) {
    std::vector<Point> all;
    for (const LatticeIndex& index : ReferenceCell::cube(2).lattice(order))
      all.push_back(lattice_point(index, order));
    return all;
  }

  std::vector<Point> points;
  MaternLengths lengths{{{0.4, true}, {0.2, true}}, true, {std::asin(0.5)}};
  MaternKernel kernel{1.5, 0.2};
  MaternFamily family;
};

TEST(PriorShapes, InterpolatedRootsHaveTheCovarianceOfTheirLengths) {
  const Layers layers(10);
  const VecchiaRoot& root = *layers.family.root();
  const Vector lengths{0.83, 0.137};
  const auto reshaping = layers.family.at(lengths).coordinates;
  for (std::size_t i = 0; i < layers.points.size(); i += 7) {
    Vector column(root.size());
    Vector z(root.size());
    column[i] = 1;
    root.apply_transposed(as_writable_column(column), as_writable_column(z));
    for (const Op op : {Op::transposed, Op::plain}) reshaping->apply(as_writable_column(z), op);
    root.apply(as_column(z), as_writable_column(column));
    for (std::size_t j = 0; j < column.size(); ++j) {
      const Point gap = layers.points[j] - layers.points[i];
      const double s =
          std::sqrt(3) * std::hypot(inner(gap, {std::sqrt(0.75), 0.5, 0}) / lengths[0],
                                    inner(gap, {-0.5, std::sqrt(0.75), 0}) / lengths[1]);
      EXPECT_NEAR(column[j], (1 + s) * std::exp(-s), 0.01);
    }
  }
  const Matrix rows = random_matrix(3, root.size(), 1);
  for (const Op op : {Op::transposed, Op::plain}) {
    const Matrix back =
        reshaping->of_rows(reshaping->of_rows(rows, op), op, Reshaping::Power::minus_one);
    EXPECT_LT(largest_difference(back.values(), rows.values()), 1e-10);
  }
}

/// The exponentials of some random combinations of the inputs.
class Exponentials final : public NumberedMap {
 public:
  Exponentials(int count, int inputs) : matrix_(random_matrix(count, inputs, 2)) {
    for (int j = 0; j < inputs; ++j) {
      for (int i = 0; i < count; ++i) matrix_(i, j) *= 0.2 / (1 + j);
    }
  }

  bool set_numbers(std::span<const double> /*values*/) override { return true; }
  int inputs() const override { return matrix_.cols(); }
  int outputs() const override { return matrix_.rows(); }
  void evaluate(ConstView x, View readings) override {
    values_ = product(matrix_, x.values());
    apply_link(Link::exp, values_);
    copy(as_column(values_), readings);
  }
  void apply(ConstView changes, View readings) override {
    products += changes.cols;
    multiply(matrix_, Op::plain, changes, Op::plain, readings);
    scale_rows(readings, values_);
  }
  void apply_transposed(ConstView weights, View gradients) override {
    Matrix scaled(weights);
    scale_rows(scaled, values_);
    multiply(matrix_, Op::transposed, scaled, Op::plain, gradients);
  }
  double cost() const override { return inputs() * outputs(); }

  int products = 0;

 private:
  Matrix matrix_;
  Vector values_;
};

struct Sampled {
  static constexpr int readings = 6;

  Sampled() {
    data = random_matrix(readings, 1, 3).column(0);
    for (double& value : data) value = std::exp(0.2 * value);
    ShapeFit fit(problem, data, grid, log);
    potential.emplace(problem, data, fit, laplace_approximation(fit, fit.mode().z, 0.1, grid, log));
  }
  Vector point(int seed) const {
    Vector v = random_matrix(problem.dimension(), 1, seed).column(0);
    for (double& value : std::span(v).last(3)) value *= 0.2;
    return v;
  }

  Layers layers{3};
  ProcessGrid grid{Comm(), 1};
  Log log;
  NumberedProblem problem{
      .map = std::make_shared<Exponentials>(readings, layers.family.root()->dimension()),
      .sensors = Partition::whole(readings),
      .noise = {.sigma = Vector(readings, 0.02)},
      .numbers = {{"length_1", NumberPrior::log_normal(0.4, 1.5)},
                  {"length_2", NumberPrior::log_normal(0.2, 1.5)},
                  {"sigma", NumberPrior::log_normal(1, 2)}},
      .prior_numbers = 2,
      .reshaping =
          [this](std::span<const double> values) {
            return layers.family.at(values.first(2)).coordinates;
          },
      .sigma = 2};
  Vector data;
  std::optional<ShapedPotential> potential;
};

TEST(PriorShapes, AValueOfTheLengthsCostsNoSolve) {
  Sampled sampled;
  const NumberedProblem tangent =
      ShapeFit(sampled.problem, sampled.data, sampled.grid, sampled.log).linearised();
  int& products = dynamic_cast<Exponentials&>(*sampled.problem.map).products = 0;
  const auto posterior =
      ConditionalMethod({}, tangent).infer(sampled.data, {sampled.grid, sampled.log, nullptr});
  EXPECT_GT(posterior->report().evaluations, 50);
  EXPECT_EQ(products, 1 + tangent.map->inputs());  // the offset, and each column once
}

TEST(PriorShapes, ThePotentialHasItsGradient) {
  Sampled sampled;
  ShapedPotential& potential = sampled.potential.value();
  const Vector v = sampled.point(4);
  Vector gradient(v.size());
  potential.evaluate(v, gradient);
  constexpr double step = 1e-5;
  for (std::size_t k = 0; k < v.size(); ++k) {
    Vector unit(v.size());
    unit[k] = 1;
    const double difference = potential.evaluate(combine(v, step, unit), {}) -
                              potential.evaluate(combine(v, -step, unit), {});
    EXPECT_NEAR(gradient[k], difference / (2 * step), 1e-3 * (1 + std::abs(gradient[k]))) << k;
  }
}

// The density of v must be that of the standard normal coordinates, times their Jacobian.
TEST(PriorShapes, ThePotentialKeepsThePosterior) {
  Sampled sampled;
  const NumberedProblem& problem = sampled.problem;
  ShapedPotential& potential = sampled.potential.value();
  NumberedPotential misfit(problem);
  misfit.set_data(sampled.data);
  const int inputs = problem.map->inputs();
  const auto standard = [&](const Vector& v) {
    const std::span<const double> plain = potential.plain(v);
    Vector z(plain.begin(), plain.end());
    problem.reshaping(problem.values(plain.subspan(inputs)))
        ->solve(as_writable_column(std::span(z).first(inputs)), Op::plain);
    return z;
  };
  const auto constant = [&](const Vector& v) {
    constexpr double step = 1e-6;
    const Vector z = standard(v);
    Matrix jacobian(problem.dimension(), problem.dimension());
    for (int k = 0; k < jacobian.rows(); ++k) {
      Vector moved = v;
      moved[k] += step;
      add_scaled(1 / step, combine(standard(moved), -1, z), jacobian.row(k));
    }
    double sum = misfit.evaluate(potential.plain(v), {}) + (dot(z, z) - dot(v, v)) / 2;
    for (const double square : eigen_of_gram(jacobian).values) sum -= std::log(square) / 2;
    return sum - potential.evaluate(v, {});
  };
  const double first = constant(sampled.point(5));
  for (int seed = 6; seed < 10; ++seed) EXPECT_NEAR(constant(sampled.point(seed)), first, 2e-3);
}

}  // namespace
}  // namespace eigenbayes::detail

// What every forward map must satisfy. To cover a new one, add a line to all_maps().

#include "config/case_file.hpp"
#include "config/physics_kinds.hpp"
#include "fem/locator.hpp"
#include "inference/reduced_map.hpp"
#include "physics/equation_physics.hpp"
#include "problem/case.hpp"
#include "support.hpp"

namespace eigenbayes::detail {
namespace {

enum class Input { nodal, discontinuous, in_classes, in_blocks };

struct MapCase {
  std::string name;
  std::string model;  ///< the body of a case's [model]
  Shape shape;
  int degree;
  Input input = Input::nodal;
  bool is_reduced = false;
  int cells = 2;  ///< along each axis, except on a rod
};

void PrintTo(const MapCase& map, std::ostream* out) { *out << map.name; }

std::vector<MapCase> all_maps() {
  const std::string heat =
      "kind = 'heat'\n conductivity = '1 + x'\n capacity = '2 - x'\n source = 1\n";
  const std::string poisson = "kind = 'poisson'\n source = '3 + x'\n";
  const std::string screened = "kind = 'screened_source'\n screening = 4\n";
  const std::string lifted = "boundary.rest.dirichlet = '1 + x'";
  const std::string fluxes = "boundary = {left = {robin = 2, ambient = 1}, rest.neumann = 0.3}";
  const std::string mixed = "boundary = {right = {robin = 2, ambient = 1}, rest.dirichlet = -1}";
  std::vector<MapCase> maps{
      {"HeatOnARod", heat, Shape::segment, 4},
      {"HeatLifted", heat + lifted, Shape::triangle, 3},
      {"HeatWithFluxes", heat + fluxes, Shape::hexahedron, 2},
      {"HeatDiscontinuous", heat + mixed, Shape::quadrilateral, 2, Input::discontinuous},
      {"HeatDiscontinuousIn3D", heat + lifted, Shape::tetrahedron, 2, Input::discontinuous},
      {"HeatReduced", heat + mixed, Shape::triangle, 2, Input::nodal, true},
      {"PoissonUnlifted", poisson, Shape::triangle, 2},
      {"PoissonUnliftedRod", poisson, Shape::segment, 1},
      {"PoissonClassesOnARod", poisson + mixed, Shape::segment, 1, Input::in_classes},
      {"PoissonClasses", poisson + lifted, Shape::quadrilateral, 2, Input::in_classes},
      {"PoissonClassesIn3D", poisson + fluxes, Shape::tetrahedron, 1, Input::in_classes},
      {"PoissonCondensed", poisson + mixed, Shape::triangle, 2, Input::in_blocks, false, 6},
      {"ScreenedSource", screened + mixed, Shape::triangle, 2},
      {"ScreenedSourceDiscontinuous", screened + fluxes, Shape::hexahedron, 1,
       Input::discontinuous}};
  const std::string series = "{kind = 'series', alpha = 2}";
  const std::string history = "{kind = 'history', nu = 1.5, length = 1, sd = 1}";
  const std::string inputs =
      "kind = 'heat'\n capacity = '2 - x'\n reaction = 'r * x'\n"
      "source = 'f * (x - 0.4) * cos(9 * t) + b * x + (t > 0.01)'\n"
      "boundary = {left.dirichlet = 'q + g * (1 + t) + 3', right = {robin = 2, ambient = 'g - q'},"
      " rest.neumann = 'g * (y - 0.3) + q * (t < 0.025)'}\n";
  const std::string declared = fmt::format(
      "[unknown]\n f = {0}\n g = {0}\n q = {1}\n b = {{kind = 'number', mean = 1, sd = 1}}\n"
      "r = {{kind = 'number', median = 2, factor = 2}}\n",
      series, history);
  const std::string known = "conductivity = '1 + x'\n";
  const std::string unknown = "conductivity = '0.1 + a * (1 + y)'\n";
  const std::string steady = "initial = 'steady'\n";
  const std::string with_a = declared + "a = " + series;
  maps.insert(maps.end(),
              {{"EveryInput", inputs + known + declared, Shape::triangle, 2},
               {"EveryInputOnARod", inputs + known + "initial = 'f * x + b'\n" + declared,
                Shape::segment, 3},
               {"EveryInputFromSteady", inputs + known + steady + declared, Shape::quadrilateral, 2,
                Input::discontinuous},
               {"TransientConductivity", inputs + unknown + with_a, Shape::triangle, 2},
               {"TransientConductivityFromSteady", inputs + unknown + steady + with_a,
                Shape::hexahedron, 1},
               {"SteadySource",
                "kind = 'poisson'\n conductivity = 2\n source = 'f + 1'\n" + mixed +
                    "\n[unknown]\n f = " + series,
                Shape::tetrahedron, 2},
               {"SteadyConductivityWithReaction", poisson + "reaction = 2\n" + mixed,
                Shape::quadrilateral, 2, Input::in_classes}});
  const std::string wind = "velocity = ['3 - y', 'r * x']\n";
  const std::string well = "point_source = [{at = ['0.2 * r', 0.6], strength = 'q + 2 * b'}]\n";
  const std::string layered =
      "conductivity = [['a', '0.2 * a'], ['0.2 * a', '0.3 * r * a + 0.1']]\n";
  maps.insert(
      maps.end(),
      {{"Flow", inputs + wind + well + "conductivity = [0.1, 'r']\n" + declared, Shape::triangle,
        2},
       {"FlowFromSteady", inputs + wind + known + steady + declared, Shape::quadrilateral, 3},
       {"FlowThroughLayers", inputs + wind + well + layered + with_a, Shape::triangle, 2},
       {"SteadyFlowThroughLayers",
        "kind = 'poisson'\n velocity = [2, 1, -3]\n conductivity = ['a', 'a', '0.1 * a']\n" +
            mixed + "\n[unknown]\n a = " + series,
        Shape::hexahedron, 2}});
  const std::string experiments = R"(
      [[experiment]]
      name = 'pumped'
      point_source = [{at = [0.3, 0.7], strength = '1 + q'}]
      [[experiment]]
      name = 'opened'
      source = 'f * t'
      boundary.right.dirichlet = 'b')";
  maps.insert(maps.end(),
              {{"Experiments", inputs + known + declared + experiments, Shape::triangle, 2},
               {"ExperimentsOnAConductivity", inputs + unknown + with_a + experiments,
                Shape::quadrilateral, 2}});
  // The conductivity's matrix is assembled differently by cell and degree.
  const std::array cell_names{"Segment", "Triangle", "Quadrilateral", "Tetrahedron", "Hexahedron"};
  for (std::size_t s = 0; s < all_shapes.size(); ++s) {
    for (const int degree : {1, 2}) {
      for (const auto& [name, boundary] :
           {std::pair("Lifted", lifted), std::pair("Fluxes", fluxes), std::pair("Mixed", mixed)}) {
        maps.push_back({fmt::format("Poisson{}{}{}", name, cell_names[s], degree),
                        poisson + boundary, all_shapes[s], degree});
      }
    }
  }
  return maps;
}

ModelOptions model_of(const MapCase& map) {
  const std::string text = "mesh.shape = 'interval'\n prior = {alpha = 1, modes = 1}\n [model]\n";
  return parse_case({"case.toml", text + map.model}, Command::basis).setup->model;
}

BoundaryOptions boundary_of(const ModelOptions& model) {
  if (!model.equation) return model.boundary;
  const EquationOptions& options = model.equation->options;
  return boundary_at_start({model.equation, std::make_shared<std::vector<KnownHistory>>(),
                            Vector(options.numbers.size(), 1.0)},
                           Vector(options.unknowns.size(), 1.0));
}

/// Five points and two integrals, each read at every one of the times.
Readout mixed_readout(const DistributedMesh& mesh, const Vector& times) {
  std::vector<Point> points(5);
  Random random(1, Purpose::design);
  for (Point& x : points) std::generate_n(x.begin(), mesh.dim(), [&] { return random.uniform(); });
  Readout readout{.points = Locator(mesh).locate(points, {}).sites,
                  .weights = {Coefficient::constant(1),
                              formula([](const Point& x) { return x[0] - x[1] * x[1]; })}};
  for (const double time : times) {
    for (int form = 0; form < readout.form_count(); ++form)
      readout.readings.push_back({form, time});
  }
  return readout;
}

/// Three parts along each of the first axes.
std::vector<int> block_classes(int axes, std::span<const Site> sites) {
  std::map<int, int> numbers;
  std::vector<int> classes;
  for (const Site& site : sites) {
    int block = 0;
    for (int k = 0; k < axes; ++k) block = 3 * block + static_cast<int>(3 * site.x[k]);
    classes.push_back(numbers.emplace(block, static_cast<int>(numbers.size())).first->second);
  }
  return classes;
}

/// Each rank has inputs and readings of its own, so inner products are sums over the ranks.
double inner(const Matrix& a, const Matrix& b) { return world().sum(dot(a.values(), b.values())); }
double length(const Matrix& a) { return std::sqrt(inner(a, a)); }

Matrix plus(Matrix a, double factor, const Matrix& b) {
  add_scaled(factor, b.values(), a.values());
  return a;
}

Matrix column(const Matrix& block, int k) { return Matrix(block.view().col_range(k, 1)); }

/// NaN if the reference is zero, so that a map that does nothing cannot pass.
double relative_error(const Matrix& found, const Matrix& reference) {
  return length(plus(found, -1, reference)) / length(reference);
}

/// A map on a small mesh, with blocks to try it on.
class BoundMap {
 protected:
  explicit BoundMap(const MapCase& map)
      : model_(model_of(map)),
        mesh_(world(), unit_box(map.shape, map.shape == Shape::segment ? 9 : map.cells)),
        level_(mesh_, map.degree, boundary_of(model_), SolverKind::direct, 100) {
    UnknownField unknown{formula([](const Point& x) { return 1 + x[0]; }),
                         map.input == Input::nodal};
    if (map.input == Input::in_classes) unknown.classes = std::bind_front(block_classes, 1);
    if (map.input == Input::in_blocks) unknown.classes = std::bind_front(block_classes, 3);
    // The times are so far apart that they need several factorisations.
    const Vector times = traits().has_time ? Vector{0.02, 0, 1e-4, 0.03, 0.5} : Vector{0};
    std::vector<UnknownField> unknowns{unknown};
    if (model_.equation) {
      unknowns.clear();
      for (const auto& [name, extent] : model_.equation->options.unknowns) {
        unknowns.push_back(extent == Extent::body ? unknown : UnknownField());
        if (extent == Extent::time) unknowns.back().knots = {0, 1e-4, 0.02, 0.03, 0.2, 0.5};
      }
    }
    Readout readout = mixed_readout(mesh_, times);
    // The integrals are the last forms, and every rank must give them the same experiments.
    const int experiments =
        model_.equation ? static_cast<int>(model_.equation->options.experiments.size()) : 1;
    for (int left = readout.form_count(); left > 0; --left)
      readout.experiments.push_back(left % experiments);
    full_ = model_.physics->bind(level_, std::move(readout), unknowns);
    full_->set_tolerance(1e-6);
    if (!map.is_reduced) return;
    reduced_.emplace(
        *full_, Noise(Vector(full_->outputs(), 0.1)), world(),
        [&](int number) { return local_random(full_->inputs(), 1, number).column(0); }, 1e-6);
  }

  FieldMap& field_map() { return *full_; }
  void expect_columns(int count) { full_->expect_columns(count); }
  PhysicsTraits traits() const { return model_.physics->traits(); }
  ForwardMap& map() { return reduced_ ? static_cast<ForwardMap&>(*reduced_) : *full_; }

  Matrix points(int width) {
    Matrix positive = local_random(map().inputs(), width, 1000);
    for (double& value : positive.values()) value = std::exp(value / 2);
    return positive;
  }
  Matrix changes(int width) { return local_random(map().inputs(), width, 1001); }
  Matrix weights(int width) { return local_random(map().outputs(), width, 1002); }

  Matrix evaluate(const Matrix& in) { return call(&ForwardMap::evaluate, in, map().outputs()); }
  Matrix apply(const Matrix& in) { return call(&ForwardMap::apply, in, map().outputs()); }
  Matrix apply_transposed(const Matrix& in) {
    return call(&ForwardMap::apply_transposed, in, map().inputs());
  }

 private:
  static Matrix local_random(int rows, int cols, int seed) {
    return random_matrix(rows, cols, seed * world().size() + world().rank());
  }

  /// The result starts as NaN, since a map must overwrite all of it.
  Matrix call(void (ForwardMap::*member)(ConstView, View), const Matrix& in, int rows) {
    Matrix out(rows, in.cols());
    std::ranges::fill(out.values(), NAN);
    (map().*member)(in, out);
    return out;
  }

  ModelOptions model_;
  DistributedMesh mesh_;
  Level level_;
  std::unique_ptr<FieldMap> full_;
  std::optional<ReducedMap> reduced_;
};

class EveryMap : public testing::TestWithParam<MapCase>, protected BoundMap {
 protected:
  EveryMap() : BoundMap(GetParam()) {}
};

constexpr double rounding = 1e-11;

// <J d, w> = <d, J' w>. A linear map must not need an evaluation first.
TEST_P(EveryMap, TransposeIsTheAdjoint) {
  if (!traits().is_linear) evaluate(points(1));
  for (const int width : {1, lanes}) {
    const Matrix image = apply(changes(width));
    EXPECT_LT(std::abs(inner(image, weights(width)) -
                       inner(changes(width), apply_transposed(weights(width)))),
              rounding * length(image) * length(weights(width)));
  }
}

// F(a + h d) - F(a) - h J d is zero for a linear map, and otherwise falls as h^2. An error in J
// would leave a term in h.
TEST_P(EveryMap, JacobianPassesTheTaylorTest) {
  const Matrix value = evaluate(points(1));
  const Matrix slope = apply(changes(1));
  const auto remainder = [&](double h) {
    return length(plus(evaluate(plus(points(1), h, changes(1))), -1, plus(value, h, slope)));
  };
  if (traits().is_linear) {
    EXPECT_LT(remainder(1), rounding * length(slope));
  } else {
    EXPECT_NEAR(std::log10(remainder(1e-3) / remainder(1e-4)), 2, 0.01);
  }
}

TEST_P(EveryMap, BlockAtOnePointEqualsALoop) {
  evaluate(points(lanes));  // which the next evaluation must replace
  evaluate(points(1));
  for (const int width : {lanes, 3 * lanes}) {
    const Matrix in = changes(width);
    const Matrix out = weights(width);
    const Matrix images = apply(in);
    const Matrix gradients = apply_transposed(out);
    for (int k = 0; k < width; k += width / lanes) {
      EXPECT_LT(relative_error(column(images, k), apply(column(in, k))), rounding);
      EXPECT_LT(relative_error(column(gradients, k), apply_transposed(column(out, k))), rounding);
    }
  }
}

TEST_P(EveryMap, BlockOfDifferentPointsEqualsALoop) {
  const Matrix at = points(lanes);
  const Matrix in = changes(lanes);
  const Matrix out = weights(lanes);
  const Matrix values = evaluate(at);
  const Matrix images = apply(in);
  const Matrix gradients = apply_transposed(out);
  for (int k = 0; k < lanes; ++k) {
    EXPECT_LT(relative_error(column(values, k), evaluate(column(at, k))), rounding);
    EXPECT_LT(relative_error(column(images, k), apply(column(in, k))), rounding);
    EXPECT_LT(relative_error(column(gradients, k), apply_transposed(column(out, k))), rounding);
  }
}

TEST_P(EveryMap, BatchEqualsALoopAndRoundsEveryLaneAlike) {
  if (!map().takes_batches()) return;
  const Matrix at = points(batch_width);
  const Matrix out = weights(batch_width);
  const Matrix values = evaluate(at);
  const Matrix gradients = apply_transposed(out);
  for (int k = 0; k < batch_width; ++k) {
    EXPECT_LT(relative_error(column(values, k), evaluate(column(at, k))), rounding);
    EXPECT_LT(relative_error(column(gradients, k), apply_transposed(column(out, k))), rounding);

    Matrix moved = points(batch_width);
    Matrix moved_weights = out;
    for (int other = 1; other < batch_width; ++other) moved(0, other) = -1;
    moved.set_column(0, at.column(k));
    moved_weights.set_column(0, out.column(k));
    const Matrix found = evaluate(moved);
    EXPECT_EQ(found.column(0), values.column(k));
    EXPECT_TRUE(std::isnan(found(0, 1)));
    EXPECT_EQ(apply_transposed(moved_weights).column(0), gradients.column(k));
  }
}

// The heat equation then steps its few sensors backwards, in place of each column forwards.
TEST_P(EveryMap, GivesTheSameWhenPreparedForManyColumns) {
  const Matrix values = evaluate(points(1));
  const Matrix images = apply(changes(lanes));
  const Matrix gradients = apply_transposed(weights(lanes));
  expect_columns(1000000);
  EXPECT_LT(relative_error(evaluate(points(1)), values), rounding);
  EXPECT_LT(relative_error(apply(changes(lanes)), images), rounding);
  EXPECT_LT(relative_error(apply_transposed(weights(lanes)), gradients), rounding);
}

INSTANTIATE_TEST_SUITE_P(Maps, EveryMap, testing::ValuesIn(all_maps()), by_name);

TEST(Maps, CoverEveryKindOfPhysics) {
  std::set<std::string, std::less<>> covered;
  for (const MapCase& map : all_maps()) covered.insert(model_of(map).physics->traits().name);
  for (const PhysicsKind& kind : physics_kinds())
    EXPECT_TRUE(covered.contains(kind.name)) << kind.name;
}

class ReducedBasisMap : public testing::TestWithParam<MapCase>, protected BoundMap {
 protected:
  ReducedBasisMap() : BoundMap(GetParam()) {}
};

std::vector<MapCase> maps_with_numbers() {
  std::vector<MapCase> maps = all_maps();
  std::erase_if(maps, [](const MapCase& map) { return !map.name.starts_with("EveryInput"); });
  return maps;
}

// On so small a mesh, the terms at one value of the numbers span all that the forms can see.
TEST_P(ReducedBasisMap, EqualsTheFullModelAtOtherNumbers) {
  ASSERT_TRUE(field_map().enrich_reduced_basis());
  ASSERT_TRUE(field_map().set_numbers(Vector{3.5}));
  const Matrix values = evaluate(points(1));
  const Matrix images = apply(changes(lanes));
  const Matrix gradients = apply_transposed(weights(lanes));
  ASSERT_TRUE(field_map().use_reduced_basis(true));
  constexpr double truncation = 1e-5;
  EXPECT_LT(relative_error(evaluate(points(1)), values), truncation);
  EXPECT_LT(relative_error(apply(changes(lanes)), images), truncation);
  EXPECT_LT(relative_error(apply_transposed(weights(lanes)), gradients), truncation);
  EXPECT_FALSE(field_map().set_numbers(Vector{-1}));
}

INSTANTIATE_TEST_SUITE_P(Maps, ReducedBasisMap, testing::ValuesIn(maps_with_numbers()), by_name);

/// So large that batches are solved by iteration.
class LargeSolid : public testing::TestWithParam<MapCase>, protected BoundMap {
 protected:
  LargeSolid() : BoundMap(GetParam()) {}
};

// The second column is so rough that it needs a factorisation, and the last has no solution.
TEST_P(LargeSolid, BatchKeepsItsToleranceAndRoundsEveryLaneAlike) {
  ASSERT_EQ(map().takes_batches(), world().size() == 1);
  if (world().size() > 1) return;
  constexpr double tolerance = 1e-9;
  field_map().set_tolerance(tolerance);
  Matrix at = points(batch_width);
  for (int i = 0; i < at.rows(); ++i) {
    at(i, 0) = std::sqrt(at(i, 0));
    at(i, 1) = std::pow(at(i, 1), 8);
  }
  at(0, 3) = -1;
  Matrix out = weights(batch_width);
  const Matrix values = evaluate(at);
  const Matrix gradients = apply_transposed(out);
  EXPECT_TRUE(std::isnan(values(0, 3)));
  for (int k = 0; k < 3; ++k) {
    EXPECT_LT(relative_error(column(values, k), evaluate(column(at, k))), 10 * tolerance);
    EXPECT_LT(relative_error(column(gradients, k), apply_transposed(column(out, k))), 1e-4);
  }
  // The first was iterated, and so differs by more than rounding.
  EXPECT_GT(relative_error(column(values, 0), evaluate(column(at, 0))), 1e-14);

  for (Matrix* block : {&at, &out}) {
    block->set_column(3, block->column(0));
    block->set_column(0, block->column(2));
    block->set_column(1, block->column(2));
  }
  EXPECT_EQ(evaluate(at).column(3), values.column(0));
  EXPECT_EQ(apply_transposed(out).column(3), gradients.column(0));
}

std::vector<MapCase> large_solids() {
  const std::string model =
      "kind = 'poisson'\n source = '3 + x'\n"
      "boundary = {right = {robin = 2, ambient = 1}, left.dirichlet = '1 + y', rest.neumann = 0.3}";
  return {{"Hexahedra", model, Shape::hexahedron, 3, Input::nodal, false, 6},
          {"TetrahedraInClasses", model, Shape::tetrahedron, 2, Input::in_classes, false, 10}};
}

INSTANTIATE_TEST_SUITE_P(Maps, LargeSolid, testing::ValuesIn(large_solids()), by_name);

/// The conductivity is constant on blocks of cells.
class Regions : public testing::TestWithParam<MapCase>, protected BoundMap {
 protected:
  Regions() : BoundMap(GetParam()) {}
};

// A map condenses its regions when it is first asked whether it takes batches.
TEST_P(Regions, CondensedMapEqualsTheWholeOne) {
  const auto results = [&] {
    std::vector<Matrix> all;
    for (const int width : {1, lanes}) {
      all.push_back(evaluate(points(width)));
      all.push_back(apply(changes(lanes)));
      all.push_back(apply_transposed(weights(lanes)));
    }
    evaluate(points(1));
    all.push_back(field_map().states({}).blocks[0]);
    return all;
  };
  const std::vector<Matrix> whole = results();
  EXPECT_EQ(map().takes_batches(), world().size() == 1);
  const std::vector<Matrix> condensed = results();
  for (std::size_t k = 0; k < whole.size(); ++k)
    EXPECT_LT(relative_error(condensed[k], whole[k]), rounding) << k;
  EXPECT_EQ(relative_error(condensed[0], whole[0]) > 0, world().size() == 1);
}

std::vector<MapCase> regions() {
  const std::string model = "kind = 'poisson'\n source = '3 + x'\n";
  const std::string mixed =
      "boundary = {right = {robin = 2, ambient = 1}, left.dirichlet = '1 + y', rest.neumann = 0.3}";
  return {{"Slabs", model + mixed, Shape::triangle, 2, Input::in_classes, false, 6},
          {"Unlifted", model, Shape::quadrilateral, 1, Input::in_blocks, false, 12},
          {"Blocks", model + mixed, Shape::quadrilateral, 3, Input::in_blocks, false, 6},
          {"Solid", model + "boundary.rest.dirichlet = '2 + z'", Shape::hexahedron, 2,
           Input::in_blocks, false, 6}};
}

INSTANTIATE_TEST_SUITE_P(Maps, Regions, testing::ValuesIn(regions()), by_name);

class PoissonBlock : public testing::Test, protected BoundMap {
 protected:
  PoissonBlock() : BoundMap({"", "kind = 'poisson'", Shape::triangle, 2}) {}
};

TEST_F(PoissonBlock, TakesBatchesWhereOneRankHasTheMesh) {
  EXPECT_EQ(map().takes_batches(), world().size() == 1);
}

TEST_F(PoissonBlock, GivesNanOnEveryRankForTheUnsolvableColumnAlone) {
  constexpr int bad = 2;
  Matrix at = points(lanes);
  if (world().is_root()) at(0, bad) = -1;
  for (const Matrix& result :
       {evaluate(at), apply(changes(lanes)), apply_transposed(weights(lanes))}) {
    for (int k = 0; k < lanes; ++k) {
      EXPECT_EQ(std::ranges::count_if(result.column(k), [](double x) { return std::isnan(x); }),
                k == bad ? result.rows() : 0);
    }
  }
}

}  // namespace
}  // namespace eigenbayes::detail

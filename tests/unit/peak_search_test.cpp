#include "fem/peak_search.hpp"

#include "support.hpp"

namespace eigenbayes::detail {
namespace {

/// 1 - |x - centre|^2, which elements of degree 2 and more hold exactly.
struct Hill {
  Hill(int dim, std::uint64_t seed) {
    Random random(seed, Purpose::test_field, dim);
    for (int k = 0; k < dim; ++k) centre[k] = 0.05 + 0.5 * random.uniform();
    edge = 0.6 + 0.3 * random.uniform();
  }
  double operator()(const Point& x) const { return 1 - inner(x - centre, x - centre); }

  Point centre{};
  double edge;  ///< past the centre, along x
};

TEST(PeakSearch, FindsRandomHillsBetweenTheNodesOfEveryShape) {
  for (const Shape shape : all_shapes) {
    const int dim = ReferenceCell::of(shape).dim;
    for (int seed = 0; seed < 6; ++seed) {
      SCOPED_TRACE(testing::Message() << "shape " << static_cast<int>(shape) << ", seed " << seed);
      const Elements on(unit_box(shape, 4), 2 + seed % 2);
      const Hill hill(dim, seed);
      const Peak top = search_space(on.space, Coefficient::constant(1), 1)(on.interpolate(hill));
      // The last step is 1/128, and the nodes alone would be up to 0.012 low.
      EXPECT_NEAR(top.value, 1, 2e-4);
      EXPECT_LT(norm(top.place - hill.centre), 0.015);

      const Vector valley = on.interpolate([&](const Point& x) { return -hill(x); });
      EXPECT_DOUBLE_EQ(search_space(on.space, Coefficient::constant(1), -1)(valley).value,
                       -top.value);

      const Coefficient beyond = formula([&](const Point& x) { return x[0] - hill.edge; });
      const Peak cut = search_space(on.space, beyond, 1)(on.interpolate(hill));
      EXPECT_NEAR(cut.value, 1 - std::pow(hill.edge - hill.centre[0], 2), 1e-3);
      EXPECT_GT(cut.place[0], hill.edge);
    }
  }
}

TEST(PeakSearch, FollowsACurvedEdgeOfTheWeight) {
  const Point centre{0.5, 0.5, 0};
  constexpr double radius = 0.3;
  const Coefficient disk = formula([&](const Point& x) { return radius - norm(x - centre); });
  for (const Shape shape : {Shape::triangle, Shape::quadrilateral}) {
    const Elements on(unit_box(shape, 2), 3);
    for (double angle = 0.2; angle < 6; angle += 0.7) {
      const Point slope{std::cos(angle), std::sin(angle), 0};
      const Peak top = search_space(on.space, disk, 1)(
          on.interpolate([&](const Point& x) { return inner(slope, x - centre); }));
      EXPECT_NEAR(top.value, radius, 1e-4) << "angle " << angle;
    }
  }
}

TEST(PeakSearch, GivesNoNumberWhereTheWeightIsNowherePositive) {
  const Elements on(unit_box(Shape::triangle, 2), 1);
  for (const bool is_continuous : {true, false}) {
    const PeakSearch search = search_body(on.space, is_continuous, Coefficient::constant(-1), 1);
    EXPECT_TRUE(std::isnan(search(Vector(1000)).value));
  }
}

}  // namespace
}  // namespace eigenbayes::detail

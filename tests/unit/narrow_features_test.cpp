#include "fem/integration.hpp"
#include "support.hpp"

namespace eigenbayes::detail {
namespace {

struct Known {
  const char* text;
  double integral;  ///< in closed form
};

const double root_pi = std::sqrt(pi);

Field field_of(const std::string& text) {
  Field field;
  field.origin = "weight";
  field.everywhere = Expression(text, field.origin);
  return field;
}

void expect_integrals(const Mesh& mesh, int degree, const std::vector<Known>& cases,
                      double tolerance) {
  const Elements on(mesh, degree);
  for (const auto [text, exact] : cases) {
    const double found = integral(on.space, bind(field_of(text), on.mesh.local()));
    EXPECT_NEAR(found / exact, 1, tolerance) << text;
  }
}

TEST(NarrowFeatures, AreIntegratedOnAnInterval) {
  expect_integrals(unit_box(Shape::segment, 8), 7,
                   {{"abs(x-0.371) < 1e-9", 2e-9},
                    {"(x-0.3)*(x-0.30001) < 0", 1e-5},
                    {"exp(-((x-0.371)/1e-7)^2)", 1e-7 * root_pi},
                    {"1/(1 + ((x-0.3)/1e-6)^2)", 1e-6 * (std::atan(7e5) + std::atan(3e5))},
                    {"tanh((x-0.3)/1e-6) - tanh((x-0.30001)/1e-6)", 2e-5},
                    {"1/(1/(1e-9 + tanh((x-0.3)/1e-6) - tanh((x-0.30001)/1e-6)))", 2.0001e-5},
                    {"(1 + 1e5*(abs(x-0.04) < 1e-6))/sqrt(x)", 3},
                    {"((x-0.371)/1e-4)^8 < 1", 2e-4},
                    {"floor(100*x)", 49.5},
                    {"1 + sin(1000*x)", 1 + (1 - std::cos(1000)) / 1000},
                    {"1/sqrt(x)", 2}},
                   1e-5);
}

TEST(NarrowFeatures, AreIntegratedOnStraightAndCurvedCellsInThePlane) {
  const Mesh disk = ellipsoid_mesh({2, {0.52, 0.52, 1}, 0, {0.5, 0.5, 0}}, 0.3, 4, 1e-4, "");
  for (const Mesh& mesh : {unit_box(Shape::quadrilateral, 3), unit_box(Shape::triangle, 3), disk}) {
    expect_integrals(mesh, 4,
                     {{"(x-0.371)^2 + (y-0.523)^2 < 1e-6", 1e-6 * pi},
                      {"exp(-((x-0.371)^2 + (y-0.523)^2)/1e-8)", 1e-8 * pi},
                      {"abs(sqrt((x-0.45)^2 + (y-0.5)^2) - 0.3) < 1e-6", 1.2e-6 * pi},
                      {"abs(x+y-0.9) < 1e-6 && abs(x-y) < 0.2", 4e-7},
                      {"max(0, 1 - ((x-0.4)^2 + (y-0.5)^2)/1e-6)", 0.5e-6 * pi}},
                     1e-5);
  }
}

TEST(NarrowFeatures, AreIntegratedInSpace) {
  for (const Shape shape : {Shape::hexahedron, Shape::tetrahedron}) {
    expect_integrals(unit_box(shape, 2), 2,
                     {{"(x-0.371)^2 + (y-0.523)^2 + (z-0.45)^2 < 1e-8", 4e-12 * pi / 3},
                      {"abs(x-0.371) < 1e-4 && abs(y-0.523) < 0.1 && abs(z-0.5) < 0.2", 1.6e-5},
                      {"exp(-((x-0.37)/1e-4)^2)", 1e-4 * root_pi}},
                     1e-4);
  }
}

// The basis functions sum to 1, so the loads sum to the flux's integral.
TEST(NarrowFeatures, CountInAFlux) {
  for (const Shape shape : all_shapes) {
    if (shape == Shape::segment) continue;
    const bool is_solid = ReferenceCell::of(shape).dim == 3;
    const Field patch = field_of(is_solid ? "y < 0.5 && (x-0.37)^2 + (z-0.6)^2 < 1e-6"
                                          : "y < 0.5 && abs(x-0.37) < 1e-6");
    const double size = is_solid ? 1e-6 * pi : 2e-6;
    BoundaryOptions conditions;
    conditions.conditions = {{.kind = BoundaryKind::neumann, .value = patch}};
    const Elements on(unit_box(shape, 2), 2, world(), conditions);
    const Vector ones(on.space.size(), 1.0);
    const Vector load = on.boundary.flux_load();
    EXPECT_NEAR(on.space.layout().dots(as_column(load), as_column(ones))[0] / size, 1, 1e-5);
  }
}

}  // namespace
}  // namespace eigenbayes::detail

// Times the hot kernels beside the machine's limits, on meshes like those of the heat benchmarks.
#include <fmt/format.h>

#include "app/process.hpp"
#include "core/log.hpp"
#include "core/random.hpp"
#include "fem/assembly.hpp"
#include "fem/boundary.hpp"
#include "linalg/dense.hpp"
#include "linalg/kernels.hpp"
#include "linalg/panel_factor.hpp"
#include "linalg/petsc_session.hpp"
#include "mesh/shapes.hpp"

namespace eigenbayes::detail {
namespace {

double fastest(const std::function<void()>& work) {
  double least = INFINITY;
  for (int repeat = 0; repeat < 7; ++repeat) {
    const Stopwatch watch;
    work();
    least = std::min(least, watch.seconds());
  }
  return least;
}

/// Flops of a product that stays in the first-level cache, and bytes of a sum that fits in none.
struct Limits {
  Limits() {
    const Matrix small(128, lanes);
    Matrix result(lanes, lanes);
    constexpr int repeats = 50'000;
    flops =
        2.0 * repeats * small.rows() * lanes * lanes / fastest([&] {
          for (int k = 0; k < repeats; ++k)
            kernels().block_inner_products(small.data(), small.data(), small.rows(), result.data());
        });
    const Matrix large(2, 30'000'000);
    bytes = 16.0 * large.cols() / fastest([&] { result(0, 0) = dot(large.row(0), large.row(1)); });
    fmt::print("limits: {:.0f} Gflop/s, {:.0f} GB/s\n", flops / 1e9, bytes / 1e9);
  }

  /// `its_bytes` counts each array once for each pass over it.
  void show(const std::string& name, double its_flops, double its_bytes,
            const std::function<void()>& work) const {
    const double seconds = fastest(work);
    fmt::print("| {} | {:.1f} ms | {:.0f}% of the flop limit | {:.0f}% of the memory limit |\n",
               name, 1e3 * seconds, 100 * its_flops / seconds / flops,
               100 * its_bytes / seconds / bytes);
  }

  double flops;
  double bytes;
};

void time_kernels(const Limits& limits, int dim, double size) {
  const DistributedMesh mesh(Comm(), ellipsoid_mesh({dim, {1, 0.75, 0.5}}, size, 2, 1e-4, ""));
  const Space space(mesh, 2);
  const Vector mass = assemble(space, Form::mass, Coefficient::constant(1));
  const auto structure = std::make_shared<PanelStructure>(
      space.pattern(), Boundary(space, {}).nodes_on({BoundaryKind::dirichlet}), 1e4);
  PanelFactor factor(structure);
  constexpr int width = 2 * lanes;
  const Matrix block = standard_draws(0, Purpose::test_field, space.size(), width);
  Matrix image = block;
  const double block_bytes = 8.0 * width * space.size();
  const auto entries = static_cast<double>(mass.size());
  const double stored = structure->factor_bytes();

  fmt::print("{}D, {} nodes\n", dim, space.size());
  limits.show("factorisation", structure->factor_flops(), 2 * stored,
              [&] { (void)factor.factorise(mass); });
  limits.show("solve, 16 columns", width * stored / 2, 2 * stored + 4 * block_bytes, [&] {
    factor.forward(image);
    factor.backward(image);
  });
  limits.show("product, 16 columns", 2 * width * entries, 12 * entries + 2 * block_bytes, [&] {
    kernels().sparse_product(space.pattern().with(mass), block.data(), image.data(), width);
  });
  const Matrix basis = standard_draws(0, Purpose::test_field, 160, space.size());
  Matrix products(basis.rows(), lanes);
  const auto length = static_cast<double>(basis.values().size());
  limits.show("projection on 160 vectors", 2 * lanes * length, 8 * length, [&] {
    kernels().project_block(basis.data(), basis.cols(), basis.rows(), block.data(), basis.cols(),
                            products.data());
  });
}

}  // namespace
}  // namespace eigenbayes::detail

int main() {
  return eigenbayes::detail::Process().exit_status_of([] {
    const eigenbayes::detail::PetscSession petsc;
    const eigenbayes::detail::Limits limits;
    eigenbayes::detail::time_kernels(limits, 2, 0.0118);
    eigenbayes::detail::time_kernels(limits, 3, 0.07);
    return 0;
  });
}

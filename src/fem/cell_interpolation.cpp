#include "fem/cell_interpolation.hpp"

namespace eigenbayes::detail {
namespace {

/// The columns of one product, whose blocks then stay in the cache.
constexpr int columns_at_once = 48;

}  // namespace

std::optional<CellInterpolation> CellInterpolation::find(const Space& space,
                                                         std::span<const Site> sites) {
  const int cells = space.mesh().local().cell_count();
  if (cells == 0 || sites.empty() || std::ssize(sites) % cells != 0) return std::nullopt;
  std::vector<Point> points;
  for (const Site& site : sites.first(sites.size() / cells)) points.push_back(site.xi);
  for (std::size_t s = 0; s < sites.size(); ++s) {
    if (sites[s].cell != static_cast<int>(s / points.size()) ||
        sites[s].xi != points[s % points.size()])
      return std::nullopt;
  }
  return CellInterpolation(space, points);
}

CellInterpolation::CellInterpolation(const Space& space, std::span<const Point> points)
    : space_(&space),
      by_point_(space.element().values_at(points)),
      by_node_(transposed(by_point_)) {
  const ReferenceCell& cell = space.element().cell();
  if (cell.shape != Shape::hexahedron ||
      !std::ranges::equal(points, gauss_rule(cell, space.degree() + 1).points))
    return;
  if (CubeAxis axis(space.degree()); axis.has_kernels()) axis_ = std::move(axis);
}

template <class Gather, class Scatter>
void CellInterpolation::multiply(const Matrix& table, int width, const Gather& gather,
                                 const Scatter& scatter) const {
  const int cells = space_->mesh().local().cell_count();
  const int run = std::max(1, columns_at_once / width);
  with_width(width, [&](auto columns) {
    for (int first = 0; first < cells; first += run) {
      const int count = std::min(run, cells - first);
      const View in = reshaped(work_[0], table.cols(), count * columns);
      const View out = reshaped(work_[1], table.rows(), in.cols);
      for (int k = 0; k < count; ++k) {
        for (int i = 0; i < in.rows; ++i) {
          const double* from = gather(first + k, i);
          for (int c = 0; c < columns; ++c) in(i, k * columns + c) = from[c];
        }
      }
      set_zero(out);
      add_rows(in, table, out);
      for (int k = 0; k < count; ++k) {
        for (int i = 0; i < out.rows; ++i) {
          double* to = scatter(first + k, i);
          for (int c = 0; c < columns; ++c) to[c] += out(i, k * columns + c);
        }
      }
    }
  });
}

void CellInterpolation::apply(ConstView nodal, View values) const {
  if (axis_ && nodal.cols == batch_width)
    return kernels().interpolate_cubes(axis_->cubes(*space_), nodal.data, values.data);
  set_zero(values);
  multiply(
      by_point_, nodal.cols,
      [&](int cell, int n) { return &nodal(space_->cell_nodes(cell)[n], 0); },
      [&](int cell, int q) { return &values(cell * by_point_.rows() + q, 0); });
}

void CellInterpolation::add_transposed(ConstView weights, View nodal) const {
  if (axis_ && nodal.cols == batch_width)
    return kernels().spread_cubes(axis_->cubes(*space_), weights.data, nodal.data);
  multiply(
      by_node_, nodal.cols,
      [&](int cell, int q) { return &weights(cell * by_point_.rows() + q, 0); },
      [&](int cell, int n) { return &nodal(space_->cell_nodes(cell)[n], 0); });
}

double CellInterpolation::cost() const {
  constexpr double cost_of_moving_a_row = 2;
  return space_->mesh().local().cell_count() *
         (dense_product_cost(by_point_.rows(), by_point_.cols()) +
          cost_of_moving_a_row * (by_point_.rows() + by_point_.cols()));
}

}  // namespace eigenbayes::detail

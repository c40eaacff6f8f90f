#include "io/vtkhdf.hpp"

#include "io/hdf5_file.hpp"

namespace eigenbayes::detail {
namespace {

/// VTK_LINE, VTK_TRIANGLE and VTK_TETRA, or VTK_LINE, VTK_QUAD and VTK_HEXAHEDRON.
std::uint8_t vtk_cell_type(const VtkGrid& grid) {
  const bool simplex = grid.corners == grid.dim + 1;
  return (simplex ? std::array<std::uint8_t, 3>{3, 5, 10}
                  : std::array<std::uint8_t, 3>{3, 9, 12})[grid.dim - 1];
}

}  // namespace

void write_vtkhdf(const std::filesystem::path& file, const Comm& comm, const VtkGrid& grid) {
  const std::int64_t cells = std::ssize(grid.cells) / grid.corners;
  std::vector<std::int64_t> connectivity = grid.cells;
  if (grid.corners > grid.dim + 1) {  // VTK goes round each square.
    for (std::size_t at = 0; at < connectivity.size(); at += 4)
      std::swap(connectivity[at + 2], connectivity[at + 3]);
  }
  const std::int64_t first_cell = comm.offset(cells);
  std::vector<std::int64_t> offsets;
  for (std::int64_t cell = comm.is_root() ? 0 : 1; cell <= cells; ++cell) {
    offsets.push_back((first_cell + cell) * grid.corners);
  }

  // One part for all ranks, which every version of VTK reads alike.
  Hdf5Writer out(file, comm);
  out.write("VTKHDF/NumberOfPoints", Extents{comm.sum(std::int64_t{std::ssize(grid.points) / 3})});
  out.write("VTKHDF/NumberOfCells", Extents{comm.sum(cells)});
  out.write("VTKHDF/NumberOfConnectivityIds", Extents{comm.sum(cells * grid.corners)});
  out.set_attribute("VTKHDF", "Version", std::vector{1, 0});
  out.set_attribute("VTKHDF", "Type", "UnstructuredGrid");
  out.concatenate("VTKHDF/Points", grid.points, 3);
  out.concatenate("VTKHDF/Connectivity", connectivity);
  out.concatenate("VTKHDF/Offsets", offsets);
  out.concatenate("VTKHDF/Types", std::vector<std::uint8_t>(cells, vtk_cell_type(grid)));
  for (const auto& [name, values] : grid.point_data)
    out.concatenate("VTKHDF/PointData/" + name, values);
  for (const auto& [name, values] : grid.cell_data)
    out.concatenate("VTKHDF/CellData/" + name, values);
  out.commit();
}

}  // namespace eigenbayes::detail

#include "mesh/entity_numbering.hpp"

#include "core/sorted.hpp"
#include "mesh/entity_table.hpp"
#include "mesh/plex.hpp"

namespace eigenbayes::detail {
namespace {

/// The entities of one rank's cells, numbered by their first appearance there.
class LocalEntities {
 public:
  /// A part's vertices are renumbered without gaps, since an EntityTable grows with the numbers.
  LocalEntities(const Mesh& mesh, bool is_whole) {
    if (!is_whole) vertices_ = sorted_distinct(mesh.vertices);
    const ReferenceCell& reference = mesh.reference();
    of_cells.reserve(std::size_t(mesh.cell_count()) * reference.entity_count());
    std::vector<int> corners;
    for (int cell = 0; cell < mesh.cell_count(); ++cell) {
      localise(mesh.cell_vertices(cell), corners);
      for (const Entity& entity : reference.entities) {
        if (entity.dim == reference.dim) {
          of_cells.push_back(count++);
          continue;
        }
        const int at = tables_[entity.dim].insert(EntityTable::key(corners, entity));
        if (at == std::ssize(numbers_[entity.dim])) numbers_[entity.dim].push_back(count++);
        of_cells.push_back(numbers_[entity.dim][at]);
      }
    }
  }

  /// The number of the vertex, edge or face with these global vertices.
  int find(std::span<const int> vertices) const {
    std::vector<int> corners;
    localise(vertices, corners);
    const std::size_t dim = std::min<std::size_t>(corners.size() - 1, 2);
    return numbers_[dim][tables_[dim].find(EntityTable::key(corners))];
  }

  std::vector<int> of_cells;
  int count = 0;

 private:
  void localise(std::span<const int> vertices, std::vector<int>& into) const {
    into.assign(vertices.begin(), vertices.end());
    for (int& vertex : into) {
      if (!vertices_.empty())
        vertex = static_cast<int>(std::ranges::lower_bound(vertices_, vertex) - vertices_.begin());
    }
  }

  std::vector<int> vertices_;
  // One table for each dimension, since a hexahedron and its face can share their lowest vertices.
  std::array<EntityTable, 3> tables_;
  std::array<std::vector<int>, 3> numbers_;
};

/// The vertices of the cells that have a side on which this rank has no neighbour. Whatever it
/// shares with others belongs to such a cell.
std::vector<int> outer_cells(const Mesh& mesh, const LocalEntities& local) {
  const ReferenceCell& reference = mesh.reference();
  std::vector<std::uint8_t> cells_at(local.count);
  for (const int entity : local.of_cells) cells_at[entity] = std::min(cells_at[entity] + 1, 2);
  std::vector<int> vertices;
  for (int cell = 0; cell < mesh.cell_count(); ++cell) {
    // The facets come just before the cell itself.
    const auto end =
        local.of_cells.begin() + std::ptrdiff_t{cell + 1} * reference.entity_count() - 1;
    if (std::any_of(end - reference.facet_count(), end, [&](int e) { return cells_at[e] == 1; }))
      std::ranges::copy(mesh.cell_vertices(cell), std::back_inserter(vertices));
  }
  return vertices;
}

}  // namespace

EntityNumbering number_entities(const Comm& comm, const Mesh& part) {
  LocalEntities local(part, comm.size() == 1);
  if (comm.size() == 1) return {std::move(local.of_cells), Layout(comm, local.count, {})};
  const SharedTopology topology(comm, part.reference(), outer_cells(part, local));
  std::vector<int> outer;
  for (const std::vector<int>& vertices : topology.entities())
    outer.push_back(local.find(vertices));

  // The lowest rank that has an entity owns it.
  Vector shared(outer.size(), -comm.rank());
  topology.max_shared(shared);
  constexpr int ghost = -1;
  std::vector<int> places(local.count);
  for (std::size_t k = 0; k < outer.size(); ++k) {
    if (shared[k] != -comm.rank()) places[outer[k]] = ghost;
  }
  int owned = 0;
  for (int& place : places) place = place == ghost ? ghost : owned++;

  const std::int64_t first = comm.offset(owned);
  for (std::size_t k = 0; k < outer.size(); ++k)
    shared[k] = places[outer[k]] == ghost ? ghost : static_cast<double>(first + places[outer[k]]);
  topology.max_shared(shared);
  std::vector<std::pair<std::int64_t, int>> numbered;
  for (std::size_t k = 0; k < outer.size(); ++k) {
    if (places[outer[k]] == ghost) numbered.emplace_back(shared[k], outer[k]);
  }
  std::ranges::sort(numbered);
  std::vector<std::int64_t> ghosts;
  for (const auto& [number, entity] : numbered) {
    places[entity] = owned + static_cast<int>(ghosts.size());
    ghosts.push_back(number);
  }
  for (int& entity : local.of_cells) entity = places[entity];
  return {std::move(local.of_cells), Layout(comm, owned, std::move(ghosts))};
}

}  // namespace eigenbayes::detail

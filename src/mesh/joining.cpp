#include "mesh/joining.hpp"

#include <fmt/ranges.h>

#include <sstream>

#include "core/error.hpp"

namespace eigenbayes::detail {
namespace {

/// Lists of numbers, by the number of an entity.
using ByEntity = std::map<int, std::vector<int>>;

/// Gmsh cuts a message off a little beyond this length.
constexpr std::size_t longest_message = 4900;

/// The pieces that became of each entity of `groups`. Only Gmsh's debugging messages tell, in lines
/// such as "BOOL in (2,1) -> out (2,2) (2,3)".
ByEntity read_pieces(const std::string& log, int dim, const ByEntity& groups) {
  const std::string lead = fmt::format("BOOL in ({},", dim);
  ByEntity pieces;
  for (std::size_t at = log.find(lead); at != std::string::npos; at = log.find(lead, at)) {
    at += lead.size();
    std::istringstream line(log.substr(at, log.find('\n', at) - at));
    int entity = 0;
    line >> entity;
    if (line.view().size() > longest_message || !groups.contains(entity)) continue;
    std::set<int> mine;
    for (int piece = 0; line.ignore(longest_message, ',') >> piece;) mine.insert(piece);
    if (!mine.empty()) pieces[entity].assign(mine.begin(), mine.end());
  }
  if (pieces.size() != groups.size()) throw GmshError("Gmsh does not tell what became of a part");
  return pieces;
}

ByEntity owners_of(const ByEntity& pieces) {
  ByEntity owners;
  for (const auto& [entity, mine] : pieces) {
    for (const int piece : mine) owners[piece].push_back(entity);
  }
  return owners;
}

[[noreturn]] void refuse_overlap(const RawMesh& raw, int piece, int first, int second) {
  int cell = 0;
  while (cell + 1 < raw.cells().size() && raw.cells().entity(cell) != piece) ++cell;
  refuse(
      "{0}: {1} {2} and {1} {3} overlap at {4}, and neither lies inside the other, so it is open "
      "which owns that place. Cut one out of the other in a .geo drawing, as in "
      "BooleanDifference{{ {1}{{{2}}}; Delete; }}{{ {1}{{{3}}}; }}",
      raw.source, entity_noun(raw.dim()), std::min(first, second), std::max(first, second),
      format_point(raw.cells().centre(cell), raw.dim()));
}

ByEntity groups_of_cells(const RawMesh& joined, const ByEntity& pieces, const ByEntity& groups) {
  ByEntity result;
  for (const auto& [piece, owners] : owners_of(pieces)) {
    const int innermost =
        *std::ranges::min_element(owners, {}, [&](int owner) { return pieces.at(owner).size(); });
    const std::vector<int>& inner = pieces.at(innermost);
    for (const int owner : owners) {
      if (groups.at(owner) == groups.at(innermost)) continue;
      if (pieces.at(owner) == inner || !std::ranges::includes(pieces.at(owner), inner))
        refuse_overlap(joined, piece, owner, innermost);
    }
    result[piece] = groups.at(innermost);
  }
  return result;
}

ByEntity groups_of_sides(const ByEntity& pieces, const ByEntity& groups) {
  ByEntity result;
  for (const auto& [piece, owners] : owners_of(pieces)) {
    for (const int owner : owners)
      std::ranges::copy(groups.at(owner), std::back_inserter(result[piece]));
  }
  return result;
}

std::string listing(int dim, const ByEntity& entities) {
  std::string text;
  for (const auto& entry : entities)
    text += fmt::format("{}{{{}}};\n", entity_noun(dim), entry.first);
  return text;
}

/// The command that deletes the entities that their pieces replace.
std::string deletion(int dim, ByEntity pieces) {
  for (const auto& entry : owners_of(pieces)) pieces.erase(entry.first);
  return pieces.empty() ? "" : fmt::format("Recursive Delete{{\n{}}}\n", listing(dim, pieces));
}

}  // namespace

DrawingMesher::Treatment join_by_fragments(GmshProgram& gmsh, const RawMesh& separate, double gap) {
  const int dim = separate.dim();
  const ByEntity cells = separate.cells().entity_groups();
  ByEntity sides = separate.sides().entity_groups();
  std::erase_if(sides, [](const auto& entry) { return entry.second.empty(); });
  // With Delete, Gmsh would give the pieces old numbers, and confuse them where sides coincide.
  const std::string cut = fmt::format(
      "Delete Meshes; SetFactory(\"OpenCASCADE\");\n"
      "Geometry.OCCBooleanPreserveNumbering = 1;\n"
      "Geometry.ToleranceBoolean = {} / Abs(Mesh.ScalingFactor);\n"
      "BooleanFragments{{\n{}{}}}{{}}\n",
      gap, listing(dim - 1, sides), listing(dim, cells));
  const std::string log = gmsh.run("General.Verbosity = 99;\n" + cut, GmshProgram::Job::save).log;
  const ByEntity cell_pieces = read_pieces(log, dim, cells);
  const ByEntity side_pieces = read_pieces(log, dim - 1, sides);
  const auto set_groups = [=, names = separate.names](RawMesh& joined) {
    ByEntity of_cells = groups_of_cells(joined, cell_pieces, cells);
    ByEntity of_sides = groups_of_sides(side_pieces, sides);
    joined.cells().regroup([&](int piece) { return of_cells[piece]; });
    joined.sides().regroup([&](int piece) { return of_sides[piece]; });
    joined.names = names;
  };
  // A side that still bounds something is spared, and goes with that.
  return {cut + deletion(dim - 1, side_pieces) + deletion(dim, cell_pieces), set_groups};
}

DrawingMesher::Treatment join_duplicates() {
  return {"Delete Meshes; SetFactory(\"Built-in\"); Coherence;\n"};
}

}  // namespace eigenbayes::detail

#include "problem/stored_mesh.hpp"

#include "core/checksum.hpp"
#include "io/hdf5_file.hpp"

namespace eigenbayes::detail {

std::uint64_t mesh_fingerprint(const Mesh& mesh) {
  std::string groups;
  for (const Groups* kind : {&mesh.regions, &mesh.boundaries}) {
    groups += kind->list();
    for (const std::vector<int>& tags : kind->tags_of_label)
      groups += std::to_string(fingerprint(tags));
    // Release 0.1.0 took a name for its first tag alone, so what it stored must not match.
    for (const std::string& name : kind->names) {
      if (!name.empty() && kind->find(name).size() > 1) groups += name;
    }
  }
  return fingerprint(mesh.vertices, mesh.region, mesh.facet_labels, mesh.nodes, groups);
}

void write_mesh(const std::filesystem::path& file, const Mesh& mesh, const AdaptationState& state) {
  Vector coordinates;
  coordinates.reserve(3 * mesh.nodes.size());
  for (const Point& node : mesh.nodes)
    coordinates.insert(coordinates.end(), node.begin(), node.end());
  Hdf5Writer out(file, Comm(), Checksums::on);
  out.write("shape_and_order", std::vector{static_cast<int>(mesh.shape), mesh.order});
  out.write("degree_cycle_finished",
            std::vector{state.degree, state.cycle, state.finished ? 1 : 0});
  out.write("geometry_error", Vector{mesh.geometry_error});
  out.write("vertices", mesh.vertices);
  out.write("region", mesh.region);
  out.write("facet_labels", mesh.facet_labels);
  out.write("node_start", mesh.node_start);
  out.write("nodes", coordinates, {std::ssize(mesh.nodes), 3});
  out.commit();
}

AdaptationState read_mesh(const std::filesystem::path& file, Mesh& mesh) {
  using Integers = std::vector<int>;
  const Hdf5Reader in(file);
  const auto kind = in.read<Integers>("shape_and_order");
  mesh.shape = static_cast<Shape>(kind.at(0));
  mesh.order = kind.at(1);
  mesh.geometry_error = in.read("geometry_error").at(0);
  mesh.vertices = in.read<Integers>("vertices");
  mesh.region = in.read<Integers>("region");
  mesh.facet_labels = in.read<Integers>("facet_labels");
  mesh.node_start = in.read<Extents>("node_start");
  const Matrix nodes = in.read_matrix("nodes");
  mesh.nodes.clear();
  for (int i = 0; i < nodes.rows(); ++i)
    mesh.nodes.push_back({nodes(i, 0), nodes(i, 1), nodes(i, 2)});
  const auto state = in.read<Integers>("degree_cycle_finished");
  return {state.at(0), state.at(1), state.at(2) != 0};
}

}  // namespace eigenbayes::detail

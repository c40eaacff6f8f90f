#include "problem/stored_mesh.hpp"

#include "core/checksum.hpp"
#include "io/hdf5_file.hpp"

namespace eigenbayes::detail {

std::uint64_t mesh_fingerprint(const Mesh& mesh, const Comm& comm) {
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
  if (!comm.is_root()) groups.clear();
  // As fingerprint() would give for the ranks' parts joined.
  std::uint64_t hash = 0;
  const auto add = [&](const auto&... sequences) {
    for (const std::span bytes : {std::as_bytes(std::span(sequences))...})
      hash += comm.sum(checksum<std::byte>(bytes, hash + comm.offset(std::ssize(bytes)))) + 1;
  };
  add(mesh.vertices, mesh.region, mesh.facet_labels, mesh.nodes, groups);
  return hash;
}

void write_mesh(const std::filesystem::path& file, const Mesh& mesh, const AdaptationState& state,
                const Comm& comm) {
  Vector coordinates;
  coordinates.reserve(3 * mesh.nodes.size());
  for (const Point& node : mesh.nodes)
    coordinates.insert(coordinates.end(), node.begin(), node.end());
  Extents starts(mesh.node_start.begin() + (comm.is_root() ? 0 : 1), mesh.node_start.end());
  for (const std::int64_t first = comm.offset(std::ssize(mesh.nodes));
       std::int64_t & start : starts)
    start += first;
  Hdf5Writer out(file, comm, Checksums::on);
  out.write("shape_and_order", std::vector{static_cast<int>(mesh.shape), mesh.order});
  out.write("degree_cycle_finished",
            std::vector{state.degree, state.cycle, state.finished ? 1 : 0});
  out.write("geometry_error", Vector{mesh.geometry_error});
  out.concatenate("vertices", mesh.vertices);
  out.concatenate("region", mesh.region);
  out.concatenate("facet_labels", mesh.facet_labels);
  out.concatenate("node_start", starts);
  out.concatenate("nodes", coordinates, 3);
  out.commit();
}

AdaptationState read_mesh(const std::filesystem::path& file, Mesh& mesh, const Comm& comm) {
  using Integers = std::vector<int>;
  Integers state;
  std::int64_t all_cells = 0;
  std::optional<Hdf5Reader> in;
  comm.together([&] {
    const auto kind = in.emplace(file).read<Integers>("shape_and_order");
    mesh.shape = static_cast<Shape>(kind.at(0));
    mesh.order = kind.at(1);
    mesh.geometry_error = in->read("geometry_error").at(0);
    state = in->read<Integers>("degree_cycle_finished");
    all_cells = in->extents("region").at(0);
  });
  const Range cells = comm.share(all_cells);
  const auto of_cells = [&](const char* name, int each) {
    return in->read_part<int>(name, {cells.begin * each, cells.end * each}, comm);
  };
  mesh.vertices = of_cells("vertices", mesh.reference().vertex_count());
  mesh.region = of_cells("region", 1);
  mesh.facet_labels = of_cells("facet_labels", mesh.reference().facet_count());

  // Each start is read once, and a rank's first is the last of those before it.
  Extents starts = in->read_part<std::int64_t>(
      "node_start", {comm.is_root() ? 0 : cells.begin + 1, cells.end + 1}, comm);
  const std::int64_t last = starts.empty() ? 0 : starts.back();
  const Extents lasts = comm.all_gather<std::int64_t>({&last, 1});
  if (!comm.is_root())
    starts.insert(starts.begin(), *std::max_element(lasts.begin(), lasts.begin() + comm.rank()));
  const Vector nodes = in->read_part<double>("nodes", {starts.front(), starts.back()}, comm);
  mesh.nodes.clear();
  for (std::size_t i = 0; i < nodes.size(); i += 3)
    mesh.nodes.push_back({nodes[i], nodes[i + 1], nodes[i + 2]});
  mesh.node_start.clear();
  for (const std::int64_t start : starts) mesh.node_start.push_back(start - starts.front());
  return {state.at(0), state.at(1), state.at(2) != 0};
}

}  // namespace eigenbayes::detail

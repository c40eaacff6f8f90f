#pragma once

#include <filesystem>

#include "mesh/mesh.hpp"

namespace eigenbayes::detail {

/// How far adaptation has come.
struct AdaptationState {
  int degree = 1;
  int cycle = 0;
  bool finished = false;
};

/// A hash of the cells, their shapes and their groups.
std::uint64_t mesh_fingerprint(const Mesh& mesh);

void write_mesh(const std::filesystem::path& file, const Mesh& mesh, const AdaptationState& state);
/// Reads the cells into a mesh that already has its groups, which refinement does not change.
AdaptationState read_mesh(const std::filesystem::path& file, Mesh& mesh);

}  // namespace eigenbayes::detail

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

// Each rank of `comm` has a run of the cells, and all calls are collective over it. Neither the
// hash nor the file depends on how many ranks there are.

/// A hash of the cells, their shapes and their groups.
std::uint64_t mesh_fingerprint(const Mesh& mesh, const Comm& comm = Comm());

void write_mesh(const std::filesystem::path& file, const Mesh& mesh, const AdaptationState& state,
                const Comm& comm = Comm());
/// Reads the cells into a mesh that already has its groups, which refinement does not change.
AdaptationState read_mesh(const std::filesystem::path& file, Mesh& mesh, const Comm& comm = Comm());

}  // namespace eigenbayes::detail

#include "mesh/gmsh_program.hpp"

#include <numbers>
#include <sstream>

#include "core/error.hpp"
#include "core/files.hpp"
#include "core/stop_signal.hpp"
#include "core/subprocess.hpp"
#include "mesh/gmsh_reader.hpp"

namespace eigenbayes::detail {
namespace {

/// In radians: at least 14 cells go round a circle.
constexpr double widest_arc = 0.45;
constexpr int most_retries = 2;

std::string first_error(const std::string& log) {
  std::istringstream lines(log);
  for (std::string line; std::getline(lines, line);) {
    if (line.starts_with("Error")) return line.substr(std::min(line.find(':') + 2, line.size()));
  }
  return {};
}

/// Each further `attempt` uses smaller cells on curves, and has Gmsh untangle them.
Mesh run_gmsh(const std::filesystem::path& drawing, const GmshSettings& settings, int attempt,
              const std::string& source) {
  const ScratchFolder scratch;
  const std::filesystem::path output = scratch.path() / "mesh.msh";
  // Settings in a second file override the drawing's own, which those on the command line do not.
  std::string overrides = fmt::format(
      "Mesh.ElementOrder = {}; Mesh.SecondOrderIncomplete = 0; Mesh.SaveAll = 1;\n"
      "Mesh.MshFileVersion = 4.1; Mesh.Binary = 1; General.NumThreads = 1;\n",
      settings.order);
  if (settings.size) {
    overrides += fmt::format(
        "Mesh.MeshSizeMax = {0}; Mesh.MeshSizeMin = Min(Mesh.MeshSizeMin, {0});\n", *settings.size);
  }
  // The built-in kernel's curvature is noisy, and integrating it to the default 1e-9 takes minutes.
  if (settings.tolerance) overrides += "Mesh.LcIntegrationPrecision = 1e-4;\n";
  if (attempt > 0) overrides += "Mesh.HighOrderOptimize = 1;\n";
  write_file(scratch.path() / "settings.geo", overrides);
  std::vector<std::string> command{
      "gmsh", std::filesystem::absolute(drawing), scratch.path() / "settings.geo", "-3", "-o",
      output};
  // Order 4 on arcs of angle t errs by about t^6 / 1e4 in the eigenvalues. That is held to a
  // hundredth of the tolerance.
  const double arc = std::min(widest_arc, std::pow(1e2 * settings.tolerance.value_or(1), 1.0 / 6)) /
                     (1 + 0.5 * attempt);
  if (settings.tolerance) {
    command.insert(command.end(), {"-clcurv", fmt::format("{:.0f}", 2 * std::numbers::pi / arc)});
  }

  const std::optional<ProgramResult> result = run_program(command);
  if (!result) {
    refuse(
        "{}: meshing this needs the program gmsh, which is not on the PATH. Install Gmsh, or "
        "give a .msh file.",
        source);
  }
  if (result->status != 0 && StopSignal::received())
    throw Interrupted("Stopped on request, while meshing.");
  const std::string error = first_error(result->output);
  if (result->status != 0 || !error.empty()) {
    refuse("{}: Gmsh could not mesh it: {}. Open the drawing in Gmsh to correct it.", source,
           error.empty() ? fmt::format("exit status {}", result->status) : error);
  }
  Mesh mesh = read_msh(output, source).finish(true);
  if (mesh.nodes.size() > mesh.vertices.size()) mesh.geometry_error = std::pow(arc, 6) / 1e4;
  return mesh;
}

}  // namespace

Mesh mesh_drawing(const std::filesystem::path& drawing, const GmshSettings& settings,
                  const std::string& source) {
  // Bending a cell onto the boundary can fold it, above all in thin curved walls.
  for (int attempt = 0;; ++attempt) {
    try {
      return run_gmsh(drawing, settings, attempt, source);
    } catch (const InvalidCell&) {
      if (attempt == most_retries) throw;
    }
  }
}

}  // namespace eigenbayes::detail

#pragma once

#include <filesystem>

#include "core/subprocess.hpp"
#include "mesh/raw_mesh.hpp"
#include "mesh/staged_drawing.hpp"

namespace eigenbayes::detail {

/// Gmsh reported an error.
struct GmshError : InputError {
  using InputError::InputError;
};

/// Runs the `gmsh` program on one drawing, as often as is needed. Unless the drawing is trusted, it
/// is screened first and the program runs in a Sandbox. The user's option files are never read.
class GmshProgram {
 public:
  enum class Job { mesh, save };
  struct Output {
    RawMesh mesh;  ///< with the elements of every entity, in a group or not
    std::string log;
  };

  /// `source` names the drawing in messages.
  GmshProgram(const std::filesystem::path& drawing, std::string source, bool trusted);
  /// For a file that is no script. `before` and `after` are the commands around its Merge.
  GmshProgram(const std::filesystem::path& data, std::string source, bool trusted,
              const std::string& before, const std::string& after);

  /// Reads the drawing and then `script`, and meshes it or saves what mesh it has.
  Output run(const std::string& script, Job job, const std::vector<std::string>& flags = {});

  /// Scripts of computed names are part of it only after a run.
  const StagedDrawing& drawing() const { return *staged_; }

 private:
  void stage(bool default_algorithms);
  /// Whether this Gmsh reads files of the extension as data, and not as a script.
  bool is_known(const std::string& extension);
  ProgramResult start(std::vector<std::string> arguments) const;
  /// start(), and once more in a looser sandbox if `gmsh` turns out to be a launcher.
  ProgramResult call(const std::vector<std::string>& arguments);

  ScratchFolder scripts_;
  ScratchFolder output_;  ///< the one folder where Gmsh can write
  std::filesystem::path drawing_;
  std::string source_;
  bool trusted_;
  bool is_launcher_ = false;  ///< whether `gmsh` must start other processes to start at all
  /// Whether this run untangles curved cells. Gmsh does that in the order of its nodes' addresses,
  /// which must then be repeatable.
  bool untangles_ = false;
  bool has_default_algorithms_ = false;
  std::optional<StagedDrawing> staged_;
};

}  // namespace eigenbayes::detail

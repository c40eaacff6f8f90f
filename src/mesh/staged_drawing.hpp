#pragma once

#include <filesystem>
#include <functional>
#include <optional>
#include <set>

#include "core/files.hpp"
#include "mesh/geo_lexer.hpp"

namespace eigenbayes::detail {

/// Copies of a drawing's scripts, line for line, which Gmsh reads in place of the originals.
///
/// Each Include and Merge in a copy is redirected into the scratch folder. Gmsh can therefore reach
/// no script that has not been screened, even by a computed name, and finds no option file beside
/// any. Commands that only write output are left out, `Exit` only ends the drawing, and nothing
/// silences Gmsh's messages.
class StagedDrawing {
 public:
  struct Options {
    /// Nothing is refused, and the scripts that the drawing includes are read where they are.
    bool trusted = false;
    /// Leaves out the choice of algorithms and optimisers, of which a build may lack some.
    bool default_algorithms = false;
    /// The script that is read in place of `Exit`.
    std::filesystem::path at_exit;
    /// Whether Gmsh reads files of this extension as data.
    std::function<bool(const std::string& extension)> is_known;
  };

  /// A command that was left out because it writes a file.
  struct SkippedOutput {
    std::string place;  ///< its script and line
    std::string command;
    std::optional<std::string> name;  ///< of the file, without its folder, unless it is computed
  };

  StagedDrawing(const std::filesystem::path& drawing, Options options);

  /// The copy of the drawing itself.
  const std::filesystem::path& path() const { return path_; }
  const std::vector<SkippedOutput>& skipped() const { return skipped_; }
  /// Whether the drawing uses Plugin(Crack).
  bool opens_cracks() const { return opens_cracks_; }
  /// Stages the files that Gmsh's log says it missed. False if there is none to add.
  bool supply_missing(const std::string& log);
  /// A message of Gmsh with the originals' names in it.
  std::string with_original_names(std::string message) const;

 private:
  class Copier;
  /// A file as a script names it, made absolute.
  struct Reference {
    bool is_merged;
    std::string name;
    auto operator<=>(const Reference&) const = default;
  };

  std::string mirror(bool is_merged) const;
  std::string staged_name(const Reference& file) const;
  bool is_data(const std::filesystem::path& file, const std::string& place) const;
  /// `place` is where the file is named. False if it is staged already, or is no file.
  bool stage(const Reference& file, const std::string& place);

  Options options_;
  ScratchFolder scratch_;
  std::filesystem::path drawing_;
  std::filesystem::path path_;
  std::set<Reference> staged_;
  std::vector<SkippedOutput> skipped_;
  bool opens_cracks_ = false;
};

}  // namespace eigenbayes::detail

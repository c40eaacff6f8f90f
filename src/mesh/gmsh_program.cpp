#include "mesh/gmsh_program.hpp"

#include <csignal>
#include <cstring>

#include "core/error.hpp"
#include "core/sandbox.hpp"
#include "core/stop_signal.hpp"
#include "core/text.hpp"
#include "mesh/file_formats.hpp"
#include "mesh/geo_side_effects.hpp"
#include "mesh/gmsh_elements.hpp"
#include "mesh/gmsh_reader.hpp"

namespace eigenbayes::detail {
namespace {

/// A status above this is that of a signal.
constexpr int signalled = 128;
/// Room for a path and a sentence.
constexpr std::size_t longest_error = 600;

/// Settings in a later file override the drawing's own, which those on the command line do not.
constexpr std::string_view output_settings =
    "Mesh.Format = 1; Mesh.MshFileVersion = 4.1; Mesh.Binary = 1; Mesh.SaveAll = 1;\n"
    "Mesh.NbPartitions = 0; General.NumThreads = 1;\n";

bool has(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}

/// Gmsh's errors, one to an entry.
std::vector<std::string> errors_in(const std::string& log) {
  constexpr std::string_view lead = "Error   : ";
  std::vector<std::string> errors;
  for (std::size_t at = log.find(lead); at != std::string::npos; at = log.find(lead, at)) {
    at += lead.size();
    errors.push_back(log.substr(at, log.find_first_of("\r\n", at) - at));
  }
  return errors;
}

bool lacks_algorithm(const std::string& error) {
  return has(error, "Netgen") || has(error, "compiled") || has(error, "algorithm requires");
}

std::string diagnosis(const std::vector<std::string>& errors, int status) {
  if (errors.empty() && status > signalled)
    return fmt::format("it ended with the signal \"{}\"", strsignal(status - signalled));
  if (errors.empty())
    return status == 0 ? "it wrote no mesh" : fmt::format("exit status {}", status);
  // The line comes in a message of its own, after the cause.
  const bool line_follows =
      !has(errors[0], "', line ") && errors.size() > 1 && has(errors[1], "', line ");
  return line_follows ? errors[0] + "; " + errors[1] : errors[0];
}

}  // namespace

GmshProgram::GmshProgram(const std::filesystem::path& drawing, std::string source, bool trusted)
    : drawing_(drawing), source_(std::move(source)), trusted_(trusted) {
  stage(false);
}

GmshProgram::GmshProgram(const std::filesystem::path& data, std::string source, bool trusted,
                         const std::string& before, const std::string& after)
    : drawing_(scripts_.path() / "import.geo"), source_(std::move(source)), trusted_(trusted) {
  const std::string extension = lowercase(data.extension().string());
  if (!is_known(extension)) {
    refuse("{}: this Gmsh does not read {} files. Convert the file to another format.", source_,
           extension);
  }
  create_symlink(absolute(data), scripts_.path() / ("file" + extension));
  write_file(drawing_, fmt::format("{}\nMerge \"file{}\";\n{}\n", before, extension, after));
  stage(false);
}

void GmshProgram::stage(bool default_algorithms) {
  has_default_algorithms_ = default_algorithms;
  staged_.emplace(
      drawing_, StagedDrawing::Options{trusted_, default_algorithms, scripts_.path() / "exit.geo",
                                       [this](const std::string& name) { return is_known(name); }});
}

bool GmshProgram::is_known(const std::string& extension) {
  const std::filesystem::path probe = scripts_.path() / ("probe" + extension);
  const std::optional<FileFormat> format = file_format(probe);
  if (format && format->is_always_known && extension == lowercase(extension)) return true;
  write_file(probe, "Printf(StrCat(\"read as \", \"a script\"));\n");
  return !has(call({probe, "-parse_and_exit"}).output, "read as a script");
}

ProgramResult GmshProgram::start(std::vector<std::string> arguments) const {
  arguments.insert(arguments.begin(), "gmsh");
  const Sandbox sandbox(output_.path(), !is_launcher_);
  const std::optional<ProgramResult> result =
      run_program(std::move(arguments), {{"GMSH_HOME=" + scripts_.path().string(),
                                          "GMSHPLUGINSHOME", "TMPDIR=" + output_.path().string()},
                                         trusted_ ? nullptr : &sandbox,
                                         untangles_});
  if (!result) {
    refuse(
        "{}: meshing this needs the program gmsh, which is not on the PATH. Install Gmsh, or "
        "give a .msh file.",
        source_);
  }
  if (StopSignal::received()) throw Interrupted("Stopped on request, while meshing.");
  return *result;
}

// Whether `gmsh` is a launcher is decided without the drawing, so that no drawing can loosen the
// sandbox.
ProgramResult GmshProgram::call(const std::vector<std::string>& arguments) {
  ProgramResult result = start(arguments);
  if (trusted_ || result.status == 0 || has(result.output, "Info    : ")) return result;
  if (start({"-version"}).status == 0) return result;
  if (!std::exchange(is_launcher_, true)) return call(arguments);
  refuse(
      "{}: the gmsh on the PATH does not start while it is kept from writing files: {}. Put Gmsh's "
      "own executable first on the PATH, or pass --trust-drawing if you trust the file's author.",
      source_, excerpt(result.output, longest_error));
}

GmshProgram::Output GmshProgram::run(const std::string& script, Job job,
                                     const std::vector<std::string>& flags) {
  const std::filesystem::path settings = scripts_.path() / "settings.geo";
  const std::filesystem::path mesh = output_.path() / "mesh.msh";
  write_file(settings, fmt::format("{}{}\n", output_settings, script));
  write_file(scripts_.path() / "exit.geo",
             fmt::format("{}{}\n{}\nSave {};\nExit;\n", output_settings, script,
                         job == Job::mesh ? "Mesh 3;" : "", geo_string(absolute(mesh).string())));
  remove(mesh);
  untangles_ = has(script, "HighOrderOptimize");
  std::vector<std::string> arguments{staged_->path(), settings, "-o", mesh,
                                     job == Job::mesh ? "-3" : "-save"};
  arguments.insert(arguments.end(), flags.begin(), flags.end());

  ProgramResult result = call(arguments);
  while (staged_->supply_missing(result.output)) result = call(arguments);
  if (result.status == signalled + SIGSYS)
    refuse_side_effect(source_, "Gmsh was stopped as it tried to run a program");
  const std::vector<std::string> errors = errors_in(result.output);
  if (result.status == 0 && errors.empty() && exists(mesh))
    return {read_msh(mesh, source_, Writer::gmsh_program), std::move(result.output)};
  if (!has_default_algorithms_ && std::ranges::any_of(errors, lacks_algorithm)) {
    stage(true);
    return run(script, job, flags);
  }
  std::string cause = staged_->with_original_names(diagnosis(errors, result.status));
  const std::string link = canonical(scripts_.path()) / "file";
  if (const std::size_t at = cause.find(link); at != std::string::npos)
    cause.replace(at, link.size(), std::filesystem::path(source_).stem());
  // Newer versions fail to curve these before the reader could refuse them.
  if (has(cause, "for prisms")) refuse("{}: {}", source_, prism_refusal);
  throw GmshError(fmt::format("{}: Gmsh could not mesh it: {}. {}", source_,
                              excerpt(cause, longest_error),
                              cause.starts_with("Physical") && has(cause, "already exists")
                                  ? "Add to a group that exists with += in place of =."
                                  : "Open the file in Gmsh to correct it."));
}

}  // namespace eigenbayes::detail

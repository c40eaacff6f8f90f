#include "app/command_line.hpp"

#include <CLI/CLI.hpp>

#include "app/starter_cases.hpp"
#include "core/error.hpp"
#include "core/text.hpp"
#include "core/version.hpp"

namespace eigenbayes::detail {
namespace {

/// CLI11 takes a leading 0 for octal. Returns what is wrong, or nothing.
std::string as_decimal(std::string& text) {
  if (text.starts_with('+')) text.erase(0, 1);
  if (text.empty() || text.find_first_not_of("0123456789") != std::string::npos)
    return fmt::format("\"{}\" is not a whole number in digits", excerpt(text));
  text.erase(0, std::min(text.find_first_not_of('0'), text.size() - 1));
  return {};
}

/// The commands and their flags.
class CommandLine {
 public:
  explicit CommandLine(Request& request) : request_(request) {
    app.set_version_flag("--version", version());
    app.require_subcommand(1);
    app.footer(
        "PETSc and SLEPc options go after --.\n"
        "Exit status: 0 done, 1 failure, 2 bad input, 3 chains not converged, 75 stopped.");
    add_case_command(Verb::run, "run", "Infer the unknown from the data");
    add_case_command(Verb::check, "check", "Validate a case, and show its unknowns and sizes");
    add_case_command(Verb::basis, "basis", "Compute the eigenpairs and prior draws only");
    add_case_command(Verb::simulate, "simulate", "Write observations.csv from [truth]");
    CLI::App* study = add_case_command(Verb::study, "study",
                                       "Repeat on fresh synthetic data, and write study.csv");
    study->add_option("--vary", request.vary, "The key to vary, and its values")
        ->type_name("KEY=A,B,...");
    study->add_option("--replicates", request.replicates, "Data sets for each value (default: 100)")
        ->transform(CLI::Validator(as_decimal, ""))
        ->check(CLI::Range(1, most_replicates));
    add_case_command(Verb::place, "place", "Choose where to put sensors, and write sensors.csv")
        ->add_option("--sensors", request.sensors, "How many to add")
        ->transform(CLI::Validator(as_decimal, ""))
        ->required();
    add_command(Verb::report, "report", "Write report.html from a result folder")
        ->add_option("folder", request.folder, "The result folder")
        ->required();
    CLI::App* init = add_command(Verb::init, "init", "Write a commented case that runs as it is");
    init->add_option("model", request.model, "The kind of problem")
        ->required()
        ->check(CLI::IsMember(starter_names()));
    init->add_option("folder", request.folder, "Where to write it (default: here)");
    init->preparse_callback([this](std::size_t /*left*/) { request_.folder = "."; });
  }

  CLI::App app{"Bayesian inverse problems of PDEs: a hidden field with honest error bars.",
               "eigenbayes"};

 private:
  CLI::App* add_command(Verb verb, const char* name, const char* job) {
    CLI::App* command = app.add_subcommand(name, job);
    command->callback([this, verb] { request_.verb = verb; });
    command->add_flag("--quiet,-q", request_.quiet, "Print errors only");
    command->add_flag_callback(
        "--overwrite", [this] { request_.existing = Existing::overwrite; },
        "Replace this program's earlier files in the folder");
    return command;
  }

  CLI::App* add_case_command(Verb verb, const char* name, const char* job) {
    CLI::App* command = add_command(verb, name, job);
    command
        ->add_option_function<std::string>(
            "case", [this](const std::string& file) { request_.source.file = file; },
            "The case file")
        ->required();
    command->add_option("--output,-o", request_.folder, "The result folder (default: results)")
        ->type_name("DIR");
    command
        ->add_option("--set", request_.source.overrides,
                     "Change one key of the case; may be repeated")
        ->type_name("KEY=VALUE")
        ->allow_extra_args(false);
    command
        ->add_flag_callback(
            "--resume", [this] { request_.existing = Existing::resume; },
            "Continue from the folder's checkpoint, if it has one")
        ->excludes("--overwrite");
    command
        ->add_option("--reuse", request_.reuse,
                     "Take the basis and G from an earlier result folder")
        ->type_name("DIR");
    command->add_flag("--trust-drawing", request_.trusts_drawing,
                      "Let the case's drawing run commands and write files");
    return command;
  }

  Request& request_;
};

}  // namespace

std::optional<Request> parse_command_line(std::vector<std::string> arguments, bool speaks) {
  Request request;
  const auto dashes = std::find(arguments.begin(), arguments.end(), "--");
  if (dashes != arguments.end()) request.petsc_options.assign(dashes + 1, arguments.end());
  arguments.erase(dashes, arguments.end());
  const bool bare = arguments.empty();
  std::reverse(arguments.begin(), arguments.end());
  CommandLine line(request);
  try {
    line.app.parse(arguments);
  } catch (const CLI::Success& answer) {
    if (speaks) line.app.exit(answer);
    return std::nullopt;
  } catch (const CLI::ParseError& error) {
    if (bare) refuse("a command is needed.\n{}", line.app.help());
    refuse("{}. See eigenbayes --help.", error.what());
  }
  // As from a shell variable that was never set.
  if (request.folder.empty()) refuse("the folder's name is empty. Give one, or . for this folder.");
  return request;
}

}  // namespace eigenbayes::detail

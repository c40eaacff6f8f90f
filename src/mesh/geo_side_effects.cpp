#include "mesh/geo_side_effects.hpp"

#include <map>
#include <set>

#include "core/error.hpp"

namespace eigenbayes::detail {
namespace {

using Kind = GeoToken::Kind;
using Deeds = std::map<std::string_view, std::string_view>;

/// Gmsh does not reserve these words, so a drawing may also use them as variables.
const Deeds commands{{"System", "runs a command"},
                     {"SystemCall", "runs a command"},
                     {"NonBlockingSystemCall", "runs a command"}};

const Deeds keywords{{"OnelabRun", "runs a program"},
                     {"ExternalProcess", "runs a program"},
                     {"AutomaticMeshSizeField", "writes files"}};

/// These only work on the mesh or on views, such as one of cell sizes.
const std::set<std::string_view> harmless_plugins{
    "AnalyseMeshQuality", "Annotate",          "Crack",      "Integrate",
    "MathEval",           "MeshSizeFieldView", "MeshVolume", "MinMax",
    "ModifyComponents",   "NewView",           "Smooth"};

/// Some of these come in a series, numbered from 0.
const Deeds options{{"LogFileName", "names a file to write"},
                    {"ErrorFileName", "names a file to write"},
                    {"TmpFileName", "names a file to write"},
                    {"OptionsFileName", "names a file to write"},
                    {"SessionFileName", "names a file to write"},
                    {"SocketName", "names a socket to open"},
                    {"CommandLine", "names a command to run"},
                    {"ParameterCommand", "names a command to run"},
                    {"Executable", "names a program to run"},
                    {"Extension", "names the files that start a program"},
                    {"RemoteLogin", "names a command to run"}};

/// A list of options that Gmsh saved has them all, at their defaults.
bool is_default_name(const GeoToken& value) {
  if (value.kind != Kind::string) return false;
  const std::string_view name = value.unquoted();
  return name.empty() || name == ".pro" ||
         (name.starts_with(".gmsh") && name.find('/') == std::string_view::npos);
}

bool is_command(const GeoStatement& statement, int i) {
  return statement.takes_text(i) ||
         (statement[i + 1].text == "(" && statement[i + 2].kind == Kind::string);
}

std::optional<std::string> side_effect(const GeoStatement& statement, int i) {
  const std::string_view word = statement[i].text;
  const auto deed = [&](const Deeds& deeds, std::string_view key) -> std::optional<std::string> {
    const auto found = deeds.find(key);
    if (found == deeds.end()) return std::nullopt;
    return fmt::format("{} {}", word, found->second);
  };
  if (keywords.contains(word)) return deed(keywords, word);
  if (word == "Plugin" && !harmless_plugins.contains(statement[i + 2].text))
    return "this plugin could write files";
  if (word == "StringToName" || word == "S2N") {
    int last = statement.closing(i + 1);
    while (statement[last + 1].text == "~") last = statement.closing(last + 2);
    if (!statement.takes_text(last) || statement[i - 1].text == "For") return std::nullopt;
    return fmt::format("{} computes the name of a command, which could be any", word);
  }
  if (statement.sets_option(i)) {
    if (is_default_name(statement[i + 2])) return std::nullopt;
    return deed(options, word.substr(0, word.find_last_not_of("0123456789") + 1));
  }
  return is_command(statement, i) ? deed(commands, word) : std::nullopt;
}

}  // namespace

std::optional<int> find_output(const GeoStatement& statement) {
  for (int i = 0; i < statement.size(); ++i) {
    const std::string_view word = statement[i].text;
    if (word == "Printf" && statement[statement.closing(i + 1) + 1].text == ">") return i;
    if ((word == "Save" || word == "Print" || word == "CreateDir") && is_command(statement, i))
      return i;
  }
  return std::nullopt;
}

void refuse_side_effects(const GeoStatement& statement, const std::string& source) {
  for (int i = 0; i < statement.size(); ++i) {
    if (statement[i].kind != Kind::word) continue;
    if (const std::optional<std::string> deed = side_effect(statement, i))
      refuse_side_effect(fmt::format("{}:{}", source, statement[i].line), *deed);
  }
}

void refuse_side_effect(const std::string& place, std::string_view deed) {
  refuse(
      "{}: {}, and a drawing may not run commands or write files. Remove that, or pass "
      "--trust-drawing if you trust the drawing's author.",
      place, deed);
}

}  // namespace eigenbayes::detail

#include "mesh/cad_unit.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <cmath>
#include <fstream>
#include <map>
#include <vector>

#include "core/text.hpp"

namespace eigenbayes::detail {
namespace {

constexpr auto npos = std::string::npos;

/// The units of IGES, in the order of their flags from 1. The third stands for a unit given by
/// name.
const std::array<CadUnit, 11> units{{{"inches", 25.4},
                                     {"millimetres", 1},
                                     {"", 0},
                                     {"feet", 304.8},
                                     {"miles", 1609344},
                                     {"metres", 1e3},
                                     {"kilometres", 1e6},
                                     {"mils", 0.0254},
                                     {"micrometres", 1e-3},
                                     {"centimetres", 10},
                                     {"microinches", 2.54e-5}}};
constexpr std::array iges_names{"inch", "mm",  "in", "ft", "mi", "m",
                                "km",   "mil", "um", "cm", "uin"};

/// The text between the first `lead` and the next of the characters `ends`.
std::string after(const std::string& text, std::string_view lead, const char* ends) {
  const std::size_t at = text.find(lead);
  if (at == npos) return {};
  const std::size_t first = at + lead.size();
  return text.substr(first, text.find_first_of(ends, first) - first);
}

/// The records of a STEP file that concern units, without their blanks.
class StepUnits {
 public:
  explicit StepUnits(const std::filesystem::path& file) {
    std::ifstream stream(file);
    for (std::string record; std::getline(stream, record, ';');) {
      if (record.find("_UNIT") == npos) continue;
      std::erase_if(record, [](unsigned char c) { return std::isspace(c) != 0; });
      if (assigned_.empty()) assigned_ = after(record, "GLOBAL_UNIT_ASSIGNED_CONTEXT((", ")");
      records_['#' + after(record, "#", "=")] = record;
    }
  }

  /// Zero if it is not understood.
  double millimetres() const {
    for (std::size_t at = assigned_.find('#'); at != npos; at = assigned_.find('#', at + 1)) {
      const std::string unit = assigned_.substr(at, assigned_.find(',', at) - at);
      if (record(unit).find("LENGTH_UNIT(") != npos) return size_of(unit, most_conversions);
    }
    return 0;
  }

 private:
  /// A foot may be given in inches, and those in millimetres. The limit ends a cycle.
  static constexpr int most_conversions = 4;

  std::string record(const std::string& name) const {
    const auto found = records_.find(name);
    return found == records_.end() ? "" : found->second;
  }

  double size_of(const std::string& name, int conversions) const {
    static const std::map<std::string, double> prefixes{
        {".NANO.", 1e-6}, {".MICRO.", 1e-3}, {".MILLI.", 1}, {".CENTI.", 10},
        {".DECI.", 100},  {"$", 1e3},        {".KILO.", 1e6}};
    const auto prefix = prefixes.find(after(record(name), "SI_UNIT(", ","));
    if (prefix != prefixes.end()) return prefix->second;
    if (conversions == 0) return 0;
    const std::string measure =
        record('#' + after(after(record(name), "CONVERSION_BASED_UNIT(", ";"), ",#", ")"));
    return std::strtod(after(measure, "LENGTH_MEASURE(", ")").c_str(), nullptr) *
           size_of('#' + after(measure, "),#", ")"), conversions - 1);
  }

  std::string assigned_;  ///< the units of the first context, as "#7,#8,#9"
  std::map<std::string, std::string> records_;
};

/// The parameters of an IGES file's global section. A string is written as in 2HMM.
std::vector<std::string> iges_parameters(const std::filesystem::path& file) {
  constexpr std::size_t section_column = 72;
  std::string text;
  std::ifstream stream(file);
  for (std::string line; std::getline(stream, line) && line.size() > section_column;) {
    if (line[section_column] == 'D') break;
    if (line[section_column] == 'G') text += line.substr(0, section_column);
  }
  const char separator = text.starts_with("1H") ? text[2] : ',';
  std::vector<std::string> parameters(1);
  for (std::size_t at = 0; at < text.size(); ++at) {
    if (text[at] == separator) {
      parameters.emplace_back();
    } else if (text[at] == 'H') {
      parameters.back() = text.substr(at + 1, std::strtoul(parameters.back().c_str(), nullptr, 10));
      at += parameters.back().size();
    } else if (text[at] != ' ') {
      parameters.back() += text[at];
    }
  }
  return parameters;
}

double iges_millimetres(const std::filesystem::path& file) {
  constexpr std::size_t flag_position = 13;  // the unit's name follows it
  const std::vector<std::string> parameters = iges_parameters(file);
  if (parameters.size() < flag_position + 2) return 0;
  const std::string& flag = parameters[flag_position];
  std::size_t index = flag.empty() ? 0 : std::strtoul(flag.c_str(), nullptr, 10) - 1;
  if (index == 2) {
    const std::string name = lowercase(parameters[flag_position + 1]);
    index = name == "in" ? 0 : std::ranges::find(iges_names, name) - iges_names.begin();
  }
  return index < units.size() ? units[index].millimetres : 0;
}

}  // namespace

std::optional<CadUnit> declared_unit(const std::filesystem::path& file) {
  const std::string extension = lowercase(file.extension().string());
  const bool is_step = extension == ".step" || extension == ".stp";
  if (!is_step && extension != ".iges" && extension != ".igs") return std::nullopt;
  double size = is_step ? StepUnits(file).millimetres() : iges_millimetres(file);
  if (!(size > 0 && std::isfinite(size))) size = 1;  // as OpenCASCADE assumes
  constexpr double rounding = 1e-9;
  for (const CadUnit& unit : units) {
    if (std::abs(unit.millimetres / size - 1) < rounding) return unit;
  }
  return CadUnit{fmt::format("units of {:g} mm", size), size};
}

}  // namespace eigenbayes::detail

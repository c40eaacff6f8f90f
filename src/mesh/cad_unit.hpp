#pragma once

#include <filesystem>
#include <optional>
#include <string>

namespace eigenbayes::detail {

struct CadUnit {
  std::string name;
  double millimetres;
};

/// The unit of length that a STEP or IGES file declares: of an assembly, the first. Other formats
/// have none.
std::optional<CadUnit> declared_unit(const std::filesystem::path& file);

}  // namespace eigenbayes::detail

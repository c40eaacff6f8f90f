#pragma once

#include "config/unknown_section.hpp"

namespace eigenbayes::detail {

/// The [[functional]] tables of a case whose model and unknowns have been read.
std::vector<FunctionalOptions> read_functionals(Section& root, const DeclaredUnknowns& declared,
                                                const Case& setup);

}  // namespace eigenbayes::detail

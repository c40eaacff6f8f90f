#pragma once

#include "config/section.hpp"
#include "problem/case.hpp"

namespace eigenbayes::detail {

/// Reads [truth] for a case whose model and unknowns have been read.
TruthOptions read_truth(Section& root, const Case& setup);

}  // namespace eigenbayes::detail

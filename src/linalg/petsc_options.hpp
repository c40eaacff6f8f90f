#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/comm.hpp"

namespace eigenbayes::detail {

// The options that the user gave to PETSc and SLEPc. There are none without a PetscSession.

/// The value of an option such as "-eps_type", which is empty for a flag. It then counts as used.
std::optional<std::string> petsc_option(const char* name);
/// Whether the name of any option begins like this.
bool has_petsc_options(std::string_view prefix);
/// Gives an option a value unless it has one. It is never reported as unused.
void set_default_petsc_option(const char* name, const char* value);
/// Those that no rank has used. Collective.
std::vector<std::string> unused_petsc_options(const Comm& comm);

}  // namespace eigenbayes::detail

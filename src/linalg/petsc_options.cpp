#include "linalg/petsc_options.hpp"

#include <sstream>

#include "linalg/petsc_handle.hpp"

namespace eigenbayes::detail {
namespace {

std::vector<std::string> option_names() {
  char* text = nullptr;
  check(PetscOptionsGetAll(nullptr, &text));
  std::istringstream words(text);
  check(PetscFree(text));
  std::vector<std::string> names;
  for (std::string word; words >> word;) {
    PetscBool is_name = PETSC_FALSE;
    check(PetscOptionsValidKey(word.c_str(), &is_name));
    if (is_name == PETSC_TRUE) names.push_back(word);
  }
  return names;
}

}  // namespace

std::optional<std::string> petsc_option(const char* name) {
  const char* value = nullptr;
  PetscBool given = PETSC_FALSE;
  check(PetscOptionsFindPair(nullptr, nullptr, name, &value, &given));
  if (given == PETSC_FALSE) return std::nullopt;
  return value == nullptr ? "" : value;
}

bool has_petsc_options(std::string_view prefix) {
  return PetscInitializeCalled == PETSC_TRUE &&
         std::ranges::any_of(option_names(),
                             [&](const std::string& name) { return name.starts_with(prefix); });
}

void set_default_petsc_option(const char* name, const char* value) {
  if (petsc_option(name)) return;
  check(PetscOptionsSetValue(nullptr, name, value));
  petsc_option(name);
}

std::vector<std::string> unused_petsc_options(const Comm& comm) {
  std::vector<std::string> names = option_names();
  comm.broadcast(names);
  std::erase_if(names, [&](const std::string& name) {
    PetscBool used = PETSC_FALSE;
    check(PetscOptionsUsed(nullptr, name.c_str() + 1, &used));
    return comm.any(used == PETSC_TRUE);
  });
  return names;
}

}  // namespace eigenbayes::detail

#pragma once

#include "config/section.hpp"
#include "problem/case.hpp"
#include "problem/case_builder.hpp"

namespace eigenbayes::detail {

/// The [unknown.NAME] tables, as far as they can be read before the model says where each stands.
struct DeclaredUnknowns {
  std::vector<std::string> fields;
  std::vector<HistoryPriorOptions> histories;
  std::vector<Number> numbers;

  bool empty() const { return fields.empty() && histories.empty() && numbers.empty(); }
  /// The fields', the histories' and the numbers', in that order.
  std::vector<std::string> names() const;
  /// What the model's expressions may use beyond x, y and z.
  std::vector<std::string> variables(std::span<const HistoryOptions> known) const;
};

/// Of the unknown numbers: first those that enter linearly, and then the others.
std::vector<std::string> number_names(const UnknownOptions& unknowns);

/// Whether the initial state, or a steady model's conductivity, is left out. It is then the unknown
/// that [prior] describes, and is named "field".
bool leaves_a_field_to_prior(const EquationOptions& equation);

DeclaredUnknowns declare_unknowns(Section& root, std::span<const HistoryOptions> known);

/// Gives an equation its unknowns, and returns those that are no fields, in their order. Refuses
/// one that it does not use.
UnknownOptions place_unknowns(Section& root, const DeclaredUnknowns& declared,
                              EquationOptions& equation);

/// Reads the priors of [prior] and of the named fields into the case, whose model has been read.
void read_fields(Section& root, const DeclaredUnknowns& declared, Command command, Case& setup);

}  // namespace eigenbayes::detail

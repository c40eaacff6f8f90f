#include "app/case_words.hpp"

#include <fmt/ranges.h>

#include "config/unknown_section.hpp"
#include "inference/kernel.hpp"
#include "problem/case.hpp"

namespace eigenbayes::detail {
namespace {

using Words = std::vector<std::string>;

/// The unknowns of the noise and the prior that no method treats as linear.
Words scales_of(const Case& setup) {
  Words words;
  for (const std::string& name : setup.unknowns.shape_names())
    words.push_back("the prior's " + name);
  if (std::ranges::any_of(setup.unknowns.fields, &PriorOptions::infer_scale))
    words.emplace_back("the prior's scale");
  const DataOptions& data = setup.data;
  if (data.infer_sigma) words.emplace_back("sigma");
  if (data.infer_correlation_time) {
    words.emplace_back("the noise's correlation time");
  } else if (data.infer_sigma && !data.correlation_time && setup.model.physics &&
             setup.model.physics->traits().has_time) {
    words.emplace_back("the noise's correlation time (if sensors are read repeatedly)");
  }
  return words;
}

}  // namespace

std::string unknowns_in_words(const Case& setup) {
  const UnknownOptions& unknowns = setup.unknowns;
  Words words;
  for (int k = 0; const PriorOptions& field : unknowns.fields) {
    if (!setup.model.physics) return "a field";
    const bool is_initial = setup.model.physics->role(k++).is_initial;
    words.push_back(field.key != "prior" ? "the field " + field.name
                    : is_initial         ? "the initial state"
                                         : "the conductivity");
  }
  for (const HistoryPriorOptions& history : unknowns.histories)
    words.push_back("the history " + history.name);
  for (const std::string& name : number_names(unknowns)) words.push_back("the number " + name);
  if (setup.data.offset > 0) words.emplace_back("each sensor's offset");
  std::ranges::move(scales_of(setup), std::back_inserter(words));
  return words.empty() ? "nothing" : fmt::to_string(fmt::join(words, ", "));
}

std::string method_in_words(const Case& setup) {
  const InferenceOptions& inference = setup.inference;
  if (inference.method == MethodKind::laplace) return "laplace, a Gaussian around the mode";
  if (inference.method == MethodKind::chains) {
    const auto sampler = static_cast<std::size_t>(inference.sampler.method.value());
    return fmt::format("{}, by Markov chains", all_samplers()[sampler].name);
  }
  Words numbers;
  for (const Number& number : setup.unknowns.numbers) numbers.push_back(number.name);
  std::ranges::move(scales_of(setup), std::back_inserter(numbers));
  if (numbers.empty()) return "conjugate, exact and without chains";
  return fmt::format("conjugate, without chains, by quadrature over {}", fmt::join(numbers, ", "));
}

}  // namespace eigenbayes::detail

#include "config/unknown_section.hpp"

#include <fmt/format.h>

#include "config/sections.hpp"
#include "config/shared_keys.hpp"
#include "io/arviz.hpp"

namespace eigenbayes::detail {
namespace {

constexpr std::size_t most_unknowns = 200;
/// Each of these takes a block of every solve, or a prior on the whole mesh.
constexpr std::size_t most_functions = 20;
constexpr Bounds finite{-prior_sizes.highest, prior_sizes.highest};

/// [truth] and the results use these for other things.
constexpr std::array reserved_names{"t", "field", "points", "design", "times", "state"};

enum class Kind { number, history, series, matern, regions };

NumberPrior read_number(Section& entry) {
  constexpr const char* advice =
      "Give a number median and factor (log-normal), mean and sd (normal), or lower and upper "
      "(uniform).";
  const auto pair = [&](const char* first, const char* second, Bounds of_first, Bounds of_second) {
    entry.require(first, advice).require(second, advice);
    return std::pair(entry.number(first, of_first).value(),
                     entry.number(second, of_second).value());
  };
  if (entry.has("lower") || entry.has("upper")) {
    const auto [lower, upper] = pair("lower", "upper", finite, finite);
    if (lower >= upper) entry.reject("upper", "must be above `lower`.");
    return NumberPrior::uniform(lower, upper);
  }
  if (entry.has("median") || entry.has("factor") || !(entry.has("mean") || entry.has("sd"))) {
    constexpr double widest_factor = 1e6;
    const auto [median, factor] = pair("median", "factor", prior_sizes, {0, widest_factor, true});
    if (factor <= 1) {
      entry.reject("factor",
                   "must be above 1. It is what one sd multiplies by: 1.1 is give or take 10%.");
    }
    return NumberPrior::log_normal(median, factor);
  }
  const auto [mean, sd] = pair("mean", "sd", finite, prior_sizes);
  return NumberPrior::normal(mean, sd);
}

HistoryPriorOptions read_history(Section& entry, const std::string& name) {
  entry.require("nu", "Give the smoothness, such as 1.5.")
      .require("length", "Give the time over which the history changes.")
      .require("sd", "Give the size of its changes.");
  if (entry.says("length", "infer") || entry.is_table("length") || entry.is_list("length")) {
    entry.reject("length",
                 "must be one number for a history. Only a field's can be inferred or listed. To "
                 "choose among a few, compare the log_evidence of their runs.");
  }
  HistoryPriorOptions options{
      name,
      {entry.number("nu", {0, MaternProcess::largest_nu, true}).value(),
       entry.number("length", Bounds::positive()).value(), entry.number("sd", prior_sizes).value()},
      entry.choice_or("link", {"identity", "exp", "softplus"}, Link::identity)};
  entry.allow_variables({"t"});
  options.mean = read_function_of_time(entry, "mean");
  return options;
}

Section entry_of(Section& root, const std::string& name) {
  return root.child("unknown", {})
      .child(name, {"kind", "median", "factor", "lower", "upper", "mean", "sd", "link", "nu",
                    "length", "angle", "alpha", "scale", "shift", "modes", "boundary", "blocks"});
}

void warn_of_missing_logarithm(const PriorOptions& prior, Case& setup) {
  constexpr double largest_likely = 30;  // e^30 is above any material's constant in SI units
  if (prior.link != Link::exp || !prior.mean || !prior.mean->everywhere.is_constant()) return;
  if (const double mean = prior.mean->everywhere({}); mean > largest_likely) {
    setup.warnings.push_back(fmt::format(
        "{0} is the mean of the logarithm, so the field is about {1:.0e}. If it is about {2:g}, "
        "write \"log({2:g})\".",
        prior.mean->origin, std::exp(mean), mean));
  }
}

}  // namespace

std::vector<std::string> DeclaredUnknowns::names() const {
  std::vector<std::string> all = fields;
  for (const HistoryPriorOptions& history : histories) all.push_back(history.name);
  for (const Number& number : numbers) all.push_back(number.name);
  return all;
}

std::vector<std::string> DeclaredUnknowns::variables(std::span<const HistoryOptions> known) const {
  std::vector<std::string> all{"t"};
  for (const HistoryOptions& history : known) all.push_back(history.name);
  std::ranges::move(names(), std::back_inserter(all));
  return all;
}

std::vector<std::string> number_names(const UnknownOptions& unknowns) {
  std::vector<std::string> names;
  for (const auto* numbers : {&unknowns.constants, &unknowns.numbers}) {
    for (const Number& number : *numbers) names.push_back(number.name);
  }
  return names;
}

bool leaves_a_field_to_prior(const EquationOptions& equation) {
  return equation.has_time ? !equation.initial && !equation.starts_steady : !equation.conductivity;
}

DeclaredUnknowns declare_unknowns(Section& root, std::span<const HistoryOptions> known) {
  DeclaredUnknowns declared;
  if (!root.has("unknown")) return declared;
  Section all = root.child("unknown", {});
  std::set<std::string> taken(reserved_names.begin(), reserved_names.end());
  for (const HistoryOptions& history : known) taken.insert(history.name);
  if (all.keys().size() > most_unknowns)
    root.reject("unknown", fmt::format("has more than the limit of {} unknowns.", most_unknowns));
  for (const std::string& name : all.keys()) {
    if (!all.is_table(name))
      all.reject(name,
                 "must be a table of its own. Begin each unknown with a line such as [unknown.k].");
    if (!Expression::is_free_name(name)) {
      all.reject(name,
                 "has a name that an expression cannot use. Choose one of letters, digits and _, "
                 "other than x, y, z, pi or a function's.");
    }
    if (const char* fault = variable_name_fault(name, taken)) all.reject(name, fault);
    Section entry = entry_of(root, name);
    entry.require("kind", R"(Give "number", "history", "series", "matern" or "regions".)");
    const auto kind = static_cast<Kind>(
        entry.choice("kind", {"number", "history", "series", "matern", "regions"}).value());
    if (kind == Kind::number) {
      declared.numbers.push_back({name, read_number(entry)});
      entry.finish("to this kind of number");
    } else if (kind == Kind::history) {
      declared.histories.push_back(read_history(entry, name));
      entry.finish("to a history");
    } else {
      declared.fields.push_back(name);
    }
    if (declared.fields.size() + declared.histories.size() > most_functions)
      all.reject(name,
                 fmt::format("is past the limit of {} fields and histories.", most_functions));
  }
  return declared;
}

UnknownOptions place_unknowns(Section& root, const DeclaredUnknowns& declared,
                              EquationOptions& equation) {
  for (const std::string& name : declared.names()) {
    if (!equation.uses(name))
      root.child("unknown", {})
          .reject(name, "is not used. Put it in an expression of [model], or remove it.");
  }
  if (leaves_a_field_to_prior(equation)) equation.unknowns.push_back({"field", Extent::body});
  for (const std::string& name : declared.fields) equation.unknowns.push_back({name, Extent::body});
  for (const HistoryPriorOptions& history : declared.histories)
    equation.unknowns.push_back({history.name, Extent::time});

  UnknownOptions options{.histories = declared.histories};
  for (const Number& number : declared.numbers) {
    if (number.prior.is_normal() && equation.is_linear_in(number.name)) {
      equation.unknowns.insert(equation.unknowns.end() - std::ssize(declared.histories),
                               {number.name, Extent::constant});
      options.constants.push_back(number);
    } else {
      equation.numbers.push_back(number.name);
      options.numbers.push_back(number);
    }
  }
  return options;
}

void read_fields(Section& root, const DeclaredUnknowns& declared, Command command, Case& setup) {
  const Equation* equation = setup.model.equation.get();
  const auto role = [&](int k) {
    return setup.model.physics ? setup.model.physics->role(k) : UnknownRole();
  };
  const bool has_own = equation == nullptr ? declared.fields.empty()
                                           : !equation->options.unknowns.empty() &&
                                                 equation->options.unknowns[0].name == "field";
  std::vector<PriorOptions>& fields = setup.unknowns.fields;
  if (has_own && (root.has("prior") || command != Command::simulate)) {
    root.require(
        "prior",
        fmt::format("Add a [prior] table, such as kind = \"series\" and alpha = 2{}.",
                    !setup.model.physics ? ""
                    : role(0).is_initial ? ", or give model.initial if that is known"
                                         : ", or give model.conductivity if that is known"));
    Section prior = root.child("prior", {"kind", "mean", "link", "alpha", "scale", "sd", "shift",
                                         "modes", "boundary", "nu", "length", "angle", "blocks"});
    fields.push_back(read_prior(prior, role(0), FixedNodes::dirichlet_parts));
    warn_of_missing_logarithm(fields.back(), setup);
  } else if (root.has("prior")) {
    setup.warnings.push_back(fmt::format(
        "{} describes nothing, since the model says what its {} is. Remove one or the other.",
        root.origin("prior"),
        equation != nullptr && !equation->options.has_time ? "conductivity" : "initial state"));
  }
  for (int k = has_own ? 1 : 0; const std::string& name : declared.fields) {
    Section entry = entry_of(root, name);
    // Eigenfunctions that vanish on the fixed parts could not describe the values there.
    const bool is_fixed_value = equation != nullptr && equation->stands_in_a_fixed_value(k);
    PriorOptions& field = fields.emplace_back(read_prior(
        entry, role(k), is_fixed_value ? FixedNodes::none : FixedNodes::dirichlet_parts));
    warn_of_missing_logarithm(field, setup);
    field.name = name;
    field.key = "unknown." + name;
    if (is_fixed_value && field.covariance->needs(1).is_spectral &&
        field.covariance->fixed_nodes() != FixedNodes::none)
      entry.reject("boundary", "makes the field zero where it is a dirichlet value. Leave it out.");
    if (role(k).is_material && field.link == Link::identity)
      entry.reject("link", R"(would let the conductivity be negative. Give "exp" or "softplus".)");
    if (field.infer_scale && k > 0)
      entry.reject("scale", "can be inferred only for a case's first field. Give sd instead.");
    ++k;
  }
  if (command == Command::basis && fields.empty())
    root.reject("prior",
                "is missing, and no [unknown] is a field, so there is no basis to compute.");
}

}  // namespace eigenbayes::detail

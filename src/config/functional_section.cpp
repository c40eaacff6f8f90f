#include "config/functional_section.hpp"

#include <fmt/format.h>

#include "config/shared_keys.hpp"
#include "io/arviz.hpp"

namespace eigenbayes::detail {
namespace {

constexpr std::size_t most_functionals = 1000;
/// Each takes thousands of draws of a whole field.
constexpr int most_extremes = 50;

struct Choice {
  std::string word;
  Subject subject;
  int position = 0;
};

/// All that `of` may name. The first is the default.
std::vector<Choice> subjects_of(const Case& setup) {
  const UnknownOptions& unknowns = setup.unknowns;
  std::vector<Choice> all;
  if (!unknowns.fields.empty() || !setup.model.equation)
    all = {{"unknown", Subject::field}, {"latent", Subject::latent}};
  all.push_back({"state", Subject::state});
  for (int k = 0; const PriorOptions& field : unknowns.fields)
    all.push_back({field.name, Subject::field, k++});
  auto next = static_cast<int>(unknowns.fields.size() + unknowns.constants.size());
  for (const HistoryPriorOptions& history : unknowns.histories)
    all.push_back({history.name, Subject::history, next++});
  for (int k = 0; const std::string& name : number_names(unknowns))
    all.push_back({name, Subject::number, k++});
  return all;
}

void read_subject(Section& entry, const Case& setup, FunctionalOptions& functional) {
  const std::vector<Choice> all = subjects_of(setup);
  Section::Keys words;
  for (const Choice& choice : all) words.push_back(choice.word);
  // Two unknowns' names may differ in case alone.
  auto chosen =
      entry.has("of") ? std::ranges::find(all, entry.text("of"), &Choice::word) : all.end();
  if (chosen == all.end()) {
    const auto state = static_cast<int>(std::ranges::find(words, "state") - words.begin());
    chosen = all.begin() + entry.choice_or("of", words, entry.has("time") ? state : 0);
  }
  functional.subject = chosen->subject;
  functional.position = chosen->position;
  const std::vector<PriorOptions>& fields = setup.unknowns.fields;
  functional.of = chosen->word != "unknown" ? chosen->word
                  : fields.empty()          ? "field"
                                            : fields[0].name;
}

// A key that is absent gets no default in the case, which stays the same as that of a stored run.
void read_operation(Section& entry, bool has_time, FunctionalOptions& functional) {
  const Subject subject = functional.subject;
  if (subject == Subject::number) return;
  if (subject == Subject::history || (subject == Subject::state && has_time))
    functional.time = entry.number("time", Bounds::non_negative());
  if (entry.has("time") && !functional.time) {
    entry.reject("time", subject == Subject::state
                             ? "has no meaning in a steady model. Leave it out."
                             : R"(is when to take the state. Give of = "state", or leave it out.)");
  }
  if (subject == Subject::history && functional.time) return;

  entry.exclude("take", "average");
  if (const auto take = entry.choice("take", {"max", "min"}))
    functional.take = *take == 0 ? Taken::max : Taken::min;
  functional.is_average = entry.has("average") && entry.flag_or("average", false);
  if (!functional.is_extreme() && !functional.is_average) {
    entry.require("weight",
                  "Give the field to integrate against; 1 gives the total. Or give average = true, "
                  "or take = \"max\".");
  }
  if (subject == Subject::history) entry.allow_variables({"t"});
  if (subject == Subject::history && !entry.has("weight")) entry.field_or("weight", 1);
  functional.weight = subject == Subject::history ? read_function_of_time(entry, "weight")
                                                  : entry.field_or("weight", 1);
}

}  // namespace

std::vector<FunctionalOptions> read_functionals(Section& root, const DeclaredUnknowns& declared,
                                                const Case& setup) {
  const std::vector<std::string> names = declared.names();
  std::set<std::string> taken(names.begin(), names.end());
  const Physics* physics = setup.model.physics.get();
  std::vector<FunctionalOptions> all;
  for (Section& entry : root.children(
           "functional", {"name", "weight", "of", "take", "average", "time", "above", "below"})) {
    if (all.size() == most_functionals)
      entry.reject("name", fmt::format("is past the limit of {} functionals.", most_functionals));
    FunctionalOptions& functional = all.emplace_back();
    functional.name = entry.require("name", "Give each functional a name.").text("name");
    if (const char* fault = variable_name_fault(functional.name, taken))
      entry.reject("name", fault);
    read_subject(entry, setup, functional);
    read_operation(entry, physics == nullptr || physics->traits().has_time, functional);
    entry.exclude("above", "below");
    functional.asks_below = entry.has("below");
    functional.limit = entry.number(functional.asks_below ? "below" : "above");
    entry.finish(functional.subject == Subject::number ? "to a number"
                                                       : "to a history at one time");

    const bool is_read = functional.subject == Subject::state ||
                         (functional.subject == Subject::field && physics != nullptr &&
                          physics->role(functional.position).is_initial);
    functional.in_value_units = is_read && (functional.is_extreme() || functional.is_average);
    if (!functional.is_extreme()) continue;
    if (std::ranges::count_if(all, &FunctionalOptions::is_extreme) > most_extremes)
      entry.reject("take", fmt::format("is past the limit of {} extremes.", most_extremes));
    for (const char* suffix : {"_place", "_axis"}) {
      if (!taken.insert(functional.name + suffix).second)
        entry.reject(
            "name", fmt::format("clashes with \"{}{}\". Choose another.", functional.name, suffix));
    }
  }
  return all;
}

}  // namespace eigenbayes::detail

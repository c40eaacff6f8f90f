#include "problem/matrix_keys.hpp"

#include "core/checksum.hpp"
#include "priors/series.hpp"

namespace eigenbayes::detail {
namespace {

/// The time-stepping tolerance is for the worst case, so a G that misses it by this much serves.
constexpr double tolerance_slack = 5;

/// Format 1 hashed the text of [model], less the keys that look like boundary values and sources.
/// Nothing where a region's name looks like one too, since that hash cannot tell such cases apart.
std::optional<std::string> released_model_text(const Identity& settings) {
  std::string text;
  for (const auto& [key, value] : settings) {
    if (!key.starts_with("model.") || key.starts_with("model.source")) continue;
    const bool is_ambient = key.ends_with(".ambient");
    const bool is_value = key.ends_with(".dirichlet") || key.ends_with(".neumann");
    const bool is_condition =
        key.starts_with("model.boundary.") && key.find(".robin.") == std::string::npos;
    if ((is_ambient || is_value) && !is_condition) return std::nullopt;
    if (!is_ambient) text += is_value ? key : key + value;
  }
  return text;
}

}  // namespace

std::optional<ColumnTerms> matrix_terms(const ForwardModel& model, const BoundaryOptions& boundary,
                                        const Identity& settings) {
  const std::optional<std::string> physics = model.physics.key(false);
  if (!physics) return std::nullopt;
  const Series& series = *model.unknowns[0].prior->series();
  // The size of the basis stands for its slicing.
  const auto key_for = [&](const std::string& text) {
    return series.key +
           fingerprint(text, model.data.points, model.data.times, std::array{series.basis.size()});
  };
  const auto stepping = model.map().time_stepping();
  ColumnTerms terms{.key = key_for(model.physics.traits().name + *physics + boundary.key(false)),
                    .error = stepping ? stepping->error : 0,
                    .acceptable_error = tolerance_slack * model.step_tolerance()};
  if (const auto text = released_model_text(settings); text && !text->empty())
    terms.released_key = key_for(*text);
  return terms;
}

}  // namespace eigenbayes::detail

// The members of CasePlan that relate a case to the run that it resumes.
#include "core/checksum.hpp"
#include "core/error.hpp"
#include "inference/chain_plan.hpp"
#include "problem/case_plan.hpp"
#include "problem/data_outlook.hpp"
#include "problem/histories.hpp"
#include "problem/joined_tables.hpp"

namespace eigenbayes::detail {
namespace {

/// The key that tells this version's identities from those of format 1.
constexpr const char* generation_key = "generation";

/// Keys that may change between a stop and a resume. A study's chains are not continued, so the
/// length of those is part of its identity.
constexpr std::array free_keys{"inference.checkpoint_seconds",
                               "output.keep_basis",
                               "parallel.ranks_per_solve",
                               "parallel.solver",
                               "parallel.eigensolver",
                               "mesh.cracks",
                               "units.length",
                               "units.time",
                               "units.value"};
constexpr std::array length_keys{"inference.steps", "inference.max_steps", "inference.ess",
                                 "output.level"};

}  // namespace

// Format 1 gave no prior a remainder, and no noise a memory. Its chains and studies must go on as
// they began, whereas a Gaussian posterior is simply computed anew.
void CasePlan::look_at_released_run() {
  if (context.store != nullptr) released = context.store->resumed_identity();
  if (released.contains(generation_key)) released.clear();
  const bool must_go_on = !released.empty() && (samples() || command == Command::study);
  const bool is_read_repeatedly =
      traits.has_time && (data->sensor.empty() ? data->size() > 1 : has_repeated_sensors(*data));
  scales.correlation_time = command != Command::simulate && has_model() &&
                            (setup.data.infer_correlation_time ||
                             (setup.data.infer_sigma && !setup.data.correlation_time &&
                              is_read_repeatedly && !must_go_on));
  if (setup.data.infer_correlation_time && has_model() && !is_read_repeatedly) {
    refuse("{} = \"infer\" needs sensors that are read at several times. Remove it.",
           setup.origin("data.correlation_time"));
  }
  if (!must_go_on || fields.empty() || !fields[0].covariance->spectrum(domain.weyl(), 1)) return;
  fields[0].covariance = fields[0].covariance->without_remainder(
      released.contains("prior.modes") ? std::stoi(released["prior.modes"]) : 1);
  context.log.warn(
      "This run was begun by version 0.1, and goes on with its prior, which leaves out the detail "
      "beyond the last mode or between the nodes. Pointwise bands are then too narrow. Start it "
      "afresh to have the whole prior.");
}

// The settings, with the contents of files in place of their names.
Identity CasePlan::identity() const {
  Identity identity = setup.settings;
  for (const char* key : free_keys) identity.erase(key);
  for (const char* key : length_keys) {
    if (command != Command::study) identity.erase(key);
  }
  if (command == Command::basis) identity["command"] = "basis";
  const auto contents = [&](const char* key, std::uint64_t hash) {
    if (identity.contains(key)) identity[key] = fmt::format("#{:016x}", hash);
  };
  contents("mesh.file", domain.file_fingerprint());
  contents("data.file", fingerprint(data->points, data->times, data->values,
                                    data->has_sigma_column ? data->sigma : Vector()));
  contents("output.probes", fingerprint(probes.points));
  add_parts(*data, identity);
  add_contents(*stated.histories, identity);
  add_sensors(*data, identity);

  // The resolved case spells out these defaults, and is the same case.
  for (const PlannedField& field : fields) {
    const std::string key = field.options.key + ".modes";
    const bool is_whole = field.covariance->needs(domain.dim()).is_whole;
    if (field.modes > 0 && !is_whole) identity[key] = std::to_string(field.modes);
    if (is_whole && released.contains(key)) identity[key] = released.at(key);
  }
  identity.try_emplace("mesh.tolerance", fmt::format("{}", domain.tolerance()));
  if (released.empty()) identity.emplace(generation_key, "2");
  if (const SamplerOptions& sampler = inference.sampler;
      sampler.method && sampler.reference && sampler.chains) {
    identity["inference.chains"] = std::to_string(*sampler.chains);
    identity["inference.warmup"] = std::to_string(
        sampler.warmup.value_or(default_warmup(*sampler.method, *sampler.reference)));
  }
  return identity;
}

}  // namespace eigenbayes::detail

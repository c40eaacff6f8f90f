#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace eigenbayes {

/// The values are stored in files.
enum class Sampler { pcn, mala, nuts, hmc };

/// The Gaussian that proposals are built on.
enum class Reference { prior, laplace };

enum class Start {
  dispersed,  ///< a draw from the reference Gaussian
  mean,       ///< its mean
};

/// The same settings as a case's [inference] table. What is left empty is chosen.
struct SamplerOptions {
  std::optional<Sampler> method;          ///< hmc, or pcn where there is no gradient
  std::optional<Reference> reference;     ///< laplace for nuts and hmc, and otherwise prior
  std::optional<int> chains;              ///< 4, or one for each group of ranks if that is more
  std::optional<std::int64_t> warmup;     ///< steps that tune the sampler and are discarded
  std::optional<std::int64_t> steps;      ///< a fixed length after warm-up, converged or not
  std::optional<std::int64_t> max_steps;  ///< where a run that does not converge gives up
  std::optional<std::int64_t> thin;       ///< doubled as needed to bound the draws kept
  std::optional<double> step;  ///< delta, or the time step of nuts and hmc; adapted in warm-up
  double ess = 400;            ///< the bulk ESS to reach, with R-hat below 1.01
  Start start = Start::dispersed;
};

/// How the chains fared.
struct SamplerReport {
  std::string method;
  std::string reference;
  int chains = 0;
  std::int64_t warmup = 0;
  std::int64_t steps = 0;  ///< of each chain, after warm-up
  std::int64_t thin = 1;
  double step = 0;
  double acceptance = 0;  ///< after warm-up
  double ess_min = 0;     ///< over the monitored quantities
  double ess_tail_min = 0;
  double rhat_max = 0;
  bool converged = false;
  std::int64_t solves = 0;  ///< evaluations of the potential, warm-up included
  std::int64_t failed_solves = 0;
  std::int64_t divergences = 0;  ///< after warm-up
  int retunings = 0;  ///< how often divergences made the run shorten its step and start over
  std::int64_t discarded_steps = 0;  ///< of each chain, for that reason
  std::vector<double> mode_weights;  ///< the draws' share in each mode, if there are several
};

}  // namespace eigenbayes

#pragma once

#include <memory>

#include "core/draw_archive.hpp"
#include "core/log.hpp"
#include "inference/likelihood.hpp"
#include "inference/posterior.hpp"
#include "inference/recorder.hpp"

namespace eigenbayes::detail {

enum class MethodKind { conjugate, laplace, chains };

struct InferenceOptions {
  MethodKind method = MethodKind::conjugate;
  SamplerOptions sampler;
  double level = 0.95;  ///< the probability of credible intervals
  int draws = 1000;     ///< that may be asked of a quantity with snapshots
  std::uint64_t seed = 0;
  int wide_draw = 0;  ///< the length of a field that is stored whole with each draw, if one is
};

/// Where one inference runs.
struct Execution {
  const ProcessGrid& grid;
  Log& log;
  std::shared_ptr<DrawArchive> archive;  ///< for chains
  int replicate = 0;                     ///< each has its own random numbers
};

/// Turns data into a posterior. What does not depend on the data is computed once, so one object
/// serves all of a study's replicates.
class Method {
 public:
  virtual ~Method() = default;
  /// Collective over the execution's grid. The posterior may refer to the likelihood's potential,
  /// so it is valid until the next call.
  virtual std::unique_ptr<Posterior> infer(const Vector& data, const Execution& execution) = 0;
  /// Whether it must run on the problem's whole grid. Otherwise any one group will do.
  virtual bool needs_every_group() const { return false; }
};

/// `recording` lists the quantities that will be asked for, since chains must know beforehand. It
/// and `likelihood` must outlive the method. Collective over the problem's grid.
std::unique_ptr<Method> make_method(const InferenceOptions& options, const Likelihood& likelihood,
                                    Recording recording);

}  // namespace eigenbayes::detail

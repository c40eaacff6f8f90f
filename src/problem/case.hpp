#pragma once

#include "inference/method.hpp"
#include "io/checkpoint.hpp"
#include "problem/domain.hpp"
#include "problem/functionals.hpp"
#include "problem/measurements.hpp"
#include "problem/output_options.hpp"
#include "problem/placement_options.hpp"
#include "problem/resources.hpp"
#include "problem/truth.hpp"
#include "problem/unknown.hpp"

namespace eigenbayes::detail {

struct ModelOptions {
  std::shared_ptr<const Physics> physics;  ///< null where only a prior is wanted
  /// Where the case says more than one unknown field and constant inputs. `physics` then lacks the
  /// histories' values, and serves only for its traits.
  std::shared_ptr<const Equation> equation;
  std::optional<double> time;
  BoundaryOptions boundary;
};

/// A case as typed options, read from TOML or made in memory. docs/case.md describes each key.
/// Only `config` and the CaseBuilder see all of it.
struct Case {
  MeshOptions mesh;
  std::vector<HistoryOptions> histories;
  ModelOptions model;
  UnknownOptions unknowns;
  DataOptions data;
  std::optional<TruthOptions> truth;
  InferenceOptions inference;
  std::vector<FunctionalOptions> functionals;
  OutputOptions output;
  std::optional<PlacementOptions> placement;
  ParallelOptions parallel;
  double checkpoint_seconds = 60;

  Origins origin;
  std::vector<std::string> warnings;  ///< about the case itself
  /// Every value, defaults included, as text under its dotted key. A resumed run compares these, so
  /// that it can say what changed.
  Identity settings;
};

}  // namespace eigenbayes::detail

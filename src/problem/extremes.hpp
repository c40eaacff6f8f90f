#pragma once

#include <map>

#include "fem/peak_search.hpp"
#include "problem/case_plan.hpp"
#include "problem/coordinate_map.hpp"

namespace eigenbayes::detail {

/// Works out the functionals that take an extreme. Each is a function of joint draws of a whole
/// field, state or history. All calls are collective over the whole grid.
class Extremes {
 public:
  /// Both must outlive it. The problem has its model and its truth.
  Extremes(const CasePlan& plan, InverseProblem& problem);

  /// Those of the states that are searched.
  Vector times() const;
  std::vector<FieldMap*> maps() const;
  /// Fills in their entries among the problem's functionals. The outputs must have their fields.
  void complete(const Coordinates& coordinates);

 private:
  /// What is searched. Functionals of the same subject share it.
  struct Subjected {
    Quantity latent;
    int draws = 0;
    int pool = 0;
    Vector truth;                    ///< at its entries, with the link
    std::optional<Quantity> on_map;  ///< the same where its probabilities are mapped
  };
  FunctionalOptions as_searched(FunctionalOptions functional) const;
  Subjected field(int unknown, const Coordinates& coordinates) const;
  Subjected state(double time, const Coordinates& coordinates) const;
  Subjected history(int unknown, const Coordinates& coordinates) const;
  PeakSearch search_for(const FunctionalOptions& functional) const;
  ExtremeOutput::AtPlace unresolved_rise(const FunctionalOptions& functional) const;
  ExtremeOutput::Correction mesh_correction(double time, const Coordinates& coordinates) const;
  void add(int entry, const FunctionalOptions& functional, const Subjected& subject,
           const Coordinates& coordinates);

  const CasePlan& plan_;
  InverseProblem& problem_;
  const Space& space_;
  Use use_;
  std::map<double, std::shared_ptr<FieldMap>> states_;  ///< at the nodes, by time
};

}  // namespace eigenbayes::detail

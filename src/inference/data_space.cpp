#include "inference/data_space.hpp"

#include <numeric>

#include "linalg/scalapack.hpp"

namespace eigenbayes::detail {
namespace {

int all_readings(const LinearProblem& problem) {
  return static_cast<int>(problem.comm.sum(std::int64_t{problem.forward.rows}));
}

}  // namespace

// A variance takes 4 n J + 2 n^2 operations here, against J^2. Few coordinates cost nothing anyway.
bool DataSpace::pays(const LinearProblem& whole) {
  constexpr int least_ratio = 5;
  constexpr int least_dimension = 500;
  return whole.dimension() >= least_dimension &&
         all_readings(whole) <= whole.dimension() / least_ratio;
}

DataSpace::DataSpace(const LinearProblem& whole) : problem_(whole) {
  const int count = all_readings(whole);
  Matrix rows(whole.forward);
  scale_columns(rows, whole.weights);
  std::vector<int> positions(rows.rows());
  std::iota(positions.begin(), positions.end(), static_cast<int>(whole.comm.offset(rows.rows())));
  CyclicMatrix directions = whole.zeros(count, whole.dimension());
  directions.add_rows(positions, rows);
  whole.complete_sum(directions);
  orthonormalise_rows(directions);
  // Where rows depend on each other, ranks on different processors could pick other directions.
  if (!directions.is_spread()) whole.comm.broadcast_in_place(directions.local().values());

  forward_ = Matrix(rows.rows(), count);
  directions.multiply_own(rows, Op::transposed, forward_);
  directions_ = std::make_shared<const CyclicMatrix>(std::move(directions));
  problem_.forward = forward_;
  problem_.weights = Vector(count, 1.0);
}

}  // namespace eigenbayes::detail

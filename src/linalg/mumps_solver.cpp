#include "linalg/mumps_solver.hpp"

#include <dmumps_c.h>
#include <malloc.h>

#include <climits>
#include <cmath>

#include "core/error.hpp"
#include "linalg/free_numbering.hpp"
#include "linalg/ordering.hpp"

namespace eigenbayes::detail {
namespace {

// Values of INFOG(1).
constexpr int singular = -10;
constexpr int out_of_memory = -13;
constexpr bool lacks_workspace(int status) {
  return status == -8 || status == -9 || status == -17 || status == -20;
}

class MumpsSolver final : public Solver {
 public:
  MumpsSolver(const SystemFamily& family, std::vector<int>& places)
      : comm_(family.layout().comm()), free_(family) {
    // The right-hand sides of a block, up to 16, are one array on the root.
    if (family.unknowns() > INT_MAX / 16) {
      refuse("{} unknowns exceed the 32-bit indices of MUMPS. Set parallel.solver = \"multigrid\".",
             family.unknowns());
    }
    list_entries(family.pattern());
    const auto size = static_cast<int>(family.unknowns());
    if (comm_.any(comm_.is_root() && places.empty())) {
      std::vector<int> rows = comm_.gather<int>(rows_);
      std::vector<int> columns = comm_.gather<int>(columns_);
      comm_.on_root([&] { places = dissection_places(size, std::move(rows), std::move(columns)); });
    }
    mumps_.comm_fortran = static_cast<MUMPS_INT>(MPI_Comm_c2f(comm_.get()));
    mumps_.par = 1;
    mumps_.sym = 2;  // symmetric, perhaps indefinite
    run(start);
    for (const int stream : {1, 2, 3}) icntl(stream) = -1;
    icntl(6) = 0;   // no matching, which would need the values
    icntl(7) = 1;   // the ordering is given
    icntl(13) = 1;  // The inertia is exact only without ScaLAPACK.
    icntl(18) = 3;  // Each rank gives its own entries, and repeated ones are summed.
    mumps_.n = size;
    mumps_.nnz_loc = std::ssize(rows_);
    mumps_.irn_loc = rows_.data();
    mumps_.jcn_loc = columns_.data();
    mumps_.a_loc = values_.data();
    mumps_.perm_in = places.data();
    require(run(analyse));
    malloc_trim(0);  // The analysis leaves the root's heap full of holes.
  }
  MumpsSolver(const MumpsSolver&) = delete;
  MumpsSolver& operator=(const MumpsSolver&) = delete;
  ~MumpsSolver() override {
    if (std::uncaught_exceptions() == 0) run(finish);  // as in Handle
  }

  bool factorise(std::span<const double> entries) override {
    for (std::size_t k = 0; k < sources_.size(); ++k) values_[k] = entries[sources_[k]];
    if (comm_.any(
            !kernels().all_within(values_.data(), static_cast<int>(values_.size()), -1e300, 1e300)))
      return false;
    int status = run(factor);
    // Delayed pivots can outgrow the workspace, whose margin in percent is ICNTL(14).
    constexpr int largest_margin = 1000;
    while (lacks_workspace(status) && icntl(14) < largest_margin) {
      icntl(14) *= 2;
      status = run(factor);
    }
    if (status == singular) return false;
    require(status);
    return true;
  }

  std::int64_t negative_eigenvalues() const override { return mumps_.infog[12 - 1]; }

  void solve(View block) override {
    Matrix mine = free_.extract(block);
    Matrix all(block.cols, comm_.is_root() ? mumps_.n : 0);
    transpose({comm_.gather<double>(mine.values()).data(), all.cols(), block.cols, block.cols},
              all);
    mumps_.rhs = all.data();
    mumps_.nrhs = block.cols;
    mumps_.lrhs = mumps_.n;
    require(run(substitute));
    comm_.scatter(transposed(all).values(), mine.values());
    free_.insert(mine, block);
  }

 private:
  enum Job { finish = -2, start = -1, analyse = 1, factor = 2, substitute = 3 };

  MUMPS_INT& icntl(int number) { return mumps_.icntl[number - 1]; }

  int run(Job job) {
    mumps_.job = job;
    dmumps_c(&mumps_);
    return mumps_.infog[0];
  }

  static void require(int status) {
    if (status == out_of_memory)
      fail(
          "MUMPS ran out of memory. Raise parallel.ranks_per_solve, or set parallel.solver = "
          "\"multigrid\".");
    if (status < 0) fail("MUMPS failed with status {}", status);
  }

  void list_entries(const Pattern& pattern) {
    for (int i = 0; i < pattern.rows(); ++i) {
      for (std::int64_t k = pattern.row_start[i]; k < pattern.row_start[i + 1]; ++k) {
        const std::int64_t column = free_.of(pattern.columns[k]);
        if (column < 0 || column > free_.of(i)) continue;
        rows_.push_back(static_cast<int>(free_.of(i)) + 1);
        columns_.push_back(static_cast<int>(column) + 1);
        sources_.push_back(k);
      }
    }
    values_.resize(sources_.size());
  }

  Comm comm_;
  FreeNumbering free_;
  std::vector<int> rows_;
  std::vector<int> columns_;
  std::vector<std::int64_t> sources_;  ///< each listed entry's place in the pattern
  Vector values_;
  DMUMPS_STRUC_C mumps_{};
};

}  // namespace

std::unique_ptr<Solver> make_mumps_solver(const SystemFamily& family, std::vector<int>& places) {
  return std::make_unique<MumpsSolver>(family, places);
}

}  // namespace eigenbayes::detail

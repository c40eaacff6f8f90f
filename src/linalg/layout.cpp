#include "linalg/layout.hpp"

#include <petscsf.h>

#include <map>

#include "linalg/blocks.hpp"
#include "linalg/dense.hpp"
#include "linalg/petsc_handle.hpp"
#include "linalg/petsc_session.hpp"

namespace eigenbayes::detail {

struct Layout::StarForest {
  Handle<PetscSF, PetscSFDestroy> graph;
  std::map<int, MPI_Datatype> row_types;

  StarForest() = default;
  StarForest(const StarForest&) = delete;
  StarForest& operator=(const StarForest&) = delete;
  ~StarForest() {
    for (auto& [width, type] : row_types) MPI_Type_free(&type);
  }

  MPI_Datatype row_type(int width) {
    if (width == 1) return MPI_DOUBLE;  // PETSc cannot sum a derived type of one number.
    const auto [entry, fresh] = row_types.try_emplace(width, MPI_DATATYPE_NULL);
    if (fresh) {
      MPI_Type_contiguous(width, MPI_DOUBLE, &entry->second);
      MPI_Type_commit(&entry->second);
    }
    return entry->second;
  }
};

Layout::Layout(const Comm& comm, int owned, std::vector<std::int64_t> ghosts)
    : comm_(comm),
      owned_(owned),
      ghosts_(std::move(ghosts)),
      first_(comm.offset(owned)),
      total_(comm.sum(std::int64_t{owned})) {
  require_indices(total_, "the unknowns");
  if (comm.size() == 1) return;
  forest_ = std::make_unique<StarForest>();
  Handle<PetscLayout, PetscLayoutDestroy> ranges;
  check(PetscLayoutCreateFromSizes(comm.get(), owned, PETSC_DECIDE, 1, ranges.out()));
  std::vector<PetscInt> remote(ghosts_.begin(), ghosts_.end());
  check(PetscSFCreate(comm.get(), forest_->graph.out()));
  check(PetscSFSetGraphLayout(forest_->graph, ranges, static_cast<PetscInt>(remote.size()), nullptr,
                              PETSC_COPY_VALUES, remote.data()));
}

Layout::Layout(Layout&&) noexcept = default;
Layout::~Layout() = default;

void Layout::update_ghosts(View block) const {
  if (!forest_) return;
  MPI_Datatype row = forest_->row_type(block.cols);
  double* ghosts = block.row(owned_).data();
  check(PetscSFBcastBegin(forest_->graph, row, block.data, ghosts, MPI_REPLACE));
  check(PetscSFBcastEnd(forest_->graph, row, block.data, ghosts, MPI_REPLACE));
}

void Layout::sum_shared(View block) const {
  if (!forest_) return;
  MPI_Datatype row = forest_->row_type(block.cols);
  const double* ghosts = block.row(owned_).data();
  check(PetscSFReduceBegin(forest_->graph, row, ghosts, block.data, MPI_SUM));
  check(PetscSFReduceEnd(forest_->graph, row, ghosts, block.data, MPI_SUM));
  update_ghosts(block);
}

void Layout::max_shared(std::span<double> values) const {
  if (!forest_) return;
  const double* ghosts = values.data() + owned_;
  check(PetscSFReduceBegin(forest_->graph, MPI_DOUBLE, ghosts, values.data(), MPI_MAX));
  check(PetscSFReduceEnd(forest_->graph, MPI_DOUBLE, ghosts, values.data(), MPI_MAX));
  update_ghosts(as_writable_column(values));
}

Vector Layout::dots(ConstView a, ConstView b) const {
  Vector result = column_dots(a.row_range(0, owned_), b);
  comm_.sum_in_place(result);
  return result;
}

Matrix Layout::inner_products(const Matrix& a, const Matrix& b) const {
  Matrix result = block_inner_products(a, b, owned_);
  comm_.sum_in_place(result.values());
  return result;
}

Vector Layout::gather_all(std::span<const double> values) const {
  return comm_.all_gather(values.first(owned_));
}

}  // namespace eigenbayes::detail

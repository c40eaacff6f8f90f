#include "core/tall_matrix.hpp"

#include <array>

namespace eigenbayes::detail {

/// One all-to-all between a group's whole columns and every rank's share of the rows. The
/// rectangles are MPI datatypes, so nothing is packed here.
struct TallMatrix::Exchange {
  std::vector<Range> columns;  ///< of each group

  /// Where each other rank's rectangle lies in a matrix.
  struct Rectangles {
    std::vector<int> counts;
    std::vector<MPI_Datatype> types;

    Rectangles() = default;
    Rectangles(const Rectangles&) = delete;
    Rectangles& operator=(const Rectangles&) = delete;
    ~Rectangles() {
      for (MPI_Datatype& type : types) MPI_Type_free(&type);
    }

    void add(Range rows, Range cols, int stride) {
      MPI_Datatype rectangle = MPI_DATATYPE_NULL;
      MPI_Type_vector(rows.size(), cols.size(), stride, MPI_DOUBLE, &rectangle);
      const int one = 1;
      const MPI_Aint start = (rows.begin * stride + cols.begin) * MPI_Aint{sizeof(double)};
      MPI_Type_create_hindexed(1, &one, &start, rectangle, &types.emplace_back());
      MPI_Type_commit(&types.back());
      MPI_Type_free(&rectangle);
      counts.push_back(rows.size() > 0 && cols.size() > 0 ? 1 : 0);
    }
  };

  void describe(const TallMatrix& matrix, int stride, Rectangles& whole, Rectangles& shared) const {
    const Comm& comm = matrix.ensemble_;
    for (int other = 0; other < comm.size(); ++other) {
      whole.add(share_of(matrix.group_rows_, other, comm.size()), {0, columns[comm.rank()].size()},
                stride);
      shared.add({0, matrix.local_.rows()}, columns[other], matrix.cols());
    }
  }

  static void run(const double* from, const Rectangles& sent, double* to,
                  const Rectangles& received, const Comm& comm) {
    const std::vector<int> no_offsets(comm.size(), 0);
    MPI_Alltoallw(from, sent.counts.data(), no_offsets.data(), sent.types.data(), to,
                  received.counts.data(), no_offsets.data(), received.types.data(), comm.get());
  }
};

TallMatrix::TallMatrix(const ProcessGrid& grid, int group_rows, int cols)
    : ensemble_(grid.ensemble),
      group_rows_(group_rows),
      first_global_row_(grid.space.offset(group_rows) + share().begin),
      global_rows_(grid.space.sum(std::int64_t{group_rows})),
      local_(share().size(), cols) {}

TallMatrix::Exchange TallMatrix::plan(Range mine) const {
  return {ensemble_.all_gather<Range>({&mine, 1})};
}

void TallMatrix::fetch_columns(Range wanted, View into) const {
  if (ensemble_.size() == 1) {
    copy(local_.view().col_range(static_cast<int>(wanted.begin), wanted.size()), into);
    return;
  }
  Exchange::Rectangles whole;
  Exchange::Rectangles shared;
  plan(wanted).describe(*this, into.stride, whole, shared);
  Exchange::run(local_.data(), shared, into.data, whole, ensemble_);
}

void TallMatrix::deliver_columns(Range offered, ConstView from) {
  if (ensemble_.size() == 1) {
    copy(from.row_range(0, group_rows_).col_range(0, offered.size()),
         local_.view().col_range(static_cast<int>(offered.begin), offered.size()));
    return;
  }
  Exchange::Rectangles whole;
  Exchange::Rectangles shared;
  plan(offered).describe(*this, from.stride, whole, shared);
  Exchange::run(from.data, whole, local_.data(), shared, ensemble_);
}

}  // namespace eigenbayes::detail

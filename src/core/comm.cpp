#include "core/comm.hpp"

#include <climits>
#include <new>
#include <numeric>

#include "core/error.hpp"

namespace eigenbayes::detail {
namespace {

// MPI counts are 32-bit, so long messages go in pieces.
constexpr std::size_t piece = std::size_t{1} << 27;

void reduce(std::span<double> values, MPI_Op operation, MPI_Comm comm) {
  for (std::size_t at = 0; at < values.size(); at += piece) {
    const auto count = static_cast<int>(std::min(piece, values.size() - at));
    MPI_Allreduce(MPI_IN_PLACE, &values[at], count, MPI_DOUBLE, operation, comm);
  }
}

std::vector<int> starts_of(const std::vector<int>& counts) {
  std::vector<int> starts(counts.size());
  std::exclusive_scan(counts.begin(), counts.end(), starts.begin(), 0);
  return starts;
}

}  // namespace

Comm::Comm(MPI_Comm comm) : comm_(std::make_shared<MPI_Comm>(comm)) {
  MPI_Comm_rank(comm, &rank_);
  MPI_Comm_size(comm, &size_);
}

Comm Comm::adopt(MPI_Comm comm) {
  Comm owner(comm);
  owner.comm_.reset(new MPI_Comm(comm), [](MPI_Comm* owned) {
    int finalized = 0;
    MPI_Finalized(&finalized);
    if (finalized == 0) MPI_Comm_free(owned);
    delete owned;
  });
  return owner;
}

Comm Comm::split(int colour) const {
  MPI_Comm part = MPI_COMM_NULL;
  MPI_Comm_split(get(), colour, rank_, &part);
  return adopt(part);
}

Comm Comm::node() const {
  MPI_Comm part = MPI_COMM_NULL;
  MPI_Comm_split_type(get(), MPI_COMM_TYPE_SHARED, rank_, MPI_INFO_NULL, &part);
  return adopt(part);
}

void Comm::sum_in_place(std::span<double> values) const {
  if (size_ > 1) reduce(values, MPI_SUM, get());
}

void Comm::max_in_place(std::span<double> values) const {
  if (size_ > 1) reduce(values, MPI_MAX, get());
}

double Comm::sum(double value) const {
  sum_in_place({&value, 1});
  return value;
}

std::int64_t Comm::sum(std::int64_t value) const {
  MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_INT64_T, MPI_SUM, get());
  return value;
}

std::uint64_t Comm::sum(std::uint64_t value) const {
  MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_UINT64_T, MPI_SUM, get());
  return value;
}

double Comm::max(double value) const {
  max_in_place({&value, 1});
  return value;
}

std::int64_t Comm::offset(std::int64_t value) const {
  std::int64_t below = 0;
  MPI_Exscan(&value, &below, 1, MPI_INT64_T, MPI_SUM, get());
  return is_root() ? 0 : below;
}

void Comm::broadcast_bytes(void* data, std::size_t bytes, int root) const {
  for (std::size_t at = 0; size_ > 1 && at < bytes; at += piece) {
    const auto count = static_cast<int>(std::min(piece, bytes - at));
    MPI_Bcast(static_cast<char*>(data) + at, count, MPI_BYTE, root, get());
  }
}

std::vector<int> Comm::counts(std::size_t mine) const {
  if (sum(static_cast<std::int64_t>(mine)) > INT_MAX) {
    fail("an array of over 2^31 entries cannot be gathered; use a smaller problem");
  }
  std::vector<int> all(size_);
  const auto count = static_cast<int>(mine);
  MPI_Allgather(&count, 1, MPI_INT, all.data(), 1, MPI_INT, get());
  return all;
}

void Comm::gather_items(const void* mine, void* all, const std::vector<int>& counts, int item_bytes,
                        bool everywhere) const {
  const std::vector<int> starts = starts_of(counts);
  MPI_Datatype item = MPI_DATATYPE_NULL;
  MPI_Type_contiguous(item_bytes, MPI_BYTE, &item);
  MPI_Type_commit(&item);
  if (everywhere) {
    MPI_Allgatherv(mine, counts[rank_], item, all, counts.data(), starts.data(), item, get());
  } else {
    MPI_Gatherv(mine, counts[rank_], item, all, counts.data(), starts.data(), item, 0, get());
  }
  MPI_Type_free(&item);
}

void Comm::scatter(std::span<const double> all, std::span<double> mine) const {
  const std::vector<int> sizes = counts(mine.size());
  MPI_Scatterv(all.data(), sizes.data(), starts_of(sizes).data(), MPI_DOUBLE, mine.data(),
               sizes[rank_], MPI_DOUBLE, 0, get());
}

void Comm::together(const std::function<void()>& work) const {
  bool failed = true;
  enum class Kind { failure, bad_input, stop };
  Kind kind = Kind::failure;
  std::string message;
  try {
    work();
    failed = false;
  } catch (const InputError& error) {
    kind = Kind::bad_input;
    message = error.what();
  } catch (const Interrupted& stop) {
    kind = Kind::stop;
    message = stop.what();
  } catch (const std::bad_alloc&) {
    message = "out of memory; use more nodes or a smaller problem";
  } catch (const std::exception& error) {
    message = error.what();
  }
  const auto first = static_cast<int>(min(failed ? rank_ : size_));
  if (first == size_) return;
  broadcast(kind, first);
  broadcast(message, first);
  if (kind == Kind::bad_input) throw InputError(message);
  if (kind == Kind::stop) throw Interrupted(message);
  throw ComputeError(message);
}

void Comm::on_root(const std::function<void()>& work) const {
  together([&] {
    if (is_root()) work();
  });
}

}  // namespace eigenbayes::detail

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

enum class ErrorKind { failure, bad_input, stop };

std::pair<ErrorKind, std::string> describe(const std::exception_ptr& thrown) {
  try {
    std::rethrow_exception(thrown);
  } catch (const InputError& error) {
    return {ErrorKind::bad_input, error.what()};
  } catch (const Interrupted& stop) {
    return {ErrorKind::stop, stop.what()};
  } catch (const std::bad_alloc&) {
    return {ErrorKind::failure, "out of memory; use more nodes or a smaller problem"};
  } catch (const std::exception& error) {
    return {ErrorKind::failure, error.what()};
  } catch (...) {
    return {ErrorKind::failure, "something was thrown that is no std::exception"};
  }
}

/// Null if `work` returns.
std::exception_ptr thrown_by(const std::function<void()>& work) {
  try {
    work();
  } catch (...) {
    return std::current_exception();
  }
  return nullptr;
}

}  // namespace

struct Comm::Guard {
  Comm unguarded;
  std::exception_ptr error;  ///< once set, the other ranks have left
};

Comm::Comm(MPI_Comm comm) : comm_(std::make_shared<MPI_Comm>(comm)) {
  MPI_Comm_rank(comm, &rank_);
  MPI_Comm_size(comm, &size_);
}

Comm Comm::adopt(MPI_Comm part) const {
  Comm owner(part);
  if (owner.size_ == size_) owner.guard_ = guard_;
  owner.comm_.reset(new MPI_Comm(part), [](MPI_Comm* owned) {
    int finalized = 0;
    MPI_Finalized(&finalized);
    if (finalized == 0) MPI_Comm_free(owned);
    delete owned;
  });
  return owner;
}

Comm Comm::split(int colour) const {
  meet();
  MPI_Comm part = MPI_COMM_NULL;
  MPI_Comm_split(get(), colour, rank_, &part);
  return adopt(part);
}

Comm Comm::node() const {
  meet();
  MPI_Comm part = MPI_COMM_NULL;
  MPI_Comm_split_type(get(), MPI_COMM_TYPE_SHARED, rank_, MPI_INFO_NULL, &part);
  return adopt(part);
}

void Comm::sum_in_place(std::span<double> values) const {
  meet();
  if (size_ > 1) reduce(values, MPI_SUM, get());
}

void Comm::max_in_place(std::span<double> values) const {
  meet();
  if (size_ > 1) reduce(values, MPI_MAX, get());
}

double Comm::sum(double value) const {
  sum_in_place({&value, 1});
  return value;
}

std::int64_t Comm::sum(std::int64_t value) const {
  meet();
  MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_INT64_T, MPI_SUM, get());
  return value;
}

std::uint64_t Comm::sum(std::uint64_t value) const {
  meet();
  MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_UINT64_T, MPI_SUM, get());
  return value;
}

double Comm::max(double value) const {
  max_in_place({&value, 1});
  return value;
}

std::int64_t Comm::offset(std::int64_t value) const {
  meet();
  std::int64_t below = 0;
  MPI_Exscan(&value, &below, 1, MPI_INT64_T, MPI_SUM, get());
  return is_root() ? 0 : below;
}

void Comm::broadcast_bytes(void* data, std::size_t bytes, int root) const {
  meet();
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

std::vector<double> Comm::exchange(std::span<const double> values,
                                   const std::vector<int>& counts) const {
  meet();
  std::vector<int> arriving(size_);
  MPI_Alltoall(counts.data(), 1, MPI_INT, arriving.data(), 1, MPI_INT, get());
  const std::size_t total = std::accumulate(arriving.begin(), arriving.end(), std::size_t{0});
  if (any(std::max(total, values.size()) > INT_MAX))
    fail("a rank cannot exchange over 2^31 numbers at once; use more ranks");
  std::vector<double> received(total);
  MPI_Alltoallv(values.data(), counts.data(), starts_of(counts).data(), MPI_DOUBLE, received.data(),
                arriving.data(), starts_of(arriving).data(), MPI_DOUBLE, get());
  return received;
}

void Comm::share_error(const std::exception_ptr& mine) const {
  const auto first = static_cast<int>(min(mine ? rank_ : size_));
  if (first == size_) return;
  auto [kind, message] = mine ? describe(mine) : std::pair<ErrorKind, std::string>();
  broadcast(kind, first);
  broadcast(message, first);
  if (rank_ == first) std::rethrow_exception(mine);
  if (kind == ErrorKind::bad_input) throw InputError(message);
  if (kind == ErrorKind::stop) throw Interrupted(message);
  throw ComputeError(message);
}

void Comm::together(const std::function<void()>& work) const { share_error(thrown_by(work)); }

void Comm::meet() const {
  if (!guard_ || size_ == 1) return;
  if (!guard_->error) guard_->error = thrown_by([&] { guard_->unguarded.share_error(nullptr); });
  if (guard_->error) std::rethrow_exception(guard_->error);
}

// A rank that has left `work` shares its error here, and that call pairs with the others' meet().
void Comm::guarded(const std::function<void(const Comm&)>& work) const {
  Comm watched = *this;
  const auto guard = watched.guard_ = std::make_shared<Guard>(Guard{*this});
  const std::exception_ptr mine = thrown_by([&] { work(watched); });
  if (!guard->error) guard->error = thrown_by([&] { share_error(mine); });
  if (guard->error) std::rethrow_exception(mine ? mine : guard->error);
}

void Comm::on_root(const std::function<void()>& work) const {
  together([&] {
    if (is_root()) work();
  });
}

}  // namespace eigenbayes::detail

#pragma once

#include <mpi.h>

#include <algorithm>
#include <cstdint>
#include <exception>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <type_traits>
#include <vector>

namespace eigenbayes::detail {

/// The half-open range of items that one of several parts holds.
struct Range {
  std::int64_t begin = 0;
  std::int64_t end = 0;
  int size() const { return static_cast<int>(end - begin); }
};

/// Part `part` of `count` items cut into `parts` nearly equal, consecutive ranges.
inline Range share_of(std::int64_t count, int part, int parts) {
  return {count * part / parts, count * (part + 1) / parts};
}

/// An MPI communicator. Every member but rank() and size() is collective.
class Comm {
 public:
  /// Borrows `comm`, which must outlive this object.
  explicit Comm(MPI_Comm comm = MPI_COMM_SELF);

  MPI_Comm get() const { return *comm_; }
  int rank() const { return rank_; }
  int size() const { return size_; }
  bool is_root() const { return rank_ == 0; }
  Range share(std::int64_t count) const { return share_of(count, rank_, size_); }

  /// A new, owned communicator of the ranks with the same colour, in their present order.
  Comm split(int colour) const;
  /// A new, owned communicator of the ranks that share this rank's memory.
  Comm node() const;

  void sum_in_place(std::span<double> values) const;
  double sum(double value) const;
  std::int64_t sum(std::int64_t value) const;
  /// Modulo 2^64.
  std::uint64_t sum(std::uint64_t value) const;
  double max(double value) const;
  double min(double value) const { return -max(-value); }
  void max_in_place(std::span<double> values) const;
  bool any(bool value) const { return max(value ? 1.0 : 0.0) > 0; }
  /// The sum of `value` over the lower ranks.
  std::int64_t offset(std::int64_t value) const;

  template <class T>
  requires std::is_trivially_copyable_v<T>
  void broadcast(T& value, int root = 0) const { broadcast_bytes(&value, sizeof(T), root); }

  void broadcast_in_place(std::span<double> values, int root = 0) const {
    broadcast_bytes(values.data(), values.size_bytes(), root);
  }

  /// For vectors and strings, which take the root's length.
  template <class Sequence>
  requires(!std::is_trivially_copyable_v<Sequence>) void broadcast(Sequence& values,
                                                                   int root = 0) const {
    std::size_t count = values.size();
    broadcast(count, root);
    values.resize(count);
    if constexpr (std::is_trivially_copyable_v<typename Sequence::value_type>) {
      broadcast_bytes(values.data(), count * sizeof(typename Sequence::value_type), root);
    } else {
      for (auto& value : values) broadcast(value, root);
    }
  }

  /// Every rank's values in rank order, on every rank.
  template <class T>
  std::vector<T> all_gather(std::span<const T> mine) const {
    return concatenate(mine, true);
  }
  /// Every rank's values in rank order on the root, and nothing elsewhere.
  template <class T>
  std::vector<T> gather(std::span<const T> mine) const {
    return concatenate(mine, false);
  }

  /// Sends consecutive runs of these lengths to the ranks in turn, and returns what they have sent,
  /// in rank order.
  std::vector<double> exchange(std::span<const double> values,
                               const std::vector<int>& counts) const;

  /// Runs `work` on every rank. If it throws anywhere, the lowest such rank's error is thrown
  /// everywhere, so that no rank is left waiting. `work` itself must not communicate.
  void together(const std::function<void()>& work) const;
  /// As together(), for work that only the root does.
  void on_root(const std::function<void()>& work) const;
  /// As together(), for work that does communicate. It must do so through the communicator that it
  /// is given, or through splits of that which hold all its ranks or one. Each rank that throws
  /// keeps its own exception, and the others throw at their next collective call. That costs each
  /// such call one more reduction.
  void guarded(const std::function<void(const Comm&)>& work) const;

 private:
  struct Guard;
  /// Under guarded(), throws if another rank has thrown instead of coming here.
  void meet() const;
  /// Throws on every rank if any has an error.
  void share_error(const std::exception_ptr& mine) const;
  Comm adopt(MPI_Comm part) const;
  void broadcast_bytes(void* data, std::size_t bytes, int root) const;
  std::vector<int> counts(std::size_t mine) const;
  void gather_items(const void* mine, void* all, const std::vector<int>& counts, int item_bytes,
                    bool everywhere) const;

  template <class T>
  std::vector<T> concatenate(std::span<const T> mine, bool everywhere) const {
    const std::vector<int> sizes = counts(mine.size());
    std::size_t total = 0;
    for (const int size : sizes) total += size;
    std::vector<T> all(everywhere || is_root() ? total : 0);
    gather_items(mine.data(), all.data(), sizes, sizeof(T), everywhere);
    return all;
  }

  std::shared_ptr<MPI_Comm> comm_;
  std::shared_ptr<Guard> guard_;
  int rank_ = 0;
  int size_ = 1;
};

/// world = ensemble x space. A space group shares one mesh and its solvers. `ensemble` joins the
/// ranks that hold the same part of the mesh, so its rank is the group's number.
struct ProcessGrid {
  ProcessGrid(const Comm& all, int ranks_per_solve)
      : world(all),
        space(all.split(all.rank() / ranks_per_solve)),
        ensemble(all.split(all.rank() % ranks_per_solve)) {}

  Comm world;
  Comm space;
  Comm ensemble;
};

}  // namespace eigenbayes::detail

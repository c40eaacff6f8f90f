#pragma once

#include <array>
#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "core/checksum.hpp"
#include "core/comm.hpp"
#include "core/files.hpp"
#include "core/matrix.hpp"

namespace eigenbayes::detail {

/// The version of every HDF5 file written here, in its root attribute `format_version`.
constexpr int format_version = 1;

using Extents = std::vector<std::int64_t>;

/// The checksum of a rectangle in a dataset with this many columns.
template <class T>
std::uint64_t checksum_of(MatrixView<const T> rows, std::int64_t first_row,
                          std::int64_t first_column, std::int64_t columns) {
  std::uint64_t sum = 0;
  for (int i = 0; i < rows.rows; ++i)
    sum += checksum<T>(rows.row(i), (first_row + i) * columns + first_column);
  return sum;
}

/// Owns one HDF5 identifier of any kind.
class Hdf5Id {
 public:
  explicit Hdf5Id(std::int64_t id = -1) : id_(id) {}
  Hdf5Id(Hdf5Id&& other) noexcept : id_(std::exchange(other.id_, -1)) {}
  Hdf5Id& operator=(Hdf5Id&& other) noexcept {
    std::swap(id_, other.id_);
    return *this;
  }
  ~Hdf5Id() { close(); }

  operator std::int64_t() const { return id_; }  // NOLINT(google-explicit-constructor)
  bool close();

 private:
  std::int64_t id_;
};

enum class ValueType { real, integer, wide_integer, byte };
template <class T>
constexpr ValueType value_type_of = std::is_same_v<T, double>         ? ValueType::real
                                    : std::is_same_v<T, int>          ? ValueType::integer
                                    : std::is_same_v<T, std::int64_t> ? ValueType::wide_integer
                                                                      : ValueType::byte;

/// Whether each dataset gets an attribute with the checksum of its values, which reading verifies.
enum class Checksums { off, on };

/// Writes a new file, which appears under its name only when commit() has made it whole and safe
/// on disk. With several ranks it uses parallel HDF5, and every call but fill() is collective.
class Hdf5Writer {
 public:
  explicit Hdf5Writer(std::filesystem::path file, Comm comm = Comm(),
                      Checksums checksums = Checksums::off);
  Hdf5Writer(const Hdf5Writer&) = delete;
  Hdf5Writer& operator=(const Hdf5Writer&) = delete;
  ~Hdf5Writer();

  /// Makes a dataset, and the groups on its path.
  void create(const std::string& name, ValueType type, const Extents& extents);
  /// Writes a rectangle of a dataset's last two axes, from the entry `corner` on. A vector counts
  /// as having a last axis of length one.
  template <class T>
  void fill(const std::string& name, const Extents& corner, MatrixView<const T> rows) {
    fill_rows(name, value_type_of<T>, corner, rows.data, {rows.rows, rows.cols, rows.stride});
    if (const auto entry = checksums_.find(name); entry != checksums_.end()) {
      entry->second.sum += checksum_of(rows, corner[0], corner[1], entry->second.columns);
    }
  }

  /// A dataset with the root's values; it is a vector unless `extents` is given.
  template <class Sequence>
  void write(const std::string& name, const Sequence& values, const Extents& extents = {}) {
    using T = typename Sequence::value_type;
    create(name, value_type_of<T>, extents.empty() ? Extents{std::ssize(values)} : extents);
    if (comm_.is_root() && !values.empty()) fill_all(name, value_type_of<T>, values.data());
    if (checked_ && comm_.is_root()) checksums_[name].sum = checksum<T>(values);
  }
  /// A vector of strings in UTF-8, without a checksum. Every rank must have the same ones.
  void write_labels(const std::string& name, const std::vector<std::string>& labels);
  /// A dataset of every rank's rows, in rank order. A `width` of 0 makes a vector.
  template <class T>
  void concatenate(const std::string& name, const std::vector<T>& values, int width = 0) {
    const int columns = std::max(width, 1);
    const std::int64_t rows = std::ssize(values) / columns;
    create(name, value_type_of<T>,
           width == 0 ? Extents{comm_.sum(rows)} : Extents{comm_.sum(rows), width});
    fill<T>(name, {comm_.offset(rows), 0},
            {values.data(), static_cast<int>(rows), columns, columns});
  }

  void set_attribute(const std::string& object, const std::string& name,
                     const std::vector<int>& values);
  /// A fixed-length string without a terminator, which is the kind that VTK reads.
  void set_attribute(const std::string& object, const std::string& name, const std::string& text);
  /// Names an axis of a dataset as netCDF does, after a coordinate dataset in the same group.
  void label_axis(const std::string& dataset, int axis, const std::string& coordinate);

  void commit();

 private:
  void fill_all(const std::string& name, ValueType type, const void* data);
  void fill_rows(const std::string& name, ValueType type, const Extents& start, const void* data,
                 std::array<int, 3> rows_cols_stride);
  void write_attribute(const std::string& object, const std::string& name, std::int64_t type,
                       std::int64_t space, const void* data);
  /// Notes a failure for commit() to report on all ranks.
  std::int64_t note(std::int64_t status);

  std::filesystem::path path_;
  Comm comm_;
  std::optional<FolderAlias> folder_;
  Hdf5Id file_;
  std::string failure_;
  bool checked_;
  struct Checksum {
    std::int64_t columns = 0;
    std::uint64_t sum = 0;
  };
  std::map<std::string, Checksum> checksums_;
};

/// Reads a file that has checksums. A damaged file, or one of a later format, is an InputError.
class Hdf5Reader {
 public:
  explicit Hdf5Reader(std::filesystem::path file);

  std::vector<std::string> members(const std::string& group) const;
  Extents extents(const std::string& name) const;

  template <class Sequence = Vector>
  Sequence read(const std::string& name) const {
    std::int64_t count = 1;
    for (const std::int64_t extent : extents(name)) count *= extent;
    Sequence values(count, {});
    if (count > 0) read_all(name, value_type_of<typename Sequence::value_type>, values.data());
    verify(name, checksum<typename Sequence::value_type>(values));
    return values;
  }
  Matrix read_matrix(const std::string& name) const;
  /// Reads rows from `first` on, and as many of the leading columns as `into` has.
  void read_rows(const std::string& name, std::int64_t first, View into) const;

  /// This rank's rows, where the ranks' ranges make up the dataset. Together they verify it.
  template <class T>
  std::vector<T> read_part(const std::string& name, Range rows, const Comm& comm) const {
    std::vector<T> values;
    int width = 1;
    comm.together([&] {
      const Extents sizes = extents(name);
      if (sizes.empty() || rows.begin < 0 || rows.begin > rows.end || rows.end > sizes[0])
        damaged();
      if (sizes.size() > 1) width = static_cast<int>(sizes[1]);
      values.resize(std::size_t(rows.size()) * width);
      read_rectangle(name, value_type_of<T>, rows.begin, values.data(),
                     {rows.size(), width, width});
    });
    const std::uint64_t sum = comm.sum(checksum<T>(values, rows.begin * width));
    comm.together([&] { verify(name, sum); });
    return values;
  }

  /// Each rank reads its rows of a dataset that must have these extents, and together they verify
  /// it.
  static void read_shared(const std::filesystem::path& file, const std::string& name,
                          const Extents& extents, std::int64_t first, View into, const Comm& comm);

 private:
  [[noreturn]] void damaged() const;
  void verify(const std::string& name, std::uint64_t sum) const;
  void read_rectangle(const std::string& name, ValueType type, std::int64_t first, void* data,
                      std::array<int, 3> rows_cols_stride) const;
  void read_all(const std::string& name, ValueType type, void* data) const;
  std::int64_t require(std::int64_t status) const;

  std::filesystem::path path_;
  Hdf5Id file_;
};

}  // namespace eigenbayes::detail

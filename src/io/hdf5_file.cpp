#include "io/hdf5_file.hpp"

#include <fcntl.h>
#include <hdf5.h>
#include <hdf5_hl.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>

#include "core/error.hpp"

#ifndef H5_HAVE_PARALLEL
#error "eigenbayes needs HDF5 built with MPI"
#endif

namespace eigenbayes::detail {
namespace {

/// Errors are reported here, and HDF5's own clean-up at exit can crash after a failed write.
void prepare_library() {
  [[maybe_unused]] static const bool prepared =
      (H5dont_atexit(), H5Eset_auto2(H5E_DEFAULT, nullptr, nullptr) >= 0);
}

hid_t native(ValueType type) {
  return std::array{H5T_NATIVE_DOUBLE, H5T_NATIVE_INT, H5T_NATIVE_INT64,
                    H5T_NATIVE_UINT8}[static_cast<int>(type)];
}

Hdf5Id dataspace(const Extents& extents) {
  const std::vector<hsize_t> sizes(extents.begin(), extents.end());
  return Hdf5Id(H5Screate_simple(static_cast<int>(sizes.size()), sizes.data(), nullptr));
}

/// The part of a dataset, and of memory, that a view at the corner `start` corresponds to.
struct Selection {
  Selection(hid_t dataset, const Extents& start, int rows, int cols, int stride)
      : in_file(H5Dget_space(dataset)), in_memory(dataspace({rows, stride})) {
    std::array<hsize_t, 4> first{};
    std::array<hsize_t, 4> count{1, 1, 1, 1};
    std::copy(start.begin(), start.end(), first.begin());
    count[start.size() - 2] = rows;
    count[start.size() - 1] = cols;
    H5Sselect_hyperslab(in_file, H5S_SELECT_SET, first.data(), nullptr, count.data(), nullptr);
    const std::array<hsize_t, 2> corner{};
    H5Sselect_hyperslab(in_memory, H5S_SELECT_SET, corner.data(), nullptr, &count[start.size() - 2],
                        nullptr);
  }
  Hdf5Id in_file;
  Hdf5Id in_memory;
};

Hdf5Id link_with_parents() {
  Hdf5Id properties(H5Pcreate(H5P_LINK_CREATE));
  H5Pset_create_intermediate_group(properties, 1);
  H5Pset_char_encoding(properties, H5T_CSET_UTF8);
  return properties;
}

/// Starts writing a file's pages to the disk, and frees those that are there. Writing then overlaps
/// with the disk's work, and a large basis does not take its size again in the page cache.
void write_behind(const std::filesystem::path& file) {
  const int descriptor = open(file.c_str(), O_RDONLY | O_CLOEXEC);
  if (descriptor < 0) return;
  posix_fadvise(descriptor, 0, 0, POSIX_FADV_DONTNEED);
  close(descriptor);
}

}  // namespace

bool Hdf5Id::close() { return id_ < 0 || H5Idec_ref(std::exchange(id_, -1)) >= 0; }

Hdf5Writer::Hdf5Writer(std::filesystem::path file, Comm comm, Checksums checksums)
    : path_(std::move(file)), comm_(std::move(comm)), checked_(checksums == Checksums::on) {
  prepare_library();
  const Hdf5Id access(H5Pcreate(H5P_FILE_ACCESS));
  // The format of HDF5 1.8 has checksums on its own structures.
  H5Pset_libver_bounds(access, H5F_LIBVER_V18, H5F_LIBVER_V18);
  H5Pset_sieve_buf_size(access, 0);  // A full disk then shows at the write, not at a close.
  // Nobody else opens an unfinished file, and NFS and DVS may have no locks.
  H5Pset_file_locking(access, false, true);
  std::filesystem::path name = unfinished_name(path_);
  if (comm_.size() > 1) {
    H5Pset_fapl_mpio(access, comm_.get(), MPI_INFO_NULL);
    // ROMIO takes what precedes a colon for a kind of file system, and Open MPI's own MPI-IO copies
    // paths to buffers of 256 bytes. So they get a short, plain name for the folder.
    comm_.together([&] { folder_.emplace(absolute(path_).parent_path()); });
    name = folder_->path() / name.filename();
  }
  file_ = Hdf5Id(note(H5Fcreate(name.c_str(), H5F_ACC_TRUNC, H5P_DEFAULT, access)));
  const int version = format_version;
  write_attribute("/", "format_version", H5T_NATIVE_INT, Hdf5Id(H5Screate(H5S_SCALAR)), &version);
}

Hdf5Writer::~Hdf5Writer() {
  file_.close();
  std::error_code ignored;
  if (comm_.is_root()) std::filesystem::remove(unfinished_name(path_), ignored);
}

std::int64_t Hdf5Writer::note(std::int64_t status) {
  if (status < 0 && failure_.empty()) failure_ = errno == 0 ? "HDF5 failed" : std::strerror(errno);
  return status;
}

void Hdf5Writer::create(const std::string& name, ValueType type, const Extents& extents) {
  if (checked_) checksums_[name].columns = extents.size() > 1 ? extents[1] : 1;
  const Hdf5Id properties(H5Pcreate(H5P_DATASET_CREATE));
  H5Pset_fill_time(properties, H5D_FILL_TIME_NEVER);
  H5Pset_obj_track_times(properties, false);
  const Hdf5Id dataset(note(H5Dcreate2(file_, name.c_str(), native(type), dataspace(extents),
                                       link_with_parents(), properties, H5P_DEFAULT)));
}

void Hdf5Writer::fill_all(const std::string& name, ValueType type, const void* data) {
  Hdf5Id dataset(H5Dopen2(file_, name.c_str(), H5P_DEFAULT));
  note(H5Dwrite(dataset, native(type), H5S_ALL, H5S_ALL, H5P_DEFAULT, data));
  note(dataset.close() ? 0 : -1);
}

void Hdf5Writer::fill_rows(const std::string& name, ValueType type, const Extents& start,
                           const void* data, std::array<int, 3> rows_cols_stride) {
  const auto [rows, cols, stride] = rows_cols_stride;
  if (rows == 0 || cols == 0) return;
  Hdf5Id dataset(H5Dopen2(file_, name.c_str(), H5P_DEFAULT));
  // HDF5 would write each row of a strided block by itself, so a few megabytes are packed first.
  const std::size_t item = H5Tget_size(native(type));
  constexpr int values_per_batch = 500'000;
  const int batch = 1 + values_per_batch / cols;
  std::vector<char> packed;
  Extents corner = start;
  for (int first = 0; first < rows; first += batch, corner.end()[-2] += batch) {
    const int count = std::min(batch, rows - first);
    const char* source = static_cast<const char*>(data) + item * first * stride;
    packed.clear();
    for (int i = 0; i < count && stride != cols; ++i) {
      packed.insert(packed.end(), source + item * i * stride,
                    source + item * (std::size_t(i) * stride + cols));
    }
    const Selection part(dataset, corner, count, cols, cols);
    note(H5Dwrite(dataset, native(type), part.in_memory, part.in_file, H5P_DEFAULT,
                  stride == cols ? source : packed.data()));
    if (checked_ && rows > batch) write_behind(unfinished_name(path_));
  }
  note(dataset.close() ? 0 : -1);
}

void Hdf5Writer::write_labels(const std::string& name, const std::vector<std::string>& labels) {
  std::size_t width = 1;
  for (const std::string& label : labels) width = std::max(width, label.size());
  std::string padded;
  for (const std::string& label : labels) padded.append(label).append(width - label.size(), '\0');
  const Hdf5Id type(H5Tcopy(H5T_C_S1));
  H5Tset_size(type, width);
  H5Tset_strpad(type, H5T_STR_NULLPAD);
  H5Tset_cset(type, H5T_CSET_UTF8);
  const Hdf5Id properties(H5Pcreate(H5P_DATASET_CREATE));
  H5Pset_obj_track_times(properties, false);
  Hdf5Id dataset(note(H5Dcreate2(file_, name.c_str(), type, dataspace({std::ssize(labels)}),
                                 link_with_parents(), properties, H5P_DEFAULT)));
  if (comm_.is_root()) note(H5Dwrite(dataset, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, padded.data()));
  note(dataset.close() ? 0 : -1);
}

void Hdf5Writer::write_attribute(const std::string& object, const std::string& name, hid_t type,
                                 hid_t space, const void* data) {
  const Hdf5Id attribute(H5Acreate_by_name(file_, object.c_str(), name.c_str(), type, space,
                                           H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT));
  note(H5Awrite(attribute, type, data));
}

void Hdf5Writer::set_attribute(const std::string& object, const std::string& name,
                               const std::vector<int>& values) {
  write_attribute(object, name, H5T_NATIVE_INT, dataspace({std::ssize(values)}), values.data());
}

void Hdf5Writer::set_attribute(const std::string& object, const std::string& name,
                               const std::string& text) {
  const Hdf5Id type(H5Tcopy(H5T_C_S1));
  H5Tset_size(type, text.size());
  H5Tset_strpad(type, H5T_STR_NULLPAD);
  write_attribute(object, name, type, Hdf5Id(H5Screate(H5S_SCALAR)), text.data());
}

void Hdf5Writer::label_axis(const std::string& dataset, int axis, const std::string& coordinate) {
  const std::string group = dataset.substr(0, dataset.rfind('/') + 1);
  const Hdf5Id scale(H5Dopen2(file_, (group + coordinate).c_str(), H5P_DEFAULT));
  if (H5DSis_scale(scale) <= 0) note(H5DSset_scale(scale, coordinate.c_str()));
  note(H5DSattach_scale(Hdf5Id(H5Dopen2(file_, dataset.c_str(), H5P_DEFAULT)), scale, axis));
}

void Hdf5Writer::commit() {
  for (const auto& [name, mine] : checksums_) {
    const std::uint64_t sum = comm_.sum(mine.sum);
    write_attribute(name, "checksum", H5T_NATIVE_UINT64, Hdf5Id(H5Screate(H5S_SCALAR)), &sum);
  }
  // Each rank's node must flush its own part before the root renames the file.
  if (comm_.size() > 1) note(H5Fflush(file_, H5F_SCOPE_GLOBAL));
  note(file_.close() ? 0 : -1);
  comm_.together([&] {
    if (!failure_.empty()) fail_to_write(path_, failure_);
  });
  comm_.on_root([&] { publish(path_); });
}

Hdf5Reader::Hdf5Reader(std::filesystem::path file) : path_(std::move(file)) {
  prepare_library();
  const Hdf5Id access(H5Pcreate(H5P_FILE_ACCESS));
  H5Pset_file_locking(access, false, true);  // Finished files never change.
  file_ = Hdf5Id(require(H5Fopen(path_.c_str(), H5F_ACC_RDONLY, access)));
  int version = 0;
  require(H5LTget_attribute_int(file_, "/", "format_version", &version));
  if (version > format_version) {
    refuse("{} has format version {}, and this program reads up to {}. Use a newer eigenbayes.",
           path_.string(), version, format_version);
  }
}

void Hdf5Reader::damaged() const {
  refuse("{} is damaged or missing. Restore it from a copy, or start again with --overwrite.",
         path_.string());
}

std::int64_t Hdf5Reader::require(std::int64_t status) const {
  if (status < 0) damaged();
  return status;
}

std::vector<std::string> Hdf5Reader::members(const std::string& group) const {
  H5G_info_t info{};
  require(H5Gget_info_by_name(file_, group.c_str(), &info, H5P_DEFAULT));
  std::vector<std::string> names;
  std::array<char, 256> name{};
  for (hsize_t k = 0; k < info.nlinks; ++k) {
    require(H5Lget_name_by_idx(file_, group.c_str(), H5_INDEX_NAME, H5_ITER_INC, k, name.data(),
                               name.size(), H5P_DEFAULT));
    names.emplace_back(name.data());
  }
  return names;
}

void Hdf5Reader::verify(const std::string& name, std::uint64_t sum) const {
  std::uint64_t stored = 0;
  require(H5LTget_attribute(file_, name.c_str(), "checksum", H5T_NATIVE_UINT64, &stored));
  if (stored != sum) damaged();
}

void Hdf5Reader::read_shared(const std::filesystem::path& file, const std::string& name,
                             const Extents& extents, std::int64_t first, View into,
                             const Comm& comm) {
  std::optional<Hdf5Reader> in;
  comm.together([&] {
    if (in.emplace(file).extents(name) != extents) in->damaged();
    in->read_rows(name, first, into);
  });
  const std::uint64_t sum = comm.sum(checksum_of<double>(into, first, 0, into.cols));
  comm.together([&] { in->verify(name, sum); });
}

Extents Hdf5Reader::extents(const std::string& name) const {
  const Hdf5Id space(H5Dget_space(Hdf5Id(H5Dopen2(file_, name.c_str(), H5P_DEFAULT))));
  std::vector<hsize_t> sizes(require(H5Sget_simple_extent_ndims(space)));
  H5Sget_simple_extent_dims(space, sizes.data(), nullptr);
  return {sizes.begin(), sizes.end()};
}

void Hdf5Reader::read_all(const std::string& name, ValueType type, void* data) const {
  require(H5LTread_dataset(file_, name.c_str(), native(type), data));
}

Matrix Hdf5Reader::read_matrix(const std::string& name) const {
  const Extents sizes = extents(name);
  if (sizes.size() != 2) damaged();
  Matrix matrix(static_cast<int>(sizes[0]), static_cast<int>(sizes[1]));
  read_rows(name, 0, matrix);
  verify(name, checksum<double>(matrix.values()));
  return matrix;
}

void Hdf5Reader::read_rows(const std::string& name, std::int64_t first, View into) const {
  read_rectangle(name, ValueType::real, first, into.data, {into.rows, into.cols, into.stride});
}

void Hdf5Reader::read_rectangle(const std::string& name, ValueType type, std::int64_t first,
                                void* data, std::array<int, 3> rows_cols_stride) const {
  const auto [rows, cols, stride] = rows_cols_stride;
  if (rows == 0 || cols == 0) return;
  const Hdf5Id dataset(require(H5Dopen2(file_, name.c_str(), H5P_DEFAULT)));
  const Selection part(dataset, {first, 0}, rows, cols, stride);
  require(H5Dread(dataset, native(type), part.in_memory, part.in_file, H5P_DEFAULT, data));
}

}  // namespace eigenbayes::detail

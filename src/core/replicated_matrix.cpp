#include "core/replicated_matrix.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

namespace eigenbayes::detail {
namespace {

/// Null unless every rank has it. A window of MPI's would have to fit /dev/shm, which is tiny in a
/// container, and could not be freed by a rank that has thrown.
std::shared_ptr<double> map_shared(std::size_t bytes, const Comm& node) {
  struct {
    pid_t process = getpid();
    int descriptor = -1;
    struct stat file {};
  } first;
  if (node.is_root()) {
    first.descriptor = memfd_create("eigenbayes", MFD_CLOEXEC);
    if (ftruncate(first.descriptor, static_cast<off_t>(bytes)) == 0)
      fstat(first.descriptor, &first.file);
  }
  node.broadcast(first);
  // Among other process numbers, as in a container for each rank, the path means another file.
  const std::string path = fmt::format("/proc/{}/fd/{}", first.process, first.descriptor);
  struct stat seen {};
  const bool is_same = stat(path.c_str(), &seen) == 0 && seen.st_dev == first.file.st_dev &&
                       seen.st_ino == first.file.st_ino;
  const int mine = is_same ? open(path.c_str(), O_RDWR | O_CLOEXEC) : -1;
  void* const start = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, mine, 0);
  std::shared_ptr<double> memory;
  if (start != MAP_FAILED)
    memory.reset(static_cast<double*>(start), [bytes](double* data) { munmap(data, bytes); });
  if (node.any(!memory)) memory.reset();
  if (mine >= 0) close(mine);
  if (node.is_root() && first.descriptor >= 0) close(first.descriptor);
  return memory;
}

}  // namespace

Matrix replicated_matrix(int rows, int cols, const Comm& holders,
                         const std::function<void(std::optional<View>)>& fill) {
  const Comm node = holders.node();
  const std::size_t entries = std::size_t(rows) * cols;
  const std::shared_ptr<double> memory =
      node.size() > 1 && static_cast<double>(entries) >= least_shared_entries
          ? map_shared(entries * sizeof(double), node)
          : nullptr;
  Matrix matrix(rows, cols, AlignedAllocator<double>(memory));
  node.any(false);  // A barrier: every rank must have cleared it before one writes.
  fill(!memory || node.is_root() ? std::optional(matrix.view()) : std::nullopt);
  node.any(false);  // And none may read it before it is written.
  return matrix;
}

}  // namespace eigenbayes::detail

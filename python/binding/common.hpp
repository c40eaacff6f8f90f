#pragma once

#include <pybind11/numpy.h>
#include <pybind11/pybind11.h>
#include <pybind11/stl.h>
#include <pybind11/stl/filesystem.h>

#include <chrono>
#include <exception>

#include "eigenbayes/case.hpp"

namespace eigenbayes::binding {

namespace py = pybind11;

using Doubles = py::array_t<double, py::array::c_style | py::array::forcecast>;

inline Values values_of(const Doubles& array) {
  return {array.data(), static_cast<std::size_t>(array.size())};
}

/// The array takes over the memory.
template <class T>
py::array_t<T> to_numpy(std::vector<T> values, const std::vector<std::int64_t>& extents) {
  auto* owned = new std::vector<T>(std::move(values));
  const py::capsule owner(owned, [](void* data) { delete static_cast<std::vector<T>*>(data); });
  return py::array_t<T>(extents, owned->data(), owner);
}

/// The handle is the one that mpi4py gives for Fortran.
MPI_Comm communicator_of(std::optional<int> handle);

/// One call of the library, during which Python goes on in other threads. Whatever Python raises
/// meanwhile on this rank, in a user's function or a signal's handler, comes out of run()
/// unchanged.
class Call {
 public:
  /// `progress` is a function of a line, or None.
  explicit Call(py::object progress = py::none()) : progress_(std::move(progress)) {}

  Hooks hooks();

  template <class Work>
  auto run(const Work& work) {
    try {
      auto result = [&] {
        const py::gil_scoped_release released;
        return work();
      }();
      if (!raised_) return result;
    } catch (const std::exception&) {
      if (!raised_) throw;
    }
    std::rethrow_exception(raised_);
  }

  /// Runs Python code from within the library. The other ranks learn of an exception through the
  /// text of a ComputeError.
  template <class Code>
  void in_python(const Code& code) {
    const py::gil_scoped_acquire held;
    try {
      code();
    } catch (py::error_already_set& error) {
      raised_ = std::current_exception();
      throw ComputeError(packed(error));
    }
  }

 private:
  static std::string packed(const py::error_already_set& error);

  py::object progress_;
  std::exception_ptr raised_;
  std::chrono::steady_clock::time_point looked_;
};

void bind_models(py::module_& module);

}  // namespace eigenbayes::binding

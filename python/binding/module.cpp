// eigenbayes._core: the C++ API as it is. The package gives it its Python form.
#include "common.hpp"

namespace eigenbayes::binding {
namespace {

/// Each look at Python's signals needs the interpreter, which another thread may have.
constexpr std::chrono::milliseconds between_looks{50};

py::array_t<double> to_numpy(Array array) {
  return binding::to_numpy(std::move(array.values), array.extents);
}

/// Users' files may hold text in any encoding.
py::str to_text(std::string_view text) {
  return py::reinterpret_steal<py::str>(
      // NOLINTNEXTLINE(bugprone-suspicious-stringview-data-usage): it is given the size.
      PyUnicode_DecodeUTF8(text.data(), std::ssize(text), "replace"));
}

py::list to_texts(const std::vector<std::string>& texts) {
  py::list all;
  for (const std::string& text : texts) all.append(to_text(text));
  return all;
}

/// Pairs of a name and an array, or a list of texts.
py::list to_columns(Table table) {
  py::list columns;
  for (auto& [name, values, texts] : table) {
    const std::int64_t rows = std::ssize(values);
    columns.append(py::make_tuple(
        to_text(name), texts.empty() ? py::object(binding::to_numpy(std::move(values), {rows}))
                                     : py::object(to_texts(texts))));
  }
  return columns;
}

Table to_table(const py::iterable& columns) {
  Table table;
  for (const py::handle pair : columns) {
    const auto [name, cells] = pair.cast<std::pair<std::string, py::object>>();
    Column& column = table.emplace_back(Column{name});
    if (py::isinstance<py::list>(cells)) {
      column.texts = cells.cast<std::vector<std::string>>();
    } else {
      const auto numbers = cells.cast<Doubles>();
      column.values.assign(numbers.data(), numbers.data() + numbers.size());
    }
  }
  return table;
}

py::dict to_dict(std::map<std::string, Array> arrays) {
  py::dict all;
  for (auto& [name, array] : arrays) all[to_text(name)] = to_numpy(std::move(array));
  return all;
}

/// A command with its options, which come as a dict.
template <class Command>
auto perform(const Case& source, const py::dict& given, const Command& command) {
  Call call(given["progress"]);
  const CaseOptions options{
      .folder = given["folder"].cast<std::filesystem::path>(),
      .overwrite = given["overwrite"].cast<bool>(),
      .resume = given["resume"].cast<bool>(),
      .reuse = given["reuse"].cast<std::filesystem::path>(),
      .trust_drawing = given["trust_drawing"].cast<bool>(),
      .petsc_options = given["petsc"].cast<std::vector<std::string>>(),
      .quiet = true,
      .communicator = communicator_of(given["comm"].cast<std::optional<int>>()),
      .hooks = call.hooks()};
  return call.run([&] { return command(source, options); });
}

py::dict to_dict(const Plan& plan) {
  using py::arg;
  return py::dict(arg("unknown") = to_text(plan.unknown), arg("method") = plan.method,
                  arg("cells") = std::llround(plan.cells), arg("degree") = plan.degree,
                  arg("may_refine") = plan.may_refine, arg("modes") = plan.modes,
                  arg("observations") = plan.observations, arg("probes") = plan.probes,
                  arg("ranks") = plan.ranks, arg("ranks_per_solve") = plan.ranks_per_solve,
                  arg("solver") = plan.solver, arg("memory_mb") = plan.memory_mb,
                  arg("available_mb") = plan.available_mb, arg("seconds") = plan.seconds,
                  arg("warnings") = to_texts(plan.warnings));
}

void bind_commands(py::module_& module) {
  py::class_<Case>(module, "Case")
      .def(py::init([](const std::filesystem::path& file, const std::optional<std::string>& text,
                       const std::vector<std::string>& set, const py::dict& tables) {
        Case source{file, text, set};
        for (const auto& [name, columns] : tables)
          source.tables[name.cast<std::string>()] = to_table(columns.cast<py::iterable>());
        return source;
      }));
  module.def("run",
             [](const Case& source, const py::dict& given) { return perform(source, given, run); });
  module.def("basis", [](const Case& source, const py::dict& given) {
    return perform(source, given, basis);
  });
  module.def("check", [](const Case& source, const py::dict& given) {
    return to_dict(perform(source, given, check));
  });
  module.def("simulate", [](const Case& source, const py::dict& given) {
    return to_columns(perform(source, given, simulate));
  });
  module.def("study", [](const Case& source, const py::dict& given, const std::string& vary,
                         int replicates) {
    return perform(source, given, [&](const Case& same, const CaseOptions& options) {
      return study(same, vary, replicates, options);
    });
  });
  module.def("place", [](const Case& source, const py::dict& given, int sensors) {
    return perform(source, given, [&](const Case& same, const CaseOptions& options) {
      return place(same, sensors, options);
    });
  });
  module.def("interpolate", [](const Doubles& points,
                               const py::array_t<std::int64_t, py::array::c_style>& cells,
                               const py::iterable& on_points, const py::iterable& on_cells,
                               int degree, const Doubles& at) {
    const Maps maps{
        {{points.data(), points.data() + points.size()}, {points.shape(0), points.shape(1)}},
        {cells.data(), cells.data() + cells.size()},
        static_cast<int>(cells.shape(1)),
        to_table(on_points),
        to_table(on_cells),
        degree};
    return to_columns(Call().run([&] { return interpolate(maps, values_of(at)); }));
  });
}

void bind_result(py::module_& module) {
  py::class_<Result>(module, "Result")
      .def("summary", [](const Result& result) { return to_text(result.summary()); })
      .def("table", [](const Result& result,
                       const std::string& name) { return to_columns(result.table(name)); })
      .def(
          "arrays",
          [](const Result& result) { return to_dict(Call().run([&] { return result.arrays(); })); })
      .def("texts",
           [](const Result& result) {
             py::dict all;
             for (const auto& [name, texts] : Call().run([&] { return result.texts(); }))
               all[to_text(name)] = to_texts(texts);
             return all;
           })
      .def("maps",
           [](const Result& result) -> py::object {
             std::optional<Maps> maps = Call().run([&] { return result.maps(); });
             if (!maps) return py::none();
             const std::int64_t cells = std::ssize(maps->cells) / maps->corners;
             return py::make_tuple(
                 to_numpy(std::move(maps->points)),
                 binding::to_numpy(std::move(maps->cells), {cells, maps->corners}),
                 to_columns(std::move(maps->on_points)), to_columns(std::move(maps->on_cells)));
           })
      .def(
          "chains",
          [](const Result& result) { return to_dict(Call().run([&] { return result.chains(); })); })
      .def("save", &Result::save, py::call_guard<py::gil_scoped_release>())
      .def("save_draws", &Result::save_draws, py::call_guard<py::gil_scoped_release>())
      .def("at",
           [](const Result& result, const Doubles& points, const std::string& field) {
             return to_columns(Call().run([&] { return result.at(values_of(points), field); }));
           })
      .def("draws",
           [](const Result& result, const Doubles& points, int count, const std::string& field) {
             return to_numpy(
                 Call().run([&] { return result.draws(values_of(points), count, field); }));
           })
      .def("basis_at",
           [](const Result& result, const Doubles& points) {
             return to_numpy(Call().run([&] { return result.basis_at(values_of(points)); }));
           })
      .def("forward_matrix",
           [](const Result& result) {
             return to_numpy(Call().run([&] { return result.forward_matrix(); }));
           })
      .def("update", [](const Result& result, const Doubles& values, const py::object& progress) {
        Call call(progress);
        const Hooks hooks = call.hooks();
        return call.run([&] { return result.update(values_of(values), hooks); });
      });
}

void translate(std::exception_ptr thrown) {  // NOLINT(performance-unnecessary-value-param)
  const auto raise = [](const char* kind, const std::exception& error, int signal = 0) {
    const py::object made = py::module_::import("eigenbayes.errors")
                                .attr("_from_library")(kind, to_text(error.what()), signal);
    PyErr_SetObject(py::type::of(made).ptr(), made.ptr());
  };
  try {
    if (thrown) std::rethrow_exception(thrown);
  } catch (const InputError& error) {
    raise("input", error);
  } catch (const Interrupted& stop) {
    raise("stop", stop, stop.signal);
  } catch (const ComputeError& error) {
    raise("failure", error);
  } catch (const std::filesystem::filesystem_error& error) {
    raise("failure", error);
  }
}

}  // namespace

MPI_Comm communicator_of(std::optional<int> handle) {
  return handle ? MPI_Comm_f2c(*handle) : MPI_COMM_WORLD;
}

Hooks Call::hooks() {
  const auto quietly = [this](const auto& code) {
    const py::gil_scoped_acquire held;
    try {
      code();
    } catch (const py::error_already_set&) {
      raised_ = std::current_exception();
    }
  };
  Hooks all{.stop_requested = [this, quietly] {
    if (const auto now = std::chrono::steady_clock::now();
        !raised_ && now - looked_ > between_looks) {
      looked_ = now;
      quietly([] {
        if (PyErr_CheckSignals() != 0) throw py::error_already_set();
      });
    }
    return bool{raised_};
  }};
  if (!progress_.is_none())
    all.progress = [this, quietly](std::string_view line) {
      quietly([&] { progress_(to_text(line)); });
    };
  return all;
}

std::string Call::packed(const py::error_already_set& error) {
  const py::object trace = error.trace() ? error.trace() : py::none();
  return py::module_::import("eigenbayes.errors")
      .attr("_packed")(error.value(), trace)
      .cast<std::string>();
}

}  // namespace eigenbayes::binding

PYBIND11_MODULE(_core, module) {
  pybind11::register_local_exception_translator(eigenbayes::binding::translate);
  eigenbayes::binding::bind_result(module);
  eigenbayes::binding::bind_commands(module);
  eigenbayes::binding::bind_models(module);
}

# The package is importable from python/ in the build folder. Its sources are links, so an edit
# needs no build.
set(package ${CMAKE_CURRENT_BINARY_DIR}/eigenbayes)
file(MAKE_DIRECTORY ${package} ${PROJECT_BINARY_DIR}/lib/python3)
file(GLOB entries CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/eigenbayes
     eigenbayes/*.py eigenbayes/*.pyi eigenbayes/py.typed eigenbayes/report)
foreach(entry ${entries})
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/eigenbayes/${entry} ${package}/${entry} SYMBOLIC)
endforeach()
file(CREATE_LINK ${CMAKE_CURRENT_BINARY_DIR} ${PROJECT_BINARY_DIR}/${python_packages} SYMBOLIC)

if(SKBUILD)
  set(destination eigenbayes)
else()
  set(destination ${python_packages}/eigenbayes)
endif()
install(DIRECTORY eigenbayes/ DESTINATION ${destination} COMPONENT python
        PATTERN __pycache__ EXCLUDE)
if(NOT EIGENBAYES_PYTHON_MODULE)
  return()
endif()

if(NOT Python_EXECUTABLE)
  set(Python_EXECUTABLE ${EIGENBAYES_PYTHON})
endif()
find_package(Python 3.10 COMPONENTS Interpreter Development.Module)
find_package(pybind11 2.10 CONFIG QUIET)
if(NOT Python_FOUND OR NOT pybind11_FOUND)
  if(SKBUILD)
    message(FATAL_ERROR "The Python package needs Python's headers and pybind11.")
  endif()
  message(WARNING "Python's headers or pybind11 are missing, so the Python package can only read "
                  "and report results. -DEIGENBAYES_PYTHON_MODULE=OFF says that this is meant.")
  return()
endif()

Python_add_library(eigenbayes_python MODULE WITH_SOABI binding/module.cpp binding/models.cpp)
set_target_properties(eigenbayes_python PROPERTIES OUTPUT_NAME _core CXX_VISIBILITY_PRESET hidden
                      LIBRARY_OUTPUT_DIRECTORY ${package})
target_link_libraries(eigenbayes_python PRIVATE eigenbayes_api pybind11::headers)
target_link_options(eigenbayes_python PRIVATE LINKER:--as-needed LINKER:--exclude-libs,ALL)
install(TARGETS eigenbayes_python DESTINATION ${destination} COMPONENT python)

# Pythons look in other folders under a prefix such as ~/.local, an environment or /usr/local.
file(WRITE ${CMAKE_CURRENT_BINARY_DIR}/paths/eigenbayes.pth "../../python3/dist-packages\n")
foreach(folder site-packages dist-packages)
  install(FILES ${CMAKE_CURRENT_BINARY_DIR}/paths/eigenbayes.pth COMPONENT python_paths
          DESTINATION lib/python${Python_VERSION_MAJOR}.${Python_VERSION_MINOR}/${folder})
endforeach()

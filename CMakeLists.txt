cmake_minimum_required(VERSION 3.25)
project(eigenbayes VERSION 0.1.0 LANGUAGES C CXX
        DESCRIPTION "Bayesian inverse problems of PDEs")

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "The kind of build" FORCE)
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
add_compile_options(-Wall -Wextra -Wshadow -Wno-missing-field-initializers -fno-math-errno
                    -fno-semantic-interposition)

option(EIGENBAYES_TESTS "Build the tests and the kernel benchmark" ON)
option(EIGENBAYES_PYTHON_MODULE "Build the solver into the Python package" ON)

# Installed programs find the libraries of a module or an environment where they were built.
set(CMAKE_INSTALL_RPATH_USE_LINK_PATH ON)
include(GNUInstallDirs)
include(cmake/dependencies.cmake)
add_subdirectory(src)
add_subdirectory(python)
add_subdirectory(examples/user_model)
if(EIGENBAYES_TESTS)
  enable_testing()
  add_subdirectory(tests)
  add_executable(kernel_benchmark benchmarks/kernels.cpp)
  target_link_libraries(kernel_benchmark PRIVATE eigenbayes_app)
endif()
include(cmake/install.cmake)

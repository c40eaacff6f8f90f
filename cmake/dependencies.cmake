# Under pip, CMake finds an environment's libraries through the PATH, but not its headers. It would
# pair those libraries with the system's headers, of another version.
if(SKBUILD)
  list(PREPEND CMAKE_PREFIX_PATH ${Python_ROOT_DIR} $ENV{CONDA_PREFIX})
endif()

set(MPI_CXX_SKIP_MPICXX ON)
find_package(MPI REQUIRED COMPONENTS CXX)
find_package(PkgConfig REQUIRED)
set(EIGENBAYES_PETSC_SUFFIX "" CACHE STRING "Follows PETSc and SLEPc in their pkg-config names")
pkg_check_modules(SLEPC REQUIRED IMPORTED_TARGET SLEPc${EIGENBAYES_PETSC_SUFFIX}>=3.18
                  PETSc${EIGENBAYES_PETSC_SUFFIX}>=3.18)
set(HDF5_PREFER_PARALLEL ON)
find_package(HDF5 REQUIRED COMPONENTS C HL)
find_package(ZLIB REQUIRED)
find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(CLI11 REQUIRED)

# Defines the target `name` for a dependency that has no CMake configuration everywhere. Set
# <name>_INCLUDE_DIR or <name>_LIBRARY to pick another copy.
function(find_plain name)
  cmake_parse_arguments(ARG "" "HEADER" "LIBRARY;SUFFIXES" ${ARGN})
  add_library(${name} INTERFACE IMPORTED)
  if(ARG_HEADER)
    find_path(${name}_INCLUDE_DIR ${ARG_HEADER} PATH_SUFFIXES ${ARG_SUFFIXES} REQUIRED)
    target_include_directories(${name} INTERFACE ${${name}_INCLUDE_DIR})
  endif()
  if(ARG_LIBRARY)
    find_library(${name}_LIBRARY NAMES ${ARG_LIBRARY} NAMES_PER_DIR REQUIRED)
    target_link_libraries(${name} INTERFACE ${${name}_LIBRARY})
  endif()
endfunction()

find_plain(OpenBLAS HEADER cblas.h LIBRARY openblas SUFFIXES openblas)
find_plain(LAPACKE HEADER lapacke.h LIBRARY lapacke openblas SUFFIXES openblas)
find_plain(ScaLAPACK LIBRARY scalapack-openmpi scalapack)
find_plain(CHOLMOD HEADER cholmod.h LIBRARY cholmod SUFFIXES suitesparse)
find_plain(BoostHeaders HEADER boost/math/special_functions/gamma.hpp)
find_plain(HinnantDate HEADER date/date.h)
find_plain(tomlplusplus HEADER toml++/toml.h)
target_compile_definitions(tomlplusplus INTERFACE TOML_HEADER_ONLY=0 TOML_FLOAT_CHARCONV=1)

# Debian's packages belong to the system's Python, which may not be the first on the PATH.
find_program(EIGENBAYES_PYTHON python3 HINTS /usr/bin DOC "The Python that draws reports, and gets the package")
if(NOT EIGENBAYES_PYTHON)
  set(EIGENBAYES_PYTHON python3)
endif()
# Under a prefix. It is Debian's place, and the program looks for the report there.
set(python_packages lib/python3/dist-packages)

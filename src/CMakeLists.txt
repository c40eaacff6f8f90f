# Each folder is one target. It sees only the headers of the layers that it lists, and of theirs,
# so a dependency in the wrong direction does not compile.
function(add_layer name)
  cmake_parse_arguments(ARG "" "" "ON;USES" ${ARGN})
  file(GLOB sources CONFIGURE_DEPENDS ${name}/*.cpp)
  list(FILTER sources EXCLUDE REGEX "/(kernels_simd|main)\\.cpp$")
  set(window ${PROJECT_BINARY_DIR}/layers/${name})
  file(MAKE_DIRECTORY ${window})
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/${name} ${window}/${name} SYMBOLIC)
  add_library(eigenbayes_${name} STATIC ${sources})
  target_include_directories(eigenbayes_${name} PUBLIC ${window})
  list(TRANSFORM ARG_ON PREPEND eigenbayes_)
  target_link_libraries(eigenbayes_${name} PUBLIC ${ARG_ON} PRIVATE ${ARG_USES})
  # PETSc brings definitions that change the standard headers, and so may HDF5.
  if(ARG_ON AND NOT ARG_USES MATCHES "SLEPC|hdf5")
    target_precompile_headers(eigenbayes_${name} REUSE_FROM eigenbayes_core)
  endif()
endfunction()

find_package(Threads REQUIRED)
add_layer(core USES BoostHeaders Threads::Threads)
# Parsing these for each file took a third of the build. The linter reads every file without them.
set(common_headers algorithm array chrono cmath filesystem functional map memory numeric optional
                   ranges set span string vector fmt/format.h fmt/ranges.h)
list(TRANSFORM common_headers REPLACE ".+" "<\\0>")
target_precompile_headers(eigenbayes_core PRIVATE ${common_headers})
add_layer(linalg ON core USES OpenBLAS LAPACKE ScaLAPACK PkgConfig::SLEPC CHOLMOD)
add_layer(io ON core USES hdf5::hdf5 hdf5::hdf5_hl ZLIB::ZLIB HinnantDate)
add_layer(inference ON linalg USES BoostHeaders)
add_layer(mesh ON linalg USES PkgConfig::SLEPC)
add_layer(fem ON mesh)
add_layer(evolution ON linalg)
add_layer(spectral ON evolution fem USES BoostHeaders PkgConfig::SLEPC)
add_layer(priors ON inference spectral USES BoostHeaders)
add_layer(physics ON inference spectral)
add_layer(problem ON io physics priors)
add_layer(results ON problem USES nlohmann_json::nlohmann_json)
add_layer(config ON results)
# A physics reads its keys through config/section.hpp, which needs toml++ as it was compiled here.
target_link_libraries(eigenbayes_config PUBLIC tomlplusplus)
add_layer(app ON config USES CLI11::CLI11 OpenBLAS)
add_layer(api ON app)

add_executable(eigenbayes app/main.cpp)
target_link_libraries(eigenbayes PRIVATE eigenbayes_app)
target_compile_definitions(eigenbayes_app PRIVATE REPORT_PYTHON="${EIGENBAYES_PYTHON}"
                           PYTHON_PACKAGES="${python_packages}")

# The public library holds the API and what that reaches.
add_library(eigenbayes_library SHARED $<TARGET_OBJECTS:eigenbayes_api>)
add_library(eigenbayes::eigenbayes ALIAS eigenbayes_library)
set_target_properties(eigenbayes_library PROPERTIES OUTPUT_NAME eigenbayes EXPORT_NAME eigenbayes
                      VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
target_link_libraries(eigenbayes_library PUBLIC MPI::MPI_CXX PRIVATE eigenbayes_app)
target_link_options(eigenbayes_library PRIVATE LINKER:--as-needed LINKER:--exclude-libs,ALL)
target_compile_features(eigenbayes_library PUBLIC cxx_std_20)
target_include_directories(eigenbayes_library PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)

target_include_directories(eigenbayes_core PUBLIC ${PROJECT_SOURCE_DIR}/include)
target_link_libraries(eigenbayes_core PUBLIC MPI::MPI_CXX fmt::fmt)
set_source_files_properties(core/version.cpp PROPERTIES
                            COMPILE_DEFINITIONS EIGENBAYES_VERSION="${PROJECT_VERSION}")

# The inner loops are compiled for each instruction set, and chosen when the program starts.
function(add_kernel_set name)
  add_library(${name} OBJECT linalg/kernels_simd.cpp)
  target_include_directories(${name} PRIVATE ${PROJECT_BINARY_DIR}/layers/linalg)
  target_compile_definitions(${name} PRIVATE KERNEL_SET=${name})
  target_compile_options(${name} PRIVATE -ffp-contract=fast -fopenmp-simd -fno-trapping-math ${ARGN})
  # Later versions of GCC leave some sums unfused, and then a vector rounds differently in a batch.
  if(CMAKE_CXX_COMPILER_ID STREQUAL GNU AND CMAKE_CXX_COMPILER_VERSION VERSION_GREATER_EQUAL 13)
    target_compile_options(${name} PRIVATE --param=avoid-fma-max-bits=0)
  endif()
  target_sources(eigenbayes_linalg PRIVATE $<TARGET_OBJECTS:${name}>)
endfunction()
add_kernel_set(baseline_kernels)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64")
  add_kernel_set(avx2_kernels -mavx2 -mfma)
  add_kernel_set(avx512_kernels -mavx512f -mavx512dq -mfma -mprefer-vector-width=512)
endif()

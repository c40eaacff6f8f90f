find_package(GTest REQUIRED)

set(test_environment
    OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 OMPI_MCA_pml=ob1
    OMPI_MCA_rmaps_base_oversubscribe=1 OMPI_MCA_hwloc_base_binding_policy=none
    OMPI_MCA_mpi_yield_when_idle=1 PRTE_MCA_rmaps_default_mapping_policy=:oversubscribe
    OPENBLAS_NUM_THREADS=1 PYTHONDONTWRITEBYTECODE=1 GTEST_COLOR=no
    EIGENBAYES=$<TARGET_FILE:eigenbayes> MPIEXEC=${MPIEXEC_EXECUTABLE})

function(add_project_test name)
  cmake_parse_arguments(ARG "" "" "COMMAND;WITH" ${ARGN})
  add_test(NAME ${name} COMMAND ${ARG_COMMAND})
  set_tests_properties(${name} PROPERTIES ENVIRONMENT "${test_environment};${ARG_WITH}")
endfunction()

file(GLOB unit_sources CONFIGURE_DEPENDS unit/*.cpp)
add_executable(unit_tests ${unit_sources})
target_link_libraries(unit_tests PRIVATE eigenbayes_api GTest::gtest)
target_compile_definitions(unit_tests PRIVATE REFERENCE_FOLDER="${PROJECT_SOURCE_DIR}/../shared/reference")
target_precompile_headers(unit_tests PRIVATE <filesystem> <fmt/format.h> <gtest/gtest.h> <ranges>)
target_compile_options(unit_tests PRIVATE $<$<CONFIG:Release>:-O1>)

foreach(ranks 1 2 3)
  add_project_test(unit_on_${ranks}_ranks
                   COMMAND ${MPIEXEC_EXECUTABLE} ${MPIEXEC_NUMPROC_FLAG} ${ranks} $<TARGET_FILE:unit_tests>)
endforeach()
foreach(instructions avx2 baseline)
  add_project_test(kernels_${instructions} COMMAND unit_tests --gtest_filter=Kernels.*
                   WITH EIGENBAYES_SIMD=${instructions})
endforeach()

add_executable(api_run formats/api_run.cpp)
target_link_libraries(api_run PRIVATE eigenbayes::eigenbayes)

add_executable(throwing_model cli/throwing_model.cpp)
target_link_libraries(throwing_model PRIVATE eigenbayes::eigenbayes)

add_library(faulty_system MODULE cli/faulty_system.cpp)
set_target_properties(faulty_system PROPERTIES PREFIX ""
                      LIBRARY_OUTPUT_DIRECTORY ${CMAKE_RUNTIME_OUTPUT_DIRECTORY})

file(GLOB command_line_tests CONFIGURE_DEPENDS cli/test_*.py)
foreach(file ${command_line_tests})
  get_filename_component(name ${file} NAME_WE)
  string(REPLACE "test_" "cli_" name ${name})
  add_project_test(${name} COMMAND ${EIGENBAYES_PYTHON} -m pytest -q -rfEs -p no:cacheprovider ${file})
endforeach()

# Waiting ranks spin, so these take several times as long beside another test.
set_tests_properties(unit_on_2_ranks unit_on_3_ranks PROPERTIES PROCESSORS 2)

# ctest starts the costliest tests first, so that none is left running alone at the end. A cost is
# roughly the seconds taken.
set_tests_properties(cli_restarts PROPERTIES COST 100)
set_tests_properties(unit_on_2_ranks unit_on_3_ranks cli_docs PROPERTIES COST 50)
set_tests_properties(unit_on_1_ranks cli_closed_forms cli_eigenvalues cli_ellipse cli_meshes
                     PROPERTIES COST 40)
set_tests_properties(cli_chains cli_formats cli_informed cli_modes cli_posteriors cli_slurm
                     cli_python cli_python_guest PROPERTIES COST 30)
set_tests_properties(cli_drawings cli_examples cli_wells cli_flow cli_prior_shapes
                     cli_pumping_tests cli_clusters PROPERTIES COST 20)
set_tests_properties(cli_experiments cli_narrow_features cli_own_files cli_replacing cli_unknowns
                     cli_report cli_whole_series cli_answers PROPERTIES COST 40)
set_tests_properties(cli_install cli_parallel cli_study cli_unknown_scales PROPERTIES COST 20)

# These try what surrounds the solver. scripts/test leaves them to
# `scripts/test --surroundings`, so that it ends within ten minutes on two cores.
set_tests_properties(cli_clusters cli_docs cli_examples cli_hosts cli_install cli_python_guest
                     cli_replacing cli_report cli_restarts cli_slurm PROPERTIES LABELS surroundings)

include(CMakePackageConfigHelpers)

install(TARGETS eigenbayes RUNTIME DESTINATION bin)
install(TARGETS eigenbayes_library EXPORT eigenbayes-targets INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY include/eigenbayes TYPE INCLUDE)
install(DIRECTORY examples jobs DESTINATION share/eigenbayes USE_SOURCE_PERMISSIONS
        PATTERN __pycache__ EXCLUDE PATTERN "*results" EXCLUDE)
install(DIRECTORY docs TYPE DOC)
install(FILES README.md CHANGELOG.md LICENSE TYPE DOC)

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/eigenbayes)
install(EXPORT eigenbayes-targets NAMESPACE eigenbayes:: DESTINATION ${package_folder})
write_basic_package_version_file(eigenbayes-config-version.cmake COMPATIBILITY SameMinorVersion)
install(FILES cmake/eigenbayes-config.cmake ${PROJECT_BINARY_DIR}/eigenbayes-config-version.cmake
        DESTINATION ${package_folder})

set(CPACK_GENERATOR DEB)
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_MAINTAINER "The eigenbayes developers")
set(CPACK_DEBIAN_PACKAGE_SECTION science)
set(CPACK_DEBIAN_PACKAGE_DESCRIPTION
    "Infers the hidden inputs of heat and flow problems, with error bars, from noisy readings.")
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
set(CPACK_DEBIAN_PACKAGE_DEPENDS "gmsh, openmpi-bin, libopenmpi-dev, python3-numpy, python3-matplotlib, python3-h5py, python3-plotly")
# Debian's Python needs no help to find the package.
set(CPACK_INSTALL_CMAKE_PROJECTS "${PROJECT_BINARY_DIR};eigenbayes;Unspecified;/"
                                 "${PROJECT_BINARY_DIR};eigenbayes;python;/")
include(CPack)

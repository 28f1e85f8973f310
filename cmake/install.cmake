# The headers, the shared library, the tuner command, and what find_package(tuned) reads.
include(CMakePackageConfigHelpers)
set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/tuned)

install(DIRECTORY ${PROJECT_SOURCE_DIR}/runtime/include/ TYPE INCLUDE)
install(TARGETS tuned EXPORT tuned)
install(TARGETS tuner)
# No dependency shows in the interface, so the exported target is the whole package.
install(EXPORT tuned NAMESPACE tuned:: FILE tunedConfig.cmake DESTINATION ${package_folder})
write_basic_package_version_file(tunedConfigVersion.cmake COMPATIBILITY SameMajorVersion)
install(FILES ${PROJECT_BINARY_DIR}/tunedConfigVersion.cmake DESTINATION ${package_folder})

# What `cmake --install` puts in place of the SDK. Nothing in it names the prefix, so it can be moved.
include(CMakePackageConfigHelpers)
set(package_directory ${CMAKE_INSTALL_LIBDIR}/cmake/millrace)
install(TARGETS millrace millrace_cli EXPORT millrace-targets)
install(TARGETS millrace-yaml)
install(DIRECTORY include/millrace ${CMAKE_CURRENT_BINARY_DIR}/include/millrace TYPE INCLUDE)
install(EXPORT millrace-targets NAMESPACE millrace:: DESTINATION ${package_directory})

# The build directory serves as a prefix too, for projects that its `millrace new` writes.
set(built_package ${PROJECT_BINARY_DIR}/lib/cmake/millrace)
write_basic_package_version_file(${built_package}/millrace-config-version.cmake COMPATIBILITY SameMinorVersion)
foreach(name millrace-config.cmake millrace-functions.cmake)
  configure_file(cmake/${name} ${built_package}/${name} COPYONLY)
endforeach()
export(EXPORT millrace-targets NAMESPACE millrace:: FILE ${built_package}/millrace-targets.cmake)
install(FILES cmake/millrace-config.cmake cmake/millrace-functions.cmake ${built_package}/millrace-config-version.cmake
        DESTINATION ${package_directory})

file(RELATIVE_PATH headers_from_pc ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_FULL_INCLUDEDIR})
get_target_property(connectors millrace_connectors INTERFACE_LINK_LIBRARIES)
list(JOIN connectors " -l" connectors)
configure_file(cmake/millrace.pc.in millrace.pc @ONLY)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/millrace.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

# What the project's own code needs beyond the public headers.
add_library(millrace_internals INTERFACE)
target_include_directories(millrace_internals INTERFACE src ${PROJECT_SOURCE_DIR})
target_include_directories(millrace_internals SYSTEM INTERFACE ${PROJECT_BINARY_DIR}/generated)
target_link_libraries(millrace_internals INTERFACE protobuf::libprotobuf-lite fmt::fmt PkgConfig::zmq
                                                   Boost::program_options Threads::Threads)
add_dependencies(millrace_internals millrace_messages)

add_library(millrace_library_options INTERFACE)
target_compile_options(millrace_library_options INTERFACE -fno-semantic-interposition -fno-plt)
target_link_options(millrace_library_options INTERFACE LINKER:-Bsymbolic-functions LINKER:--as-needed)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS src/*.cpp)
list(FILTER sources EXCLUDE REGEX "/sdk/src/(connectors|windows)/")
add_library(millrace SHARED ${sources} $<TARGET_OBJECTS:millrace_messages>)
add_library(millrace::millrace ALIAS millrace)
set_target_properties(millrace PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION 0.1)
target_include_directories(millrace PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>
                                           $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
target_precompile_headers(millrace PRIVATE ${common_headers})
target_compile_features(millrace PUBLIC cxx_std_20)
target_link_libraries(millrace PRIVATE $<BUILD_INTERFACE:millrace_internals> $<BUILD_INTERFACE:millrace_library_options>
                                       spdlog::spdlog OpenSSL::Crypto PkgConfig::xxhash ${BACKTRACE_LIBRARY}
                                       ${CMAKE_DL_LIBS})
set_source_files_properties(src/runtime/stack.cpp PROPERTIES
                            COMPILE_DEFINITIONS MILLRACE_BACKTRACE_HEADER="${BACKTRACE_HEADER}")

add_subdirectory(src/connectors)

file(GLOB cli_sources CONFIGURE_DEPENDS cli/*.cpp)
add_executable(millrace_cli ${cli_sources})
set_target_properties(millrace_cli PROPERTIES OUTPUT_NAME millrace)
target_include_directories(millrace_cli PRIVATE .)
target_compile_definitions(millrace_cli PRIVATE MILLRACE_VERSION="${PROJECT_VERSION}")
target_link_libraries(millrace_cli PRIVATE millrace_files millrace_rpc millrace_internals nlohmann_json::nlohmann_json)

include(CMakePackageConfigHelpers)
set(package_directory ${CMAKE_INSTALL_LIBDIR}/cmake/millrace)
write_basic_package_version_file(millrace-config-version.cmake COMPATIBILITY SameMinorVersion)
install(TARGETS millrace EXPORT millrace-targets)
install(TARGETS millrace_cli)
install(DIRECTORY include/millrace TYPE INCLUDE)
install(EXPORT millrace-targets NAMESPACE millrace:: DESTINATION ${package_directory})
install(FILES cmake/millrace-config.cmake cmake/millrace-functions.cmake
              ${CMAKE_CURRENT_BINARY_DIR}/millrace-config-version.cmake DESTINATION ${package_directory})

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
list(FILTER sources EXCLUDE REGEX "/sdk/src/(connectors|windows|yaml)/")
# A plugin must have been built against these very headers.
file(GLOB_RECURSE headers CONFIGURE_DEPENDS include/*.h)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${headers})
foreach(header ${headers})
  file(SHA256 ${header} digest)
  string(SHA256 headers_digest "${headers_digest}${digest}")
endforeach()
string(SUBSTRING ${headers_digest} 0 12 headers_digest)
configure_file(cmake/abi.h.in include/millrace/detail/abi.h @ONLY)

add_library(millrace SHARED ${sources} $<TARGET_OBJECTS:millrace_messages>)
add_library(millrace::millrace ALIAS millrace)
set_target_properties(millrace PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION ${soversion})
target_include_directories(millrace PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>
                                           $<BUILD_INTERFACE:${CMAKE_CURRENT_BINARY_DIR}/include>
                                           $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
target_precompile_headers(millrace PRIVATE ${common_headers})
target_compile_features(millrace PUBLIC cxx_std_20)
target_link_libraries(millrace PRIVATE $<BUILD_INTERFACE:millrace_internals> $<BUILD_INTERFACE:millrace_library_options>
                                       spdlog::spdlog OpenSSL::Crypto PkgConfig::xxhash ${BACKTRACE_LIBRARY}
                                       ${CMAKE_DL_LIBS})
set_source_files_properties(src/runtime/stack.cpp PROPERTIES
                            COMPILE_DEFINITIONS MILLRACE_BACKTRACE_HEADER="${BACKTRACE_HEADER}")

set_source_files_properties(src/plugins/catalog.cpp PROPERTIES COMPILE_DEFINITIONS MILLRACE_SOVERSION="${soversion}")

add_subdirectory(src/connectors)

pkg_check_modules(yaml REQUIRED IMPORTED_TARGET yaml-cpp)
file(GLOB yaml_sources CONFIGURE_DEPENDS src/yaml/*.cpp)
add_library(millrace_yaml_parts STATIC ${yaml_sources})
target_link_libraries(millrace_yaml_parts PUBLIC millrace_windows millrace_internals PkgConfig::yaml PRIVATE PkgConfig::re2)
add_executable(millrace-yaml runner/main.cpp)
target_link_libraries(millrace-yaml PRIVATE millrace_yaml_parts)

# embed(FOLDER) writes FOLDER.inc, with the name and the text of each of its files as the entries of an array.
function(embed folder)
  file(GLOB names CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/${folder} ${folder}/*)
  foreach(name ${names})
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${folder}/${name})
    file(READ ${folder}/${name} text)
    string(APPEND entries "{\"${name}\", R\"embedded(${text})embedded\"},\n")
  endforeach()
  file(CONFIGURE OUTPUT ${folder}.inc CONTENT "@entries@" @ONLY)
endfunction()
embed(starter)
embed(dashboard)
set_source_files_properties(src/web/page.cpp PROPERTIES INCLUDE_DIRECTORIES ${CMAKE_CURRENT_BINARY_DIR})

file(GLOB cli_sources CONFIGURE_DEPENDS cli/*.cpp)
add_executable(millrace_cli ${cli_sources})
add_executable(millrace::cli ALIAS millrace_cli)
set_target_properties(millrace_cli PROPERTIES OUTPUT_NAME millrace EXPORT_NAME cli)
target_include_directories(millrace_cli PRIVATE . ${CMAKE_CURRENT_BINARY_DIR})
target_compile_definitions(millrace_cli PRIVATE MILLRACE_VERSION="${PROJECT_VERSION}")
target_link_libraries(millrace_cli PRIVATE millrace_files millrace_rpc millrace_yaml_parts LibArchive::LibArchive
                                           nlohmann_json::nlohmann_json)

include(cmake/install.cmake)

cmake_minimum_required(VERSION 3.25)
project(millrace VERSION 0.1.0 DESCRIPTION "Stream-computing engine for C++" LANGUAGES CXX)
set(soversion ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})

option(MILLRACE_BUILD_SAMPLES "Build the samples" ${PROJECT_IS_TOP_LEVEL})
option(MILLRACE_BUILD_TESTS "Build the tests and benchmarks, which need the samples" ${PROJECT_IS_TOP_LEVEL})
option(MILLRACE_WERROR "Treat compiler warnings as errors" OFF)
set(MILLRACE_SANITIZE "" CACHE STRING "What to pass to -fsanitize=")

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
elseif(NOT CMAKE_BUILD_TYPE)
  # Within a project that chose no build type, the engine is optimized all the same.
  add_compile_options(-O2)
endif()

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)

include(GNUInstallDirs)
file(RELATIVE_PATH library_from_programs ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
set(CMAKE_INSTALL_RPATH $ORIGIN/${library_from_programs} $ORIGIN)

add_compile_options(-Wall -Wextra -Wshadow -Wno-missing-field-initializers $<$<BOOL:${MILLRACE_WERROR}>:-Werror>)
# GCC 12 warns of overlaps within std::string where there are none (its bug 105329).
add_compile_options($<$<CXX_COMPILER_ID:GNU>:-Wno-restrict>)
if(MILLRACE_SANITIZE)
  add_compile_options(-fsanitize=${MILLRACE_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer)
  add_link_options(-fsanitize=${MILLRACE_SANITIZE})
endif()

find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)
find_package(Protobuf REQUIRED)
find_package(Boost 1.74 REQUIRED COMPONENTS program_options)
find_package(fmt REQUIRED)
find_package(spdlog REQUIRED)
find_package(OpenSSL REQUIRED COMPONENTS Crypto)
find_package(SQLite3 REQUIRED)
find_package(nlohmann_json REQUIRED)
pkg_check_modules(zmq REQUIRED IMPORTED_TARGET libzmq)
pkg_check_modules(xxhash REQUIRED IMPORTED_TARGET libxxhash)
# libbacktrace comes with GCC, in the compiler's own directory.
find_library(BACKTRACE_LIBRARY backtrace HINTS ${CMAKE_CXX_IMPLICIT_LINK_DIRECTORIES} REQUIRED)
find_file(BACKTRACE_HEADER backtrace.h HINTS ${CMAKE_CXX_IMPLICIT_LINK_DIRECTORIES} PATH_SUFFIXES include REQUIRED)
find_file(CPPZMQ_HEADER zmq.hpp REQUIRED)
find_library(ZOOKEEPER_LIBRARY zookeeper_mt REQUIRED)
# Only its headers: the library is loaded when S3 is first used.
find_package(CURL 7.88 REQUIRED)

# Parsing these takes most of the time that compiling a file does.
set(common_headers <algorithm> <chrono> <condition_variable> <deque> <filesystem> <functional> <map> <ranges> <set>
                   <thread> <variant> <fmt/core.h> <google/protobuf/generated_message_util.h>
                   <google/protobuf/extension_set.h>)

include(sdk/cmake/millrace-functions.cmake)
add_subdirectory(proto)
add_subdirectory(sdk)
add_subdirectory(master)
add_subdirectory(slave)
add_subdirectory(scripts/packaging)
if(MILLRACE_BUILD_SAMPLES OR MILLRACE_BUILD_TESTS)
  add_subdirectory(samples)
endif()
if(MILLRACE_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()

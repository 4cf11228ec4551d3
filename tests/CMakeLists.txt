find_package(GTest REQUIRED)
find_package(absl REQUIRED)
find_package(rapidcheck REQUIRED)
include(GoogleTest)
include_directories(${PROJECT_SOURCE_DIR})

add_executable(bench_plain_loop bench/plain_loop.cpp)
millrace_add_topology(bench_own_map bench/own_map.cpp)
millrace_add_topology(bench_edge bench/edge.cpp)
millrace_add_topology(bench_large_state bench/large_state.cpp)
millrace_add_topology(bench_connector bench/connector.cpp)
millrace_add_topology(bench_window bench/window.cpp)
target_link_libraries(bench_window PRIVATE absl::flat_hash_map)
add_executable(bench_kafka_broker bench/kafka_broker.cpp)
target_link_libraries(bench_kafka_broker PRIVATE PkgConfig::rdkafka)
target_include_directories(bench_plain_loop PRIVATE ${PROJECT_SOURCE_DIR}/sdk/include)
target_link_libraries(bench_plain_loop PRIVATE absl::flat_hash_map)
target_link_libraries(bench_own_map PRIVATE absl::flat_hash_map)

# The tests' own code is not worth the time that optimizing it takes.
add_library(test_options INTERFACE)
target_compile_options(test_options INTERFACE -O0)

file(GLOB scenario_sources CONFIGURE_DEPENDS topologies/*.cpp)
list(FILTER scenario_sources EXCLUDE REGEX "(_library|/time_.*)\\.cpp$")
millrace_add_topology(scenario ${scenario_sources})

add_library(time_jobs STATIC topologies/time_jobs.cpp)
target_link_libraries(time_jobs PUBLIC millrace_connectors test_options)
millrace_add_topology(time_trial topologies/time_trial.cpp)
target_link_libraries(time_trial PRIVATE time_jobs)

# Without a run path, so that a worker can find the library only in its package.
add_library(private_library SHARED topologies/private_library.cpp)
millrace_add_topology(with_library topologies/with_library.cpp)
target_link_libraries(with_library PRIVATE private_library)
set_target_properties(with_library PROPERTIES SKIP_BUILD_RPATH ON)

file(GLOB support_sources CONFIGURE_DEPENDS support/*.cpp)
add_library(test_support STATIC ${support_sources})
target_link_libraries(test_support PUBLIC time_jobs millrace_internals SQLite::SQLite3 GTest::gmock GTest::gtest_main)
target_precompile_headers(test_support PRIVATE ${common_headers} <gmock/gmock.h>)

add_library(fuzz_targets STATIC fuzz/targets.cpp)
target_link_libraries(fuzz_targets PUBLIC millrace_records  millrace_internals test_options)
add_library(fuzzer_entry OBJECT fuzz/fuzzer.cpp)
target_link_libraries(fuzzer_entry PUBLIC fuzz_targets)
if(MILLRACE_SANITIZE MATCHES fuzzer)
  add_executable(fuzzer)
  target_link_libraries(fuzzer PRIVATE fuzzer_entry)
  target_link_options(fuzzer PRIVATE -fsanitize=fuzzer)
endif()

foreach(suite unit cluster simulation chaos)
  file(GLOB sources CONFIGURE_DEPENDS ${suite}/*.cpp)
  add_executable(${suite}_tests ${sources})
  target_link_libraries(${suite}_tests PRIVATE test_support)
  target_precompile_headers(${suite}_tests REUSE_FROM test_support)
  gtest_discover_tests(${suite}_tests TEST_PREFIX ${suite}. NO_PRETTY_VALUES DISCOVERY_MODE PRE_TEST PROPERTIES TIMEOUT 600)
endforeach()
target_link_libraries(unit_tests PRIVATE millrace_master_parts fuzz_targets rapidcheck)
target_link_libraries(simulation_tests PRIVATE millrace_master_parts millrace_slave_parts)
target_link_libraries(cluster_tests PRIVATE nlohmann_json::nlohmann_json PkgConfig::rdkafka)

if(NOT MILLRACE_SANITIZE)
  add_test(NAME cluster.InstalledCopyBuildsAndRunsATopology
           COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/cluster/install_test.sh ${PROJECT_BINARY_DIR}
                   ${PROJECT_SOURCE_DIR}/samples/hello_words/hello_words.cpp)
endif()

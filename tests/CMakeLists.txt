find_package(absl REQUIRED)

add_executable(bench_plain_loop bench/plain_loop.cpp)
millrace_add_topology(bench_own_map bench/own_map.cpp)
foreach(program bench_plain_loop bench_own_map)
  target_include_directories(${program} PRIVATE ${PROJECT_SOURCE_DIR})
  target_link_libraries(${program} PRIVATE absl::flat_hash_map)
endforeach()

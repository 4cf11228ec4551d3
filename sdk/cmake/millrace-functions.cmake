# millrace_add_topology(NAME SOURCE...) builds a program that runs or submits a topology. It ends up linked to
# just the connectors that it uses.
function(millrace_add_topology name)
  add_executable(${name} ${ARGN})
  target_link_libraries(${name} PRIVATE millrace::millrace millrace::connectors)
  # Much of emit is compiled into the program, so it is optimized even if no build type was chosen. Line tables put
  # file and line into the stack of an error report.
  target_compile_options(${name} PRIVATE -fno-plt $<$<CONFIG:>:-O2> $<$<NOT:$<CONFIG:Debug,RelWithDebInfo>>:-g1>)
endfunction()

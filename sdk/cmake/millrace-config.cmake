include(${CMAKE_CURRENT_LIST_DIR}/millrace-targets.cmake)
include(${CMAKE_CURRENT_LIST_DIR}/millrace-functions.cmake)

add_executable(rsg_tests
  main.cpp test_backend.cpp test_functions.cpp test_host.cpp test_random.cpp emulated/avx512.cpp)
target_link_libraries(rsg_tests PRIVATE rsg_core)
# Sixteen lanes without AVX-512 are passed in memory, and are slow to optimise.
set_source_files_properties(emulated/avx512.cpp PROPERTIES
  INCLUDE_DIRECTORIES ${CMAKE_CURRENT_SOURCE_DIR}/emulated/include
  COMPILE_OPTIONS "-Wno-psabi;-O1")

foreach(suite backend functions host random)
  add_test(NAME ${suite} COMMAND rsg_tests ${suite})
endforeach()

if(CMAKE_NM)
  add_test(NAME kernels_share_no_symbol
    COMMAND ${CMAKE_COMMAND} -DNM=${CMAKE_NM} "-DOBJECTS=$<TARGET_OBJECTS:rsg_kernels>"
            -P ${CMAKE_CURRENT_SOURCE_DIR}/check_symbols.cmake)
endif()

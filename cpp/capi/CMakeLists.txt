include(CheckLinkerFlag)
include(CMakePackageConfigHelpers)

add_library(rsg_capi OBJECT
  arrays.cpp backup.cpp calls.cpp ensemble.cpp network.cpp options.cpp tickets.cpp trainer.cpp
  whole_run.cpp workspace.cpp)
target_include_directories(rsg_capi PUBLIC ../include)
target_compile_definitions(rsg_capi PRIVATE RSG_VERSION="${PROJECT_VERSION}")
target_link_libraries(rsg_capi PUBLIC rsg_core)

set(objects $<TARGET_OBJECTS:rsg_capi> ${core_objects})

add_library(rsg SHARED ${objects})
add_library(rsg::rsg ALIAS rsg)
set_target_properties(rsg PROPERTIES SOVERSION 1)
target_include_directories(rsg INTERFACE
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/cpp/include>
  $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
target_link_libraries(rsg PRIVATE ${core_libraries})
if(APPLE)
  target_link_options(rsg PRIVATE "LINKER:-exported_symbol,_rsg_*")
else()
  # A DLL carries its C++ runtime. The pool's threads outlive a dlclose, so their code must too.
  target_link_options(rsg PRIVATE "LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map"
    "$<IF:$<BOOL:${WIN32}>,-static,LINKER:-z$<COMMA>nodelete>")
endif()

# The archive is one object in which only the C API is global, where the tools can make it so.
check_linker_flag(CXX "LINKER:--force-group-allocation" RSG_MERGES_GROUPS)
set(cuda_runtime "")
if(RSG_WITH_CUDA)
  get_target_property(cuda_runtime CUDA::cudart_static IMPORTED_LOCATION)
endif()
if(RSG_MERGES_GROUPS AND CMAKE_OBJCOPY AND NOT WIN32)
  add_custom_command(OUTPUT rsg.o
    COMMAND ${CMAKE_CXX_COMPILER} -r -nostdlib -Wl,--force-group-allocation ${objects}
            ${cuda_runtime} -o rsg.o
    COMMAND ${CMAKE_OBJCOPY} --wildcard --keep-global-symbol=rsg_* rsg.o
    DEPENDS rsg_capi rsg_host rsg_kernels rsg_cuda ${objects}
    COMMAND_EXPAND_LISTS VERBATIM)
  set(cuda_runtime "") # it is inside
  add_library(rsg_static STATIC ${CMAKE_CURRENT_BINARY_DIR}/rsg.o)
else()
  add_library(rsg_static STATIC ${objects})
endif()
set_target_properties(rsg_static PROPERTIES OUTPUT_NAME rsg LINKER_LANGUAGE CXX)

set(runtime ${CMAKE_CXX_IMPLICIT_LINK_LIBRARIES})
list(FILTER runtime INCLUDE REGEX "^(stdc\\+\\+|c\\+\\+|m)$")
list(APPEND runtime pthread)
if(RSG_WITH_CUDA)
  list(APPEND runtime dl rt)
endif()
list(TRANSFORM runtime PREPEND -l OUTPUT_VARIABLE runtime_flags)
list(PREPEND runtime_flags ${cuda_runtime})
list(JOIN runtime_flags " " runtime_flags)
file(RELATIVE_PATH pc_to_include
  ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_FULL_INCLUDEDIR})
set(cmake_folder ${CMAKE_INSTALL_LIBDIR}/cmake/rsg)

configure_file(rsg.pc.in rsg.pc @ONLY)
configure_package_config_file(rsgConfig.cmake.in rsgConfig.cmake
  INSTALL_DESTINATION ${cmake_folder} PATH_VARS CMAKE_INSTALL_INCLUDEDIR CMAKE_INSTALL_LIBDIR)
write_basic_package_version_file(rsgConfigVersion.cmake COMPATIBILITY AnyNewerVersion)

install(TARGETS rsg EXPORT rsgTargets)
install(TARGETS rsg_static)
install(EXPORT rsgTargets NAMESPACE rsg:: DESTINATION ${cmake_folder})
install(FILES ../include/rsg/rsg.h ../include/rsg/rsg.hpp ../fortran/rsg.f90
  DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/rsg)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/rsg.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
install(FILES
  ${CMAKE_CURRENT_BINARY_DIR}/rsgConfig.cmake ${CMAKE_CURRENT_BINARY_DIR}/rsgConfigVersion.cmake
  DESTINATION ${cmake_folder})

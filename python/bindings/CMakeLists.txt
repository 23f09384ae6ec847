# Objects of their own, because the tests link them with the emulated CUDA back end too.
add_library(rsg_bindings OBJECT module.cpp)
set_target_properties(rsg_bindings PROPERTIES UNITY_BUILD OFF)
target_link_libraries(rsg_bindings PRIVATE rsg_core pybind11::module)
target_compile_definitions(rsg_bindings PRIVATE RSG_VERSION="${PROJECT_VERSION}")

pybind11_add_module(_core NO_EXTRAS $<TARGET_OBJECTS:rsg_bindings>)
target_link_libraries(_core PRIVATE rsg_core)
if(NOT APPLE) # CuPy and PyTorch bring CUDA runtimes of their own
  target_link_options(_core PRIVATE "LINKER:--exclude-libs,ALL")
endif()
install(TARGETS _core DESTINATION rsgcore)

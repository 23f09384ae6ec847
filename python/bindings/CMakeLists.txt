set(PYBIND11_FINDPYTHON ON)
find_package(pybind11 CONFIG REQUIRED)

pybind11_add_module(_core NO_EXTRAS module.cpp)
target_link_libraries(_core PRIVATE rsg_core)
target_compile_definitions(_core PRIVATE RSG_VERSION="${PROJECT_VERSION}")
install(TARGETS _core DESTINATION rsgcore)

# cmake -S examples -B build/examples -Drsg_DIR="$(rsgcore config --cmake-dir)"
cmake_minimum_required(VERSION 3.20)
project(rsg_examples LANGUAGES C CXX)

find_package(rsg REQUIRED)

add_executable(minimal minimal.c)
target_link_libraries(minimal PRIVATE rsg::rsg m)

add_executable(learn_closure learn_closure.cpp)
target_compile_features(learn_closure PRIVATE cxx_std_17)
target_link_libraries(learn_closure PRIVATE rsg::static)

add_executable(adjoint_closure adjoint_closure.cpp)
target_compile_features(adjoint_closure PRIVATE cxx_std_17)
target_link_libraries(adjoint_closure PRIVATE rsg::rsg)

include(CheckLanguage)
check_language(Fortran)
if(CMAKE_Fortran_COMPILER)
  enable_language(Fortran)
  add_executable(run_closure run_closure.f90 ${rsg_FORTRAN_SOURCE})
  target_link_libraries(run_closure PRIVATE rsg::rsg)
endif()

include(CheckCXXSourceCompiles)
find_package(Threads REQUIRED)

# The kernels: one object for each instruction set of the processor that we compile for.
add_library(rsg_kernels OBJECT cpu/isa/baseline.cpp)
target_include_directories(rsg_kernels PRIVATE .)
target_compile_options(rsg_kernels PRIVATE -fno-math-errno) # so that square roots vectorise
check_cxx_source_compiles("int main() { return __x86_64__; }" RSG_X86)
check_cxx_source_compiles("int main() { return __aarch64__; }" RSG_ARM)
if(RSG_X86)
  target_sources(rsg_kernels PRIVATE cpu/isa/avx2.cpp cpu/isa/avx512.cpp)
  set_source_files_properties(cpu/isa/avx2.cpp PROPERTIES COMPILE_OPTIONS "-mavx2;-mfma")
  set_source_files_properties(cpu/isa/avx512.cpp PROPERTIES
    COMPILE_OPTIONS "-mavx512f;-mavx512dq;-mfma")
elseif(RSG_ARM)
  target_sources(rsg_kernels PRIVATE cpu/isa/neon.cpp)
endif()

add_library(rsg_host OBJECT
  model/architecture.cpp
  model/batch.cpp
  model/buffer.cpp
  model/dataset.cpp
  model/device_id.cpp
  model/input_range.cpp
  model/matrix.cpp
  model/network.cpp
  model/options.cpp
  model/parameters.cpp
  model/remote.cpp
  model/scaling.cpp
  train/diagnostics.cpp
  train/inference.cpp
  train/initial_weights.cpp
  train/pretraining.cpp
  train/projected_gradient.cpp
  train/rate_search.cpp
  train/recorder.cpp
  train/stopping.cpp
  train/trainer.cpp
  train/whole_run.cpp
  io/archive.cpp
  io/description.cpp
  io/disk.cpp
  io/json.cpp
  io/json_parser.cpp
  io/model_file.cpp
  cpu/backend.cpp
  cpu/crew.cpp
  cpu/machine.cpp
  devices/devices.cpp
  devices/self_check.cpp)
target_include_directories(rsg_host PRIVATE . ..)
target_compile_definitions(rsg_host PRIVATE
  $<$<BOOL:${RSG_X86}>:RSG_X86> $<$<BOOL:${RSG_ARM}>:RSG_ARM>)

# The insides, for the extension and the tests.
set(core_objects $<TARGET_OBJECTS:rsg_host> $<TARGET_OBJECTS:rsg_kernels> $<TARGET_OBJECTS:rsg_cuda>)
set(core_libraries Threads::Threads $<$<BOOL:${RSG_WITH_CUDA}>:CUDA::cudart_static>)
add_library(rsg_core STATIC ${core_objects})
target_include_directories(rsg_core PUBLIC . ..)
target_link_libraries(rsg_core PUBLIC ${core_libraries})

add_subdirectory(capi)

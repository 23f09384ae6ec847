# An instruction-set file may define its table and no other global symbol. The linker could pick
# any other for code that runs on a processor without those instructions.
foreach(object IN LISTS OBJECTS)
  execute_process(COMMAND ${NM} -g --defined-only ${object}
    OUTPUT_VARIABLE listing COMMAND_ERROR_IS_FATAL ANY)
  string(REGEX MATCHALL "[^\n]+" symbols "${listing}")
  # These hold no instructions. Sanitizers add all but the first; the last describe function types.
  list(FILTER symbols EXCLUDE REGEX "__gxx_personality|__odr_asan|___asan| _ZT[IS]F")
  if(NOT symbols MATCHES "^[^;]*_setE$")
    message(FATAL_ERROR "${object} must define one table and nothing else:\n${listing}")
  endif()
endforeach()

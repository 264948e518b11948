tapewarp_library(formula
  SOURCES
    arrange.cpp attributes.cpp calls.cpp caps.cpp columns.cpp config.cpp config_reader.cpp forming.cpp frame_names.cpp frame_order.cpp
    function_table.cpp graph.cpp inputs.cpp lexer.cpp library.cpp loops.cpp lower_calls.cpp lower_names.cpp
    lowering.cpp manual.cpp parser.cpp primitives.cpp prune.cpp reach.cpp scope.cpp signals.cpp source.cpp
    step_reader.cpp toml_places.cpp warm_up.cpp
    lower_risk.cpp risk_reader.cpp sheet_reader.cpp weights.cpp
  LINKS tapewarp_core)
target_link_libraries(tapewarp_formula PRIVATE tapewarp_feeds tomlplusplus::tomlplusplus)

# The standard library goes into the program as string literals.
set(literals "")
file(GLOB paths CONFIGURE_DEPENDS library/*.formulas)
foreach(path ${paths})
  cmake_path(GET path FILENAME name)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${path})
  file(READ ${path} text)
  string(APPEND literals "{\"${name}\", R\"formulas(${text})formulas\"},\n")
endforeach()
file(CONFIGURE OUTPUT library_files.inc CONTENT "@literals@" @ONLY)
target_include_directories(tapewarp_formula PRIVATE ${CMAKE_CURRENT_BINARY_DIR})

tapewarp_library(feeds
  SOURCES
    transports/buffered_source.cpp transports/codecs.cpp transports/file.cpp transports/filter.cpp
    transports/archive.cpp
    decoders/csv_header.cpp decoders/csv_layout.cpp decoders/csv_rows.cpp decoders/csv_source.cpp
    decoders/date_text.cpp
    decoders/itch_decoder.cpp decoders/itch_source.cpp decoders/number_text.cpp decoders/order_table.cpp
    decoders/record_source.cpp decoders/time_text.cpp decoders/time_zone.cpp
    decoders/itch_day.cpp decoders/itch_state.cpp decoders/mold_itch.cpp decoders/mold_packet.cpp
    decoders/mold_requests.cpp decoders/mold_sequencer.cpp
    open_decoder.cpp
  LINKS tapewarp_core)
target_link_libraries(tapewarp_feeds PRIVATE
  BZip2::BZip2 date::date-tz FastFloat::fast_float LibArchive::LibArchive LibLZMA::LibLZMA PkgConfig::zstd
  ZLIB::ZLIB)

file(GLOB families CONFIGURE_DEPENDS decoders/*/*.cpp)
target_sources(tapewarp_feeds PRIVATE ${families})
target_link_libraries(tapewarp_feeds PRIVATE PkgConfig::xxhash simdjson::simdjson tomlplusplus::tomlplusplus)

# The table of CSV dialects goes into the program as a string literal.
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS decoders/dialects/built_in.toml)
file(READ decoders/dialects/built_in.toml dialects)
file(CONFIGURE OUTPUT built_in_dialects.inc CONTENT "R\"toml(@dialects@)toml\"\n" @ONLY)
set_source_files_properties(decoders/dialects/dialect.cpp PROPERTIES
  INCLUDE_DIRECTORIES ${CMAKE_CURRENT_BINARY_DIR})

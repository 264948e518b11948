tapewarp_library(replay
  SOURCES
    deferred_table.cpp descriptor.cpp filter.cpp inputs.cpp itch_encoder.cpp join.cpp jump_guard.cpp
    merge.cpp pacer.cpp spill_file.cpp synth.cpp table_sort.cpp tick_csv_writer.cpp tick_writer.cpp
    tape/encoder.cpp tape/format.cpp tape/plain_file.cpp tape/reader.cpp tape/tick_block.cpp
  LINKS tapewarp_core tapewarp_feeds PkgConfig::xxhash)

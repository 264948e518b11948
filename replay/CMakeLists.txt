tapewarp_library(replay
  SOURCES
    jump_guard.cpp merge.cpp pacer.cpp spill_file.cpp spilled_runs.cpp synth.cpp table_sort.cpp
    tick_csv_writer.cpp tick_writer.cpp
    deferred_source.cpp descriptor.cpp filter.cpp input_files.cpp inputs.cpp itch_encoder.cpp join.cpp
    columnar_file.cpp datasets.cpp factor_files.cpp read_ahead.cpp
    tape/encoder.cpp tape/event_block.cpp tape/event_checks.cpp tape/format.cpp tape/names.cpp
    tape/plain_file.cpp tape/reader.cpp tape/version1.cpp
  LINKS tapewarp_columnar tapewarp_feeds PkgConfig::xxhash)

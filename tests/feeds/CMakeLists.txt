tapewarp_test(feeds
  SOURCES csv_columns_test.cpp csv_test.cpp csv_threads_test.cpp file_test.cpp itch_test.cpp
  LINKS tapewarp_feeds LibArchive::LibArchive)

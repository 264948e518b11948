#pragma once

#include <cstdint>

// The two structures of the Arrow C data interface, whose layout its specification fixes.
namespace tapewarp::arrow {

struct Schema {
  static constexpr std::int64_t nullable = 2;

  const char* format = nullptr;
  const char* name = nullptr;
  const char* metadata = nullptr;
  std::int64_t flags = 0;
  std::int64_t n_children = 0;
  Schema** children = nullptr;
  Schema* dictionary = nullptr;
  void (*release)(Schema*) = nullptr;
  void* private_data = nullptr;
};

struct Array {
  std::int64_t length = 0;
  std::int64_t null_count = 0;
  std::int64_t offset = 0;
  std::int64_t n_buffers = 0;
  std::int64_t n_children = 0;
  const void** buffers = nullptr;
  Array** children = nullptr;
  Array* dictionary = nullptr;
  void (*release)(Array*) = nullptr;
  void* private_data = nullptr;
};

/// A record batch: a struct array with a child for each column. It releases what nobody has moved out.
struct Batch {
  Batch() = default;
  Batch(const Batch&) = delete;
  ~Batch() {
    if (array.release != nullptr) array.release(&array);
    if (schema.release != nullptr) schema.release(&schema);
  }

  Schema schema;
  Array array;
};

}  // namespace tapewarp::arrow

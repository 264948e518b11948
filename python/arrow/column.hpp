#pragma once

#include <cstdint>
#include <cstring>
#include <limits>
#include <span>
#include <string_view>

#include "python/arrow/abi.hpp"

namespace tapewarp::arrow {

/// As many as about fill the part of a CSV file that is looked at for its order of dates and decimal mark.
inline constexpr std::size_t previewed_rows = 2048;

/// A borrowed column of a batch. One that the batch lacks is null throughout.
class Column {
 public:
  Column() = default;
  Column(const Schema& schema, const Array& array)
      : schema_(&schema),
        array_(&array),
        format_(schema.format),
        valid_(array.null_count != 0 ? static_cast<const std::uint8_t*>(array.buffers[0]) : nullptr),
        values_(static_cast<const char*>(array.buffers[1])),
        offset_(array.offset) {}

  explicit operator bool() const { return array_ != nullptr; }
  std::string_view format() const { return format_; }
  std::size_t length() const { return array_->length; }
  bool is_text() const { return format_ == "U" || format_ == "vu"; }
  bool is_encoded() const { return schema_->dictionary != nullptr; }
  Column dictionary() const { return {*schema_->dictionary, *array_->dictionary}; }

  bool is_null(std::size_t row) const {
    return valid_ != nullptr && (valid_[(offset_ + row) / 8] >> (offset_ + row) % 8 & 1) == 0;
  }

  /// Buffers that came from a socket or a file need not be aligned.
  template <class Value>
  Value at(std::size_t row) const {
    Value value;
    std::memcpy(&value, values_ + (offset_ + row) * sizeof(Value), sizeof(Value));
    return value;
  }

  /// False if the column is absent or may have nulls.
  template <class Value>
  bool copy(std::size_t first, std::span<Value> out) const {
    if (values_ == nullptr || valid_ != nullptr) return false;
    std::memcpy(out.data(), values_ + (offset_ + first) * sizeof(Value), out.size_bytes());
    return true;
  }

  /// Of a column of doubles. Null is NaN.
  double number(std::size_t row) const {
    return values_ == nullptr || is_null(row) ? std::numeric_limits<double>::quiet_NaN() : at<double>(row);
  }

  /// Null is empty.
  std::string_view text(std::size_t row) const {
    if (values_ == nullptr || is_null(row)) return {};
    if (format_.size() == 1) {
      const auto begin = at<std::int64_t>(row);
      return {bytes(0) + begin, static_cast<std::size_t>(at<std::int64_t>(row + 1) - begin)};
    }
    const View view = at<View>(row);
    if (view.length > View::inline_bytes) return {bytes(view.buffer) + view.begin, view.length};
    return {values_ + (offset_ + row) * sizeof(View) + sizeof(view.length), view.length};
  }

  /// The first row from which on a short text may have fewer than 16 readable bytes at its start.
  std::size_t first_unpadded_row() const {
    std::size_t row = length();
    if (row == 0 || format_.size() != 1) return row == 0 ? 0 : row - 1;
    while (row > 0 && at<std::int64_t>(length()) - at<std::int64_t>(row - 1) < 16) --row;
    return row;
  }

 private:
  struct View {
    static constexpr std::uint32_t inline_bytes = 12;
    std::uint32_t length, prefix, buffer, begin;
  };

  const char* bytes(std::size_t buffer) const {
    return static_cast<const char*>(array_->buffers[2 + buffer]);
  }

  const Schema* schema_ = nullptr;
  const Array* array_ = nullptr;
  std::string_view format_;
  const std::uint8_t* valid_ = nullptr;
  const char* values_ = nullptr;
  std::size_t offset_ = 0;
};

}  // namespace tapewarp::arrow

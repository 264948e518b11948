#include "sinks/tables/table_builder.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <boost/core/noinit_adaptor.hpp>
#include <cmath>
#include <numeric>
#include <span>
#include <utility>

namespace tapewarp {
namespace {

constexpr std::size_t batch_bytes = std::size_t{16} << 20;
constexpr std::size_t least_batch_rows = 4096;
/// About as many as a thread adds at a time.
constexpr std::size_t slice_cells = std::size_t{1} << 15;

/// It leaves new cells as they are, so that the threads that fill them also take the page faults.
template <class Cell>
using BareVector = std::vector<Cell, boost::noinit_adaptor<std::allocator<Cell>>>;

/// The children of an ArrowSchema or an ArrowArray, which a consumer may move out and release by themselves.
template <class Node>
struct Children {
  explicit Children(std::size_t count) : nodes(count) {
    for (Node& node : nodes) pointers.push_back(&node);
  }
  Children(const Children&) = delete;
  ~Children() {
    for (Node& node : nodes) {
      if (node.release != nullptr) node.release(&node);
    }
  }

  std::vector<Node> nodes;
  std::vector<Node*> pointers;
  const void* no_nulls = nullptr;
};

template <class Node, class Owned>
Owned& give(Node& node, std::unique_ptr<Owned> owned) {
  node.private_data = owned.release();
  node.release = [](Node* released) {
    delete static_cast<Owned*>(released->private_data);
    released->release = nullptr;
  };
  return *static_cast<Owned*>(node.private_data);
}

template <class Node>
Children<Node>& give_children(Node& node, std::size_t count) {
  auto& children = give(node, std::make_unique<Children<Node>>(count));
  node.n_children = static_cast<std::int64_t>(count);
  node.children = children.pointers.data();
  return children;
}

void describe(ArrowSchema& schema, const std::string& name, const char* format) {
  schema.name = give(schema, std::make_unique<std::string>(name)).c_str();
  schema.format = format;
  schema.flags = ARROW_FLAG_NULLABLE;
}

/// Their names in a row. `ends` gets where each ends.
BareVector<char> join_names(const SymbolTable& symbols, std::span<const SymbolId> ids, std::int32_t* ends) {
  BareVector<char> text(ids.size() * sizeof(double));
  std::size_t end = 0;
  for (const SymbolId id : ids) {
    const std::string_view name = symbols.name(id);
    if (end + name.size() > text.size()) text.resize(2 * (end + name.size()));
    end += name.copy(text.data() + end, name.size());
    *ends++ = static_cast<std::int32_t>(end);
  }
  text.resize(end);
  return text;
}

}  // namespace

/// One column, of one of the three kinds.
struct TableBuilder::Cells {
  BareVector<Nanos> times;
  BareVector<std::int32_t> ends{0};
  BareVector<char> texts;
  BareVector<double> numbers;
  std::vector<std::uint64_t> defined;
  std::array<const void*, 3> buffers{};
};

TableBuilder::TableBuilder(std::vector<std::string> texts, std::vector<std::string> numbers)
    : text_names_(std::move(texts)), number_names_(std::move(numbers)) {
  columns_.resize(1 + text_names_.size() + number_names_.size());
  batch_rows_ = std::max(least_batch_rows, batch_bytes / sizeof(double) / columns_.size());
  clear(0);
}

TableBuilder::TableBuilder(TableBuilder&&) noexcept = default;
TableBuilder::~TableBuilder() = default;

std::size_t TableBuilder::rows() const {
  return columns_[0]->times.size();
}

void TableBuilder::add_texts(Nanos time, std::initializer_list<std::string_view> texts) {
  columns_[0]->times.push_back(time);
  std::size_t column = 1;
  for (const std::string_view text : texts) {
    Cells& cells = *columns_[column++];
    cells.texts.resize(cells.texts.size() + text.size());
    text.copy(cells.texts.data() + cells.ends.back(), text.size());
    cells.ends.push_back(static_cast<std::int32_t>(cells.texts.size()));
  }
}

bool TableBuilder::is_worth_sharing(std::size_t count) const {
  return count * columns_.size() >= 4 * slice_cells;
}

void TableBuilder::add_values(const FrameRows& rows, std::size_t first, std::size_t count,
                              const SymbolTable& symbols, ThreadPool* pool) {
  const std::size_t held = this->rows();
  const std::size_t total = held + count;
  Cells& names = *columns_[1];
  columns_[0]->times.resize(total);
  names.ends.resize(total + 1);
  for (std::size_t i = 2; i < columns_.size(); ++i) {
    columns_[i]->numbers.resize(total);
    columns_[i]->defined.resize((total + 63) / 64);
  }

  // Slices meet where words of the bitmaps do.
  const std::size_t slice_rows = (slice_cells / columns_.size() / 64 + 1) * 64;
  const std::size_t origin = held / 64 * 64;
  const std::size_t slices = (total - origin + slice_rows - 1) / slice_rows;
  const auto for_each_slice = [&](const auto& work) {
    const auto task = [&](std::size_t slice, unsigned /*worker*/) {
      const std::size_t to = std::max(origin + slice * slice_rows, held);
      work(slice, first + to - held, to, std::min(origin + (slice + 1) * slice_rows, total) - to);
    };
    if (pool != nullptr && is_worth_sharing(count)) return pool->run(slices, task);
    for (std::size_t slice = 0; slice < slices; ++slice) task(slice, 0);
  };

  // Where a slice's symbols go is known only once those before it are measured.
  std::vector<std::size_t> starts(slices + 1, names.texts.size());
  std::vector<BareVector<char>> texts(slices);
  for_each_slice([&](std::size_t slice, std::size_t from, std::size_t to, std::size_t length) {
    copy_numbers(rows, from, to, length);
    texts[slice] = join_names(symbols, {rows.symbol + from, length}, names.ends.data() + to + 1);
    starts[slice + 1] = texts[slice].size();
  });
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  names.texts.resize(starts.back());
  for_each_slice([&](std::size_t slice, std::size_t /*from*/, std::size_t to, std::size_t length) {
    std::ranges::copy(texts[slice], names.texts.data() + starts[slice]);
    const auto start = static_cast<std::int32_t>(starts[slice]);
    for (std::int32_t& end : std::span(names.ends.data() + to + 1, length)) end += start;
  });
}

/// With the times.
void TableBuilder::copy_numbers(const FrameRows& rows, std::size_t from, std::size_t to, std::size_t count) {
  std::copy_n(rows.time + from, count, &columns_[0]->times[to]);
  for (std::size_t value = 0; value < number_names_.size(); ++value) {
    Cells& cells = *columns_[2 + value];
    std::copy_n(&rows.column(value)[from], count, &cells.numbers[to]);
    for (std::size_t row = to; row < to + count;) {
      std::uint64_t& word = cells.defined[row / 64];
      std::uint64_t bits = 0;
      for (const std::size_t end = std::min(row / 64 * 64 + 64, to + count); row < end; ++row)
        bits |= std::uint64_t{!std::isnan(cells.numbers[row])} << row % 64;
      word |= bits;
    }
  }
}

std::unique_ptr<ArrowBatch> TableBuilder::take() {
  const bool is_full = room() == 0;
  auto batch = std::make_unique<ArrowBatch>();
  batch->schema.format = "+s";
  batch->array.length = static_cast<std::int64_t>(rows());
  auto& schemas = give_children(batch->schema, columns_.size());
  auto& arrays = give_children(batch->array, columns_.size());
  batch->array.n_buffers = 1;
  batch->array.buffers = &arrays.no_nulls;

  for (std::size_t i = 0; i < columns_.size(); ++i) {
    ArrowArray& array = arrays.nodes[i];
    Cells& cells = give(array, std::move(columns_[i]));
    array.length = batch->array.length;
    array.n_buffers = 2;
    array.buffers = cells.buffers.data();
    if (i == 0) {
      describe(schemas.nodes[i], "time", "tsn:UTC");
      cells.buffers = {nullptr, cells.times.data()};
    } else if (i <= text_names_.size()) {
      describe(schemas.nodes[i], text_names_[i - 1], "u");
      array.n_buffers = 3;
      cells.buffers = {nullptr, cells.ends.data(), cells.texts.data()};
    } else {
      describe(schemas.nodes[i], number_names_[i - 1 - text_names_.size()], "g");
      array.null_count = array.length;
      for (const std::uint64_t word : cells.defined) array.null_count -= std::popcount(word);
      cells.buffers = {cells.defined.data(), cells.numbers.data()};
    }
  }
  clear(is_full ? batch_rows_ : 0);
  return batch;
}

void TableBuilder::clear(std::size_t expected_rows) {
  for (std::size_t i = 0; i < columns_.size(); ++i) {
    Cells& cells = *(columns_[i] = std::make_unique<Cells>());
    if (i == 0) {
      cells.times.reserve(expected_rows);
    } else if (i <= text_names_.size()) {
      cells.ends.reserve(expected_rows + 1);
      // Never empty, as Arrow's readers want a buffer for texts even if there are none.
      cells.texts.reserve(expected_rows * sizeof(double) + 1);
    } else {
      cells.numbers.reserve(expected_rows);
    }
  }
}

}  // namespace tapewarp

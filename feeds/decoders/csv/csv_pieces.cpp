#include "feeds/decoders/csv/csv_pieces.hpp"

#include <algorithm>

#include "core/thread_pool.hpp"

namespace tapewarp {
namespace {

/// With several each, the threads end a round together even if one is held up.
constexpr std::size_t pieces_per_thread = 8;

}  // namespace

std::size_t CsvPieces::cut(ThreadPool& pool) {
  while (splitters_.size() < pool.size())
    splitters_.emplace_back(bytes_).rows.set_separator(rows_.row().separator());
  bytes_.use_threads(pool);
  // To use up what is there first leaves the source little to move. It then fills a buffer of twice this.
  const std::size_t wanted = pool.size() * piece_bytes_ * pieces_per_thread / 2;
  if (rows_.unread().size() < 2 * piece_bytes_) rows_.ahead(wanted);
  const std::string_view text = rows_.unread().substr(0, 2 * wanted);

  pieces_.clear();
  for (std::size_t begin = 0;;) {
    // The limit keeps a piece well below that on a line.
    const std::string_view most = text.substr(begin, 2 * piece_bytes_);
    const std::size_t length = most.find_first_of("\r\n", most.find_first_not_of("\r\n", piece_bytes_));
    if (length == std::string_view::npos) break;
    pieces_.push_back({rows_.offset() + begin, most.substr(0, length + 1), {}});
    begin += length;
  }
  if (pieces_.empty()) cut_from_ = rows_.offset() + piece_bytes_;
  return pieces_.size();
}

void CsvPieces::split(std::size_t piece, unsigned worker, const Take& take) {
  CsvRows& rows = splitters_[worker].rows;
  CsvBlock& block = splitters_[worker].block;
  rows.read_only(pieces_[piece].text);
  CsvRows::Place taken;
  for (CsvRows::Place reached;; taken = reached) {
    block.start(rows.row(), header_.layout, header_.dialect->extra_cells);
    block.add_plain(rows);
    if (block.rows() != 0) {
      reached = rows.place();
    } else {
      while (rows.next(CsvRows::Wait::not_at_all)) {
        reached = rows.place();
        if (!block.add(rows.text())) break;
      }
    }
    if (block.rows() == 0 || !take(block, block.rows())) break;
  }
  pieces_[piece].taken = taken;
}

std::uint64_t CsvPieces::next_begin() const {
  const auto next = std::ranges::upper_bound(pieces_, rows_.offset(), {}, &Piece::begin);
  return next != pieces_.end() ? next->begin : UINT64_MAX;
}

}  // namespace tapewarp

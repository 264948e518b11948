// Each format's own library is used, because libarchive's filters check no gzip checksum and drop their last
// block of output when a file is cut short.
#include "feeds/transports/codecs.hpp"

#define ZLIB_CONST
#include <bzlib.h>
#include <fmt/core.h>
#include <iconv.h>
#include <lzma.h>
#include <zlib.h>
#include <zstd.h>
#include <zstd_errors.h>

#include <algorithm>
#include <cerrno>
#include <new>

#include "tapewarp/error.hpp"

namespace tapewarp {
namespace {

using namespace std::string_view_literals;

[[noreturn]] void corrupt(std::string_view format, std::string_view cause) {
  throw Error(fmt::format("the {} data is corrupt ({})", format, cause));
}

/// As `zstd --long=31` writes. xz writes less.
constexpr int max_window_bits = 31;

[[noreturn]] void window_too_large(std::string_view format, bool is_past_limit) {
  throw Error(fmt::format("the {} data needs a window larger than {}", format,
                          is_past_limit ? "the limit of 2 GiB" : "the memory that is left"));
}

/// zlib, liblzma and libbz2 name the fields of their streams alike.
template <class Stream, class Step>
auto run(Stream& stream, std::string_view& in, std::span<char>& out, Step step) {
  constexpr std::size_t most = std::size_t{1} << 30;
  const std::size_t in_size = std::min(in.size(), most);
  const std::size_t out_size = std::min(out.size(), most);
  stream.next_in = reinterpret_cast<decltype(stream.next_in)>(const_cast<char*>(in.data()));
  stream.avail_in = in_size;
  stream.next_out = reinterpret_cast<decltype(stream.next_out)>(out.data());
  stream.avail_out = out_size;
  const auto status = step(&stream);
  in.remove_prefix(in_size - stream.avail_in);
  out = out.subspan(out_size - stream.avail_out);
  return status;
}

// Each class decodes one member. Its `step` returns whether the member has ended.

class Gzip {
 public:
  Gzip() {
    if (inflateInit2(&stream_, 16 + MAX_WBITS) != Z_OK) throw std::bad_alloc();
  }
  ~Gzip() { inflateEnd(&stream_); }

  bool step(std::string_view& in, std::span<char>& out) {
    const int status = run(stream_, in, out, [](z_stream* s) { return inflate(s, Z_NO_FLUSH); });
    if (status != Z_OK && status != Z_BUF_ERROR && status != Z_STREAM_END) {
      corrupt("gzip", stream_.msg ? stream_.msg : zError(status));
    }
    return status == Z_STREAM_END;
  }

 private:
  z_stream stream_{};
};

class Zstd {
 public:
  Zstd() {
    if (!stream_) throw std::bad_alloc();
    ZSTD_DCtx_setParameter(stream_, ZSTD_d_windowLogMax, max_window_bits);
  }
  ~Zstd() { ZSTD_freeDCtx(stream_); }

  bool step(std::string_view& in, std::span<char>& out) {
    ZSTD_inBuffer from{in.data(), in.size(), 0};
    ZSTD_outBuffer to{out.data(), out.size(), 0};
    const std::size_t status = ZSTD_decompressStream(stream_, &to, &from);
    const ZSTD_ErrorCode code = ZSTD_getErrorCode(status);
    const bool is_past_limit = code == ZSTD_error_frameParameter_windowTooLarge;
    if (is_past_limit || code == ZSTD_error_memory_allocation) window_too_large("zstd", is_past_limit);
    if (ZSTD_isError(status)) corrupt("zstd", ZSTD_getErrorName(status));
    in.remove_prefix(from.pos);
    out = out.subspan(to.pos);
    return status == 0;
  }

 private:
  ZSTD_DCtx* stream_ = ZSTD_createDCtx();
};

class Xz {
 public:
  Xz() {
    if (lzma_stream_decoder(&stream_, std::uint64_t{1} << max_window_bits, 0) != LZMA_OK)
      throw std::bad_alloc();
  }
  ~Xz() { lzma_end(&stream_); }

  bool step(std::string_view& in, std::span<char>& out) {
    const lzma_ret status = run(stream_, in, out, [](lzma_stream* s) { return lzma_code(s, LZMA_RUN); });
    if (status == LZMA_MEMLIMIT_ERROR || status == LZMA_MEM_ERROR)
      window_too_large("xz", status == LZMA_MEMLIMIT_ERROR);
    if (status != LZMA_OK && status != LZMA_BUF_ERROR && status != LZMA_STREAM_END) {
      corrupt("xz", fmt::format("liblzma error {}", static_cast<int>(status)));
    }
    return status == LZMA_STREAM_END;
  }

 private:
  lzma_stream stream_{};
};

class Bzip2 {
 public:
  Bzip2() {
    if (BZ2_bzDecompressInit(&stream_, 0, 0) != BZ_OK) throw std::bad_alloc();
  }
  ~Bzip2() { BZ2_bzDecompressEnd(&stream_); }

  bool step(std::string_view& in, std::span<char>& out) {
    const int status = run(stream_, in, out, BZ2_bzDecompress);
    if (status < 0) corrupt("bzip2", fmt::format("libbz2 error {}", status));
    return status == BZ_STREAM_END;
  }

 private:
  bz_stream stream_{};
};

template <class Member>
class Decompressor final : public Codec {
 public:
  void convert(std::string_view& in, std::span<char>& out) override {
    if (!member_) {
      in.remove_prefix(std::min(in.find_first_not_of('\0'), in.size()));  // padding
      if (in.empty()) return;
      member_ = std::make_unique<Member>();
    }
    if (member_->step(in, out)) member_.reset();
  }
  bool at_boundary() const override { return !member_; }

 private:
  std::unique_ptr<Member> member_;
};

class Transcoder final : public Codec {
 public:
  explicit Transcoder(const std::string& encoding)
      : encoding_(encoding), state_(iconv_open("UTF-8", encoding.c_str())) {
    if (reinterpret_cast<std::intptr_t>(state_) == -1) {
      throw UsageError(fmt::format("--encoding: unknown encoding '{}'; `iconv -l` lists them", encoding));
    }
  }
  ~Transcoder() override { iconv_close(state_); }

  void convert(std::string_view& in, std::span<char>& out) override {
    if (in.empty()) return;
    char* from = const_cast<char*>(in.data());
    char* to = out.data();
    std::size_t unread = in.size();
    std::size_t room = out.size();
    const bool failed = iconv(state_, &from, &unread, &to, &room) == static_cast<std::size_t>(-1);
    if (failed && errno == EILSEQ && unread == in.size()) {
      throw Error(
          fmt::format("the bytes at offset {} are not {} text; check --encoding", offset_, encoding_));
    }
    offset_ += in.size() - unread;
    in.remove_prefix(in.size() - unread);
    out = out.last(room);
  }
  bool at_boundary() const override { return true; }

 private:
  std::string encoding_;
  iconv_t state_;
  std::uint64_t offset_ = 0;
};

}  // namespace

std::unique_ptr<Codec> make_decompressor(std::string_view head) {
  // pzstd begins with a skippable frame of four bytes.
  if (head.starts_with("\x28\xb5\x2f\xfd") || head.starts_with("\x50\x2a\x4d\x18\x04\0"sv)) {
    return std::make_unique<Decompressor<Zstd>>();
  }
  if (head.starts_with("\x1f\x8b")) return std::make_unique<Decompressor<Gzip>>();
  if (head.starts_with("\3757zXZ\0"sv)) return std::make_unique<Decompressor<Xz>>();
  if (head.starts_with("BZh") && head.size() > 3 && head[3] >= '1' && head[3] <= '9') {
    return std::make_unique<Decompressor<Bzip2>>();
  }
  return nullptr;
}

std::unique_ptr<Codec> make_transcoder(const std::string& encoding) {
  return std::make_unique<Transcoder>(encoding);
}

}  // namespace tapewarp

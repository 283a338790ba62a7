#include "server/containers/web/compression.hpp"

#define ZLIB_CONST
#include <zlib.h>

#include <new>
#include <string>

#include <reeve/detail/http_text.hpp>

#include "descriptors/text.hpp"
#include "server/containers/web/web_request.hpp"
#include "server/support/errors.hpp"

namespace reeve::containers {
namespace {

/// A larger body would hold its worker for too long. A file of any size can be compressed beforehand.
constexpr std::uint64_t largest_compressed = std::uint64_t{8} << 20U;

bool holds_text(std::string_view type) {
  return type.starts_with("text/") || type.ends_with("json") || type.ends_with("+xml") || type == "application/xml" ||
         type == "application/javascript" || type == "application/wasm";
}

/// Whether the reply would be compressed for a client that takes gzip.
bool is_compressible(WebRequest& request, std::uint64_t size) {
  const auto& gzip = request.module().reply_options().gzip;
  const Reply& reply = request.reply();
  if (!gzip || size == 0 || size < gzip->min_content_length || size > largest_compressed) return false;
  if (reply.status == 206 || reply.header("Content-Encoding")) return false;
  if (reply.header("Cache-Control").value_or("").find("no-transform") != std::string_view::npos) return false;
  std::string_view whole_type = reply.header("Content-Type").value_or("text/plain");
  const std::string type =
      descriptors::lower_case(std::string{http_text::trim(http_text::take_until(whole_type, ';'))});
  return gzip->content_types.empty() ? holds_text(type) : descriptors::contains(gzip->content_types, type);
}

std::string gzip_of(std::string_view bytes) {
  constexpr int window_bits_with_gzip_header = 15 + 16;
  constexpr int memory_level = 8;
  constexpr int level = 4;  // the higher levels take up to three times as long, to save a few percent
  z_stream stream{};
  // Without a stream, the bound is that for zlib's own header, which is 12 bytes shorter than gzip's.
  std::string compressed(::deflateBound(nullptr, bytes.size()) + 12, '\0');
  if (deflateInit2(&stream, level, Z_DEFLATED, window_bits_with_gzip_header, memory_level, Z_DEFAULT_STRATEGY) !=
      Z_OK) {
    throw std::bad_alloc{};
  }
  stream.next_in = reinterpret_cast<const Bytef*>(bytes.data());
  stream.avail_in = static_cast<uInt>(bytes.size());
  stream.next_out = reinterpret_cast<Bytef*>(compressed.data());
  stream.avail_out = static_cast<uInt>(compressed.size());
  const int result = ::deflate(&stream, Z_FINISH);
  ::deflateEnd(&stream);
  REEVE_INVARIANT(result == Z_STREAM_END);
  compressed.resize(stream.total_out);
  return compressed;
}

}  // namespace

bool accepts_coding(const http::Request& head, std::string_view coding) {
  bool accepts_any = false;
  for (std::string_view list = head.header("Accept-Encoding").value_or(""); !list.empty();) {
    std::string_view item = http_text::take_until(list, ',');
    const std::string_view name = http_text::trim(http_text::take_until(item, ';'));
    const bool is_wanted = http_text::trim(item).empty() || item.find_first_of("123456789") != std::string_view::npos;
    if (http::same_name(name, coding)) return is_wanted;  // a weight such as q=0.0 refuses it
    if (name == "*") accepts_any = is_wanted;
  }
  return accepts_any;
}

bool would_compress(WebRequest& request, std::uint64_t size) {
  return is_compressible(request, size) && accepts_coding(request.head(), "gzip");
}

void compress_reply(WebRequest& request) {
  Reply& reply = request.reply();
  if (!is_compressible(request, reply.body.size())) return;
  reply.add_missing({"Vary", "Accept-Encoding"});
  if (!accepts_coding(request.head(), "gzip")) return;
  reply.body = reply.keep(gzip_of(reply.body));
  reply.remove_header("Content-Length");
  reply.remove_header("Accept-Ranges");
  reply.headers.push_back({"Content-Encoding", "gzip"});
  // A strong tag promises the same bytes, which the compressed reply does not have.
  for (auto& [name, value] : reply.headers) {
    if (http::same_name(name, "ETag") && !value.starts_with("W/")) value = reply.keep("W/" + std::string{value});
  }
}

}  // namespace reeve::containers

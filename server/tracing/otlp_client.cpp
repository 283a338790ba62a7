#include "server/tracing/otlp_client.hpp"

#include <zlib.h>

#include <exception>
#include <new>
#include <utility>

#include <fmt/core.h>

#include "server/support/on_demand.hpp"
#include "server/tracing/otlp.hpp"

namespace reeve::tracing {
namespace {

struct Deflater {
  static constexpr const char* file = "libz.so.1";

  REEVE_ON_DEMAND(file, deflateInit2_);
  REEVE_ON_DEMAND(file, deflateBound);
  REEVE_ON_DEMAND(file, deflate);
  REEVE_ON_DEMAND(file, deflateEnd);
};

std::string gzipped(std::string plain) {
  static const Deflater zlib;
  constexpr int gzip_window = 15 + 16;  // the largest window, with a gzip header
  z_stream stream{};
  if (zlib.deflateInit2_(&stream, Z_BEST_SPEED, Z_DEFLATED, gzip_window, 8, Z_DEFAULT_STRATEGY, ZLIB_VERSION,
                         sizeof stream) != Z_OK) {
    throw std::bad_alloc{};
  }
  std::string packed(zlib.deflateBound(&stream, plain.size()), '\0');
  stream.next_in = reinterpret_cast<Bytef*>(plain.data());
  stream.avail_in = static_cast<uInt>(plain.size());
  stream.next_out = reinterpret_cast<Bytef*>(packed.data());
  stream.avail_out = static_cast<uInt>(packed.size());
  zlib.deflate(&stream, Z_FINISH);  // with that much room it cannot fail
  packed.resize(stream.total_out);
  zlib.deflateEnd(&stream);
  return packed;
}

}  // namespace

std::optional<ExportFailure> OtlpClient::send(std::span<const SpanData> spans, const TracingSettings& settings,
                                              const std::stop_token& stop) try {
  std::string body = encode_otlp(spans, settings);
  FetchRequest request{.url = settings.url,
                       .headers = settings.headers,
                       .ca_file = settings.ca_file,
                       .timeout = settings.timeout,
                       .stop = stop};
  request.headers.emplace_back(settings.encoding == OtlpEncoding::json ? "Content-Type: application/json"
                                                                       : "Content-Type: application/x-protobuf");
  if (settings.gzip) {
    body = gzipped(std::move(body));
    request.headers.emplace_back("Content-Encoding: gzip");
  }
  request.body = body;

  if (!fetcher_) fetcher_.emplace();
  const int status = fetcher_->fetch(request).status;
  if (status >= 200 && status < 300) return std::nullopt;
  return ExportFailure{fmt::format("it answers {}", status), status == 429 || (status >= 502 && status <= 504)};
} catch (const std::exception& error) {
  return ExportFailure{error.what(), true};
}

}  // namespace reeve::tracing

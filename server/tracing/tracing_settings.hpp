// Which traces are recorded, and where their spans go. Plain values.
#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include "server/support/clock.hpp"

namespace reeve::tracing {

enum class OtlpEncoding : std::uint8_t { protobuf, json };

struct TracingSettings {
  double sample_ratio = 1;
  bool follows_caller = true;  ///< whether a trace that began elsewhere is recorded as its traceparent says

  std::string url;
  OtlpEncoding encoding = OtlpEncoding::protobuf;
  bool gzip = false;
  std::vector<std::string> headers;  ///< each like "Authorization: Bearer x". They may be secret: never print them
  std::filesystem::path ca_file;     ///< empty for the system's certificate authorities
  Duration timeout = std::chrono::seconds{10};

  /// Describes the server. Without a "service.name", each application is a service of its own name.
  std::map<std::string, std::string> resource;

  std::size_t most_queued = 8192;  ///< spans
  std::size_t largest_batch = 512;
  Duration delay = std::chrono::seconds{1};  ///< the longest that a span waits for its batch to fill

  bool operator==(const TracingSettings&) const = default;
};

}  // namespace reeve::tracing

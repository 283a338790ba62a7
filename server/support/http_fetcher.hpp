// Makes HTTP requests to other servers, through libcurl, which is loaded on demand. Not thread-safe, and it blocks.
//
// Only http and https are spoken, certificates are checked, and redirects are not followed. The usual variables, such
// as https_proxy and no_proxy, name a proxy, which is never used for this machine. A connection stays open for the next
// request.
#pragma once

#include <chrono>
#include <cstddef>
#include <filesystem>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

#include "server/support/clock.hpp"

namespace reeve {

struct FetchRequest {
  std::string url;
  std::vector<std::string> headers;            ///< each like "Accept: application/json"
  std::optional<std::string_view> body;        ///< a request that has one is a POST, and any other a GET
  std::filesystem::path ca_file;               ///< the certificate authorities to trust; empty for the system's
  Duration timeout = std::chrono::seconds{5};  ///< for the whole exchange
  std::size_t largest_reply = std::size_t{1} << 20U;
  std::stop_token stop;  ///< ends the exchange within about a second
};

struct FetchReply {
  int status = 0;
  std::string body;
};

class HttpFetcher {
 public:
  /// Throws std::runtime_error if libcurl cannot be loaded.
  HttpFetcher();

  /// Returns the reply, whatever its status. Throws std::runtime_error if there is none within the request's limits.
  FetchReply fetch(const FetchRequest& request);

 private:
  std::unique_ptr<void, void (*)(void*)> handle_;
};

}  // namespace reeve

#include "server/support/http_fetcher.hpp"

#include <curl/curl.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <new>
#include <stdexcept>
#include <utility>

#include <fmt/core.h>

#include "server/support/on_demand.hpp"

namespace reeve {
namespace {

struct Libcurl {
  static constexpr const char* file = "libcurl.so.4";

  REEVE_ON_DEMAND(file, curl_easy_cleanup);
  REEVE_ON_DEMAND(file, curl_easy_getinfo);
  REEVE_ON_DEMAND(file, curl_easy_init);
  REEVE_ON_DEMAND(file, curl_easy_perform);
  REEVE_ON_DEMAND(file, curl_easy_reset);
  REEVE_ON_DEMAND(file, curl_easy_setopt);
  REEVE_ON_DEMAND(file, curl_easy_strerror);
  REEVE_ON_DEMAND(file, curl_global_init);
  REEVE_ON_DEMAND(file, curl_slist_append);
  REEVE_ON_DEMAND(file, curl_slist_free_all);

  Libcurl() {
    if (curl_global_init(CURL_GLOBAL_DEFAULT) != CURLE_OK) throw std::runtime_error{"cannot initialise libcurl"};
  }
};

const Libcurl& libcurl() {
  static const Libcurl functions;
  return functions;
}

using HeaderList = std::unique_ptr<curl_slist, decltype(Libcurl::curl_slist_free_all)>;

HeaderList header_list(const std::vector<std::string>& headers) {
  // An empty Expect keeps libcurl from waiting for "100 Continue" before it sends a large body.
  HeaderList list{libcurl().curl_slist_append(nullptr, "Expect:"), libcurl().curl_slist_free_all};
  if (!list) throw std::bad_alloc{};
  for (const std::string& header : headers) {
    if (header.find_first_of("\r\n") != std::string::npos) throw std::runtime_error{"a header has a line break"};
    if (libcurl().curl_slist_append(list.get(), header.c_str()) == nullptr) throw std::bad_alloc{};
  }
  return list;
}

std::string hosts_without_proxy() {
  const char* listed = std::getenv("no_proxy");
  if (listed == nullptr) listed = std::getenv("NO_PROXY");
  const std::string_view hosts = listed != nullptr ? listed : "";
  return hosts == "*" ? "*" : fmt::format("localhost,127.0.0.0/8,::1,{}", hosts);
}

/// What libcurl's callbacks work on.
struct Transfer {
  const FetchRequest& request;
  FetchReply reply;
  bool is_too_large = false;
  std::array<char, CURL_ERROR_SIZE> error{};

  static std::size_t receive(char* bytes, std::size_t /*one*/, std::size_t size, void* self) noexcept {
    Transfer& transfer = *static_cast<Transfer*>(self);
    transfer.is_too_large = size > transfer.request.largest_reply - transfer.reply.body.size();
    if (transfer.is_too_large) return 0;
    try {
      transfer.reply.body.append(bytes, size);
      return size;
    } catch (const std::bad_alloc&) {
      return 0;
    }
  }

  static int must_stop(void* self, curl_off_t, curl_off_t, curl_off_t, curl_off_t) noexcept {
    return static_cast<Transfer*>(self)->request.stop.stop_requested() ? 1 : 0;
  }
};

}  // namespace

HttpFetcher::HttpFetcher() : handle_(libcurl().curl_easy_init(), libcurl().curl_easy_cleanup) {
  if (!handle_) throw std::bad_alloc{};
}

FetchReply HttpFetcher::fetch(const FetchRequest& request) {
  const Libcurl& curl = libcurl();
  Transfer transfer{request};
  const HeaderList headers = header_list(request.headers);
  // libcurl must not keep pointers to the two above. Resetting its options leaves its connections open.
  const std::unique_ptr<void, decltype(curl.curl_easy_reset)> reset_at_end{handle_.get(), curl.curl_easy_reset};
  const auto set = [&](CURLoption option, auto value) {
    // The parentheses keep curl.h's macro of the same name out.
    const CURLcode code = (curl.curl_easy_setopt)(handle_.get(), option, value);
    if (code != CURLE_OK) throw std::runtime_error{curl.curl_easy_strerror(code)};
  };
  set(CURLOPT_URL, request.url.c_str());
  set(CURLOPT_PROTOCOLS_STR, "http,https");
  set(CURLOPT_NOPROXY, hosts_without_proxy().c_str());
  set(CURLOPT_USERAGENT, "Reeve");
  set(CURLOPT_HTTPHEADER, headers.get());
  set(CURLOPT_TIMEOUT_MS, std::max<long>(std::chrono::ceil<std::chrono::milliseconds>(request.timeout).count(), 1));
  set(CURLOPT_NOSIGNAL, 1L);
  set(CURLOPT_QUICK_EXIT, 1L);  // or else a timeout still waits for the system's resolver
  set(CURLOPT_ERRORBUFFER, transfer.error.data());
  set(CURLOPT_WRITEFUNCTION, &Transfer::receive);
  set(CURLOPT_WRITEDATA, &transfer);
  set(CURLOPT_XFERINFOFUNCTION, &Transfer::must_stop);
  set(CURLOPT_XFERINFODATA, &transfer);
  set(CURLOPT_NOPROGRESS, 0L);
  if (!request.ca_file.empty()) {
    set(CURLOPT_CAINFO, request.ca_file.c_str());
    set(CURLOPT_CAPATH, static_cast<const char*>(nullptr));
  }
  if (request.body) {
    set(CURLOPT_POSTFIELDSIZE_LARGE, static_cast<curl_off_t>(request.body->size()));
    set(CURLOPT_POSTFIELDS, request.body->empty() ? "" : request.body->data());
  }

  const CURLcode code = curl.curl_easy_perform(handle_.get());
  if (transfer.is_too_large) {
    throw std::runtime_error{fmt::format("the reply has more than {} bytes", request.largest_reply)};
  }
  if (code != CURLE_OK) {
    throw std::runtime_error{transfer.error[0] != '\0' ? transfer.error.data() : curl.curl_easy_strerror(code)};
  }
  long status = 0;
  (curl.curl_easy_getinfo)(handle_.get(), CURLINFO_RESPONSE_CODE, &status);
  transfer.reply.status = static_cast<int>(status);
  return std::move(transfer.reply);
}

}  // namespace reeve

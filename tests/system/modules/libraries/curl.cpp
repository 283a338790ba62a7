// libcurl is initialised once for the process, and brings its own OpenSSL and GnuTLS.
#include <curl/curl.h>

#include <string>

std::string use_library() {
  static const CURLcode initialised = curl_global_init(CURL_GLOBAL_ALL);
  CURL* transfer = curl_easy_init();
  curl_easy_setopt(transfer, CURLOPT_URL, "file:///dev/null");
  const CURLcode result = initialised == CURLE_OK ? curl_easy_perform(transfer) : initialised;
  curl_easy_cleanup(transfer);
  return result == CURLE_OK ? "ok" : curl_easy_strerror(result);
}

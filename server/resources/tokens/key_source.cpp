#include "server/resources/tokens/key_source.hpp"

#include <stdexcept>
#include <system_error>
#include <utility>

#include <fmt/core.h>

#include "server/resources/tokens/key_set.hpp"
#include "server/support/files.hpp"
#include "server/support/http_fetcher.hpp"
#include "server/support/random.hpp"

namespace reeve::resources {
namespace {

/// Reading a pipe or a device might never end.
std::string read_key_file(const std::filesystem::path& file) {
  if (!exists(file)) throw std::runtime_error{"there is no such file"};
  if (!is_regular_file(file) || file_size(file) > largest_key_set) {
    throw std::runtime_error{fmt::format("it must be a file of at most {} bytes", largest_key_set)};
  }
  return read_file(file);
}

/// Two versions of an application may come here at once. Only one link can be made, so both get the same key.
void make_key_file(const std::filesystem::path& file) {
  create_private_folder(file.parent_path());
  const std::filesystem::path draft = file.parent_path() / ("." + random_hex(8));
  write_file_atomically(draft, random_hex(32) + '\n', 0600);
  std::error_code error;
  create_hard_link(draft, file, error);
  remove_file_durably(draft);
  sync_folder(file.parent_path().parent_path());
  if (error && error != std::errc::file_exists) throw std::system_error{error, "cannot create it"};
}

}  // namespace

TokenKeySource key_file_source(const std::filesystem::path& file) {
  return {file.string(), [file] { return read_key_file(file); }};
}

TokenKeySource jwks_source(const std::string& url, const std::filesystem::path& ca_file) {
  if (!ca_file.empty() && !is_regular_file(ca_file)) {
    throw std::runtime_error{fmt::format("there is no file {}, which <ca-file> names", ca_file.string())};
  }
  const FetchRequest request{.url = url,
                             .headers = {"Accept: application/jwk-set+json, application/json"},
                             .ca_file = ca_file,
                             .largest_reply = largest_key_set};
  const auto fetch = [request] {
    FetchReply reply = HttpFetcher{}.fetch(request);
    if (reply.status != 200) throw std::runtime_error{fmt::format("it answered with status {}", reply.status)};
    return std::move(reply.body);
  };
  // A query may hold a secret.
  return {url.substr(0, url.find('?')), fetch};
}

TokenKeySource own_key_source(const std::filesystem::path& file) {
  const auto read_or_make = [file] {
    if (!exists(file)) make_key_file(file);
    return read_key_file(file);
  };
  return {file.string(), read_or_make};
}

}  // namespace reeve::resources

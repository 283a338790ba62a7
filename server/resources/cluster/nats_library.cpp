#include "server/resources/cluster/nats_library.hpp"

#include <cstring>
#include <stdexcept>
#include <string_view>
#include <utility>

#include <openssl/ssl.h>

#include "server/support/files.hpp"

namespace reeve::resources {
namespace {

/// The OpenSSL context that the calling thread created last.
thread_local SSL_CTX* newest_tls_context = nullptr;

/// Turns TLS on, and returns the OpenSSL context that the library has made for it. The library has no call that gives
/// it, but OpenSSL calls back for each new context once an index for extra data has been registered.
SSL_CTX* enable_tls(natsOptions* options) {
  const auto on_new = [](void* context, void*, CRYPTO_EX_DATA*, int, long, void*) {
    newest_tls_context = static_cast<SSL_CTX*>(context);
  };
  [[maybe_unused]] static const int index = SSL_CTX_get_ex_new_index(0, nullptr, on_new, nullptr, nullptr);
  newest_tls_context = nullptr;
  require_nats(natsOptions_SetSecure(options, true));
  if (newest_tls_context == nullptr) throw std::runtime_error{"the NATS library does not use this program's OpenSSL"};
  return newest_tls_context;
}

void set_nats_tls(natsOptions* options, const NatsSettings& settings) {
  SSL_CTX* context = enable_tls(options);
  // A socket that ConnectWatchdog has shut down must read as closed. The library retries after any other error.
  SSL_CTX_set_options(context, SSL_OP_IGNORE_UNEXPECTED_EOF);
  if (!settings.ca_file.empty()) {
    SSL_CTX_set_cert_store(context, X509_STORE_new());  // the library has loaded the system's authorities
    require_nats(natsOptions_LoadCATrustedCertificates(options, settings.ca_file.c_str()));
  }
  if (!settings.certificate_file.empty()) {
    require_nats(
        natsOptions_LoadCertificatesChain(options, settings.certificate_file.c_str(), settings.key_file.c_str()));
  }
}

void set_nats_identity(natsOptions* options, const NatsSettings& settings) {
  if (!settings.user.empty()) {
    std::string password = settings.password;
    if (!settings.password_file.empty()) {
      password = read_file(settings.password_file);
      while (password.ends_with('\n') || password.ends_with('\r')) password.pop_back();
    }
    require_nats(natsOptions_SetUserInfo(options, settings.user.c_str(), password.c_str()));
  }
  if (!settings.credentials_file.empty()) {
    require_nats(natsOptions_SetUserCredentialsFromFiles(options, settings.credentials_file.c_str(), nullptr));
  }
}

/// The library's own parser of headers mangles or drops them all if one has an empty value, and it has no call that
/// gives their text. But it keeps a received message in one allocation: the subject, the reply subject if any, the
/// headers if any, and the data, each followed by a zero byte.
std::string_view header_block_of(natsMsg* received) {
  const char* reply = natsMsg_GetReply(received);
  const char* before = reply != nullptr ? reply : natsMsg_GetSubject(received);
  const char* start = before + std::strlen(before) + 1;
  const char* data = natsMsg_GetData(received);
  return data > start ? std::string_view{start, data - 1} : std::string_view{};
}

}  // namespace

void require_nats(natsStatus status) {
  if (status == NATS_OK) return;
  natsStatus last = NATS_OK;
  const char* detail = nats_GetLastError(&last);
  std::string_view text = last == status && detail != nullptr ? detail : natsStatus_GetText(status);
  // The library's text starts with a file and line of its own source.
  if (const auto end = text.find("): "); text.starts_with('(') && end != std::string_view::npos) {
    text.remove_prefix(end + 3);
  }
  throw std::runtime_error{std::string{text}};
}

OwnedNatsOptions nats_options(const NatsSettings& settings, const std::string& url, const std::string& client_name) {
  natsOptions* options = nullptr;
  require_nats(natsOptions_Create(&options));
  OwnedNatsOptions owned{options};
  require_nats(natsOptions_SetURL(options, url.c_str()));
  require_nats(natsOptions_SetIgnoreDiscoveredServers(options, true));
  require_nats(natsOptions_SetName(options, client_name.c_str()));
  require_nats(natsOptions_SetAllowReconnect(options, false));
  require_nats(natsOptions_SetTimeout(options, nats_io_timeout.count()));
  require_nats(natsOptions_SetWriteDeadline(options, nats_io_timeout.count()));
  require_nats(natsOptions_SetPingInterval(options, nats_ping_interval.count()));
  require_nats(natsOptions_SetMaxPingsOut(options, nats_unanswered_pings));
  require_nats(natsOptions_SetSendAsap(options, true));
  require_nats(natsOptions_SetNoEcho(options, true));
  set_nats_identity(options, settings);
  if (settings.tls) set_nats_tls(options, settings);
  return owned;
}

OwnedNatsMessage to_library(const NatsMessage& message, const char* reply) {
  natsMsg* made = nullptr;
  require_nats(natsMsg_Create(&made, message.subject.c_str(), reply, message.data.data(),
                              static_cast<int>(message.data.size())));
  OwnedNatsMessage owned{made};
  for (const auto& [name, value] : message.headers) require_nats(natsMsgHeader_Set(made, name.c_str(), value.c_str()));
  return owned;
}

NatsMessage from_library(natsMsg* received) {
  const OwnedNatsMessage owned{received};
  NatsMessage message{.subject = natsMsg_GetSubject(received)};
  if (const int size = natsMsg_GetDataLength(received); size > 0) message.data.assign(natsMsg_GetData(received), size);
  if (const char* reply = natsMsg_GetReply(received)) message.reply = reply;
  read_nats_headers(header_block_of(received), message);
  return message;
}

}  // namespace reeve::resources

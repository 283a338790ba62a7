#include "server/http/tls.hpp"

#include <array>
#include <ctime>
#include <new>
#include <stdexcept>
#include <string_view>
#include <system_error>

#include <fmt/core.h>
#include <openssl/err.h>
#include <openssl/ssl.h>

#include "server/http/internal/transport/tls_session.hpp"

namespace reeve::http {
namespace {

[[noreturn]] void throw_tls_error(const std::string& attempt) {
  const unsigned long first = ERR_peek_error();
  const char* reason = ERR_reason_error_string(first);
  std::string cause = reason != nullptr ? reason : "OpenSSL gives no reason";
  if (ERR_GET_LIB(first) == ERR_LIB_SYS) cause = std::generic_category().message(ERR_GET_REASON(first));
  ERR_clear_error();
  throw std::runtime_error{attempt + ": " + cause};
}

/// Without this OpenSSL would ask at the terminal.
int refuse_passphrase(char* /*into*/, int /*size*/, int /*writing*/, void* /*data*/) { return -1; }

std::string summary_of(const X509* certificate) {
  const std::unique_ptr<BIO, decltype(&BIO_free)> text{BIO_new(BIO_s_mem()), &BIO_free};
  if (!text) throw std::bad_alloc{};
  X509_NAME_print_ex(text.get(), X509_get_subject_name(certificate), 0, XN_FLAG_RFC2253);
  BIO_puts(text.get(), ", serial ");
  i2a_ASN1_INTEGER(text.get(), X509_get0_serialNumber(certificate));
  std::array<char, 512> start{};
  std::size_t size = 0;
  BIO_read_ex(text.get(), start.data(), start.size(), &size);

  std::tm end{};
  ASN1_TIME_to_tm(X509_get0_notAfter(certificate), &end);
  return fmt::format("{}, valid until {}-{:02}-{:02}", std::string_view{start.data(), size}, end.tm_year + 1900,
                     end.tm_mon + 1, end.tm_mday);
}

}  // namespace

Certificate::Certificate(const std::filesystem::path& chain, const std::filesystem::path& key)
    : context_(SSL_CTX_new(TLS_server_method()), &SSL_CTX_free) {
  SSL_CTX* const context = context_.get();
  if (context == nullptr || SSL_CTX_set_min_proto_version(context, TLS1_2_VERSION) != 1 ||
      SSL_CTX_set_cipher_list(context, "ECDHE+AESGCM:ECDHE+CHACHA20") != 1) {
    throw_tls_error("cannot set up TLS");
  }
  SSL_CTX_set_options(context, SSL_OP_NO_RENEGOTIATION | SSL_OP_NO_COMPRESSION);
  SSL_CTX_set_mode(context, SSL_MODE_RELEASE_BUFFERS);
  SSL_CTX_set_session_cache_mode(context, SSL_SESS_CACHE_OFF);  // tickets resume sessions, and cost no memory here
  SSL_CTX_set_default_passwd_cb(context, refuse_passphrase);
  SSL_CTX_set_alpn_select_cb(context, &TlsSession::select_protocol, nullptr);

  ERR_clear_error();
  if (SSL_CTX_use_certificate_chain_file(context, chain.c_str()) != 1) {
    throw_tls_error("cannot read a PEM certificate from " + chain.string());
  }
  summary_ = summary_of(SSL_CTX_get0_certificate(context));
  if (SSL_CTX_use_PrivateKey_file(context, key.c_str(), SSL_FILETYPE_PEM) != 1 ||
      SSL_CTX_check_private_key(context) != 1) {
    throw_tls_error(fmt::format("{} must hold the unencrypted PEM key of {}", key.string(), chain.string()));
  }
}

bool Certificate::has_expired() const {
  return X509_cmp_current_time(X509_get0_notAfter(SSL_CTX_get0_certificate(context()))) < 0;
}

}  // namespace reeve::http

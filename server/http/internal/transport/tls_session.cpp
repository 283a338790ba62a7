#include "server/http/internal/transport/tls_session.hpp"

#include <algorithm>
#include <array>
#include <new>
#include <string_view>
#include <utility>

#include <openssl/err.h>
#include <openssl/ssl.h>

namespace reeve::http {
namespace {

constexpr std::size_t largest_record = SSL3_RT_MAX_PLAIN_LENGTH;
/// Far more than a handshake. A client that provokes answers and never reads them must not fill the memory.
constexpr std::size_t most_own_output = std::size_t{256} << 10U;

}  // namespace

TlsSession::TlsSession(const Certificate& certificate, bool offers_http2)
    : offers_http2_(offers_http2), ssl_(SSL_new(certificate.context()), &SSL_free) {
  if (!ssl_) throw std::bad_alloc{};
  SSL_set_bio(ssl_.get(), BIO_new(BIO_s_mem()), BIO_new(BIO_s_mem()));
  if (SSL_get_rbio(ssl_.get()) == nullptr || SSL_get_wbio(ssl_.get()) == nullptr) throw std::bad_alloc{};
  SSL_set_accept_state(ssl_.get());
  SSL_set_app_data(ssl_.get(), this);
}

// The choice is not kept: a client that speaks HTTP/2 begins with that protocol's preface.
int TlsSession::select_protocol(SSL* ssl, const unsigned char** chosen, unsigned char* chosen_size,
                                const unsigned char* wanted, unsigned wanted_size, void* /*unused*/) {
  const bool offers_http2 = static_cast<const TlsSession*>(SSL_get_app_data(ssl))->offers_http2_;
  const std::string_view offered = offers_http2 ? "\x02h2\x08http/1.1" : "\x08http/1.1";  // each follows its length
  const int outcome = SSL_select_next_proto(const_cast<unsigned char**>(chosen), chosen_size,
                                            reinterpret_cast<const unsigned char*>(offered.data()),
                                            static_cast<unsigned>(offered.size()), wanted, wanted_size);
  return outcome == OPENSSL_NPN_NEGOTIATED ? SSL_TLSEXT_ERR_OK : SSL_TLSEXT_ERR_NOACK;
}

Socket::Input TlsSession::decrypt(std::string& into) noexcept {
  const std::string records = std::exchange(arrived_, {});
  const Lock lock{mutex_};
  if (is_over_) return Socket::Input::data;
  SSL* const ssl = ssl_.get();
  const std::size_t output_before = BIO_ctrl_pending(SSL_get_wbio(ssl));
  ERR_clear_error();
  std::size_t size = 0;
  int outcome = SSL_ERROR_SSL;
  try {
    if (BIO_write_ex(SSL_get_rbio(ssl), records.data(), records.size(), &size) == 1) {
      std::array<char, largest_record> text;
      while (SSL_read_ex(ssl, text.data(), text.size(), &size) == 1) into.append(text.data(), size);
      outcome = SSL_get_error(ssl, 0);
    }
  } catch (const std::bad_alloc&) {
  }
  ERR_clear_error();
  own_output_ += BIO_ctrl_pending(SSL_get_wbio(ssl)) - output_before;
  if (outcome == SSL_ERROR_ZERO_RETURN) return Socket::Input::ended;
  is_over_ = outcome != SSL_ERROR_WANT_READ || own_output_ > most_own_output;
  return is_over_ ? Socket::Input::broken : Socket::Input::data;
}

bool TlsSession::encrypt(const Pieces& pieces, std::string& into) noexcept {
  try {
    for (std::string_view piece : pieces) {
      // A record at a time, so that the event thread never waits for more.
      for (std::size_t taken = 0; !piece.empty(); piece.remove_prefix(taken)) {
        const Lock lock{mutex_};
        if (is_over_ || SSL_is_init_finished(ssl_.get()) != 1) return false;
        if (SSL_write_ex(ssl_.get(), piece.data(), std::min(piece.size(), largest_record), &taken) != 1) {
          ERR_clear_error();
          is_over_ = true;
          return false;
        }
        drain(into);
      }
    }
    return true;
  } catch (const std::bad_alloc&) {
    return false;
  }
}

std::string TlsSession::take_output() {
  std::string output;
  const Lock lock{mutex_};
  drain(output);
  return output;
}

std::string TlsSession::take_closing_output() noexcept {
  std::string output;
  const Lock lock{mutex_};
  if (!std::exchange(is_over_, true) && SSL_is_init_finished(ssl_.get()) == 1) SSL_shutdown(ssl_.get());
  ERR_clear_error();
  try {
    drain(output);
  } catch (const std::bad_alloc&) {
  }
  return output;
}

void TlsSession::drain(std::string& into) {
  BIO* const output = SSL_get_wbio(ssl_.get());
  std::size_t size = BIO_ctrl_pending(output);
  if (size == 0) return;
  const std::size_t start = into.size();
  into.resize(start + size);
  BIO_read_ex(output, &into[start], size, &size);
}

}  // namespace reeve::http

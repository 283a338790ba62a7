#include "server/resources/tokens/key_set.hpp"

#include <algorithm>
#include <functional>
#include <stdexcept>
#include <utility>

#include <boost/json/parse.hpp>
#include <fmt/format.h>
#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/x509.h>

#include "descriptors/text.hpp"
#include "server/resources/tokens/jwk.hpp"
#include "server/resources/tokens/openssl_key.hpp"
#include "server/resources/tokens/signature.hpp"

namespace reeve::resources {
namespace {

constexpr std::string_view pem_start = "-----BEGIN ";

/// Reads the first block of `text`.
TokenKey read_pem_key(std::string_view text) {
  const std::string_view first_line = text.substr(0, text.find('\n'));
  const OpensslOwner<BIO, BIO_free> input{BIO_new_mem_buf(text.data(), static_cast<int>(text.size()))};
  // Without this, OpenSSL would ask for a pass phrase on the terminal.
  pem_password_cb* const no_pass_phrase = [](char*, int, int, void*) { return -1; };
  if (text.find("ENCRYPTED") != std::string_view::npos) throw std::runtime_error{"it needs a pass phrase"};
  if (first_line.find("PRIVATE KEY") != std::string_view::npos) {
    return to_token_key(OpensslKey{PEM_read_bio_PrivateKey(input.get(), nullptr, no_pass_phrase, nullptr)}, true);
  }
  if (first_line.find("PUBLIC KEY") != std::string_view::npos) {
    return to_token_key(OpensslKey{PEM_read_bio_PUBKEY(input.get(), nullptr, no_pass_phrase, nullptr)}, false);
  }
  if (first_line.find("CERTIFICATE") == std::string_view::npos) throw std::runtime_error{"it is not a key"};
  const OpensslOwner<X509, X509_free> certificate{PEM_read_bio_X509(input.get(), nullptr, no_pass_phrase, nullptr)};
  return to_token_key(OpensslKey{certificate ? X509_get_pubkey(certificate.get()) : nullptr}, false);
}

bool is_plain_text(char c) { return (c >= ' ' && c <= '~') || c == '\t' || c == '\r' || c == '\n'; }

/// A line break that ends a line of text is not part of the secret. Any other file is taken as it is.
TokenKey read_secret(std::string_view text) {
  const std::string_view line = text.substr(0, text.find_last_not_of("\r\n") + 1);
  const bool is_text = std::ranges::all_of(line, is_plain_text);
  // Whoever signs may or may not count such white space as part of the secret.
  if (is_text && (descriptors::trim(line) != line || line.find_first_of("\r\n") != std::string_view::npos)) {
    throw std::runtime_error{"a secret must be one line, with no space at either end"};
  }
  const std::string secret{is_text ? line : text};
  return {.kind = KeyKind::secret, .verifying_key = secret, .signing_key = secret};
}

class KeySetReader {
 public:
  explicit KeySetReader(const std::vector<std::string>& algorithms) : algorithms_(algorithms) {}

  KeySet read(std::string_view text) && {
    if (text.size() > largest_key_set) {
      throw std::runtime_error{fmt::format("it has more than {} bytes", largest_key_set)};
    }
    // A public key in UTF-16 would not be recognised below, and would be taken for a secret.
    if (text.starts_with("\xFF\xFE") || text.starts_with("\xFE\xFF")) {
      throw std::runtime_error{"it is in UTF-16; save it as UTF-8"};
    }
    if (text.starts_with("\xEF\xBB\xBF")) text.remove_prefix(3);

    if (is_json(text)) {
      read_json(text);
    } else if (text.find(pem_start) != std::string_view::npos) {
      read_pem(text);
    } else if (std::ranges::all_of(algorithms_, [](const std::string& name) { return name.starts_with("HS"); })) {
      add([text] { return read_secret(text); });
    } else {
      throw std::runtime_error{"it is neither PEM nor a JSON Web Key Set"};
    }
    return std::move(set_);
  }

 private:
  /// A random secret may start with a brace too, so the quote of a member's name must follow.
  static bool is_json(std::string_view text) {
    text = descriptors::trim(text);
    return text.starts_with('{') && descriptors::trim(text.substr(1)).starts_with('"');
  }

  void read_json(std::string_view text) {
    boost::json::error_code error;
    const boost::json::value document = boost::json::parse(text, error);
    if (error) throw std::runtime_error{"it is not valid JSON: " + error.message()};
    const boost::json::object& top = document.as_object();
    if (top.contains("kty")) {
      add([&top] { return read_jwk(top); });
      return;
    }
    const boost::json::value* keys = top.if_contains("keys");
    if (keys == nullptr || !keys->is_array()) throw std::runtime_error{"it is JSON, but has no array named 'keys'"};
    for (const boost::json::value& key : keys->get_array()) {
      add([&key] {
        return key.is_object() ? read_jwk(key.get_object()) : throw std::runtime_error{"it is no object"};
      });
    }
  }

  void read_pem(std::string_view text) {
    for (std::size_t start = text.find(pem_start); start != std::string_view::npos;) {
      const std::size_t next = text.find(pem_start, start + 1);
      add([block = text.substr(start, next - start)] { return read_pem_key(block); });
      start = next;
    }
  }

  /// A set may hold keys for other purposes, so one that cannot be used does not spoil the rest.
  void add(const std::function<TokenKey()>& read_key) {
    if (++count_ > most_keys_in_set)
      throw std::runtime_error{fmt::format("it has more than {} keys", most_keys_in_set)};
    try {
      TokenKey key = read_key();
      check_fit(key);
      set_.keys.push_back(std::move(key));
    } catch (const std::runtime_error& error) {
      set_.left_out.push_back(fmt::format("key {} is left out, because {}", count_, error.what()));
    }
    ERR_clear_error();
  }

  void check_fit(const TokenKey& key) const {
    if (std::ranges::any_of(algorithms_, [&key](const std::string& name) { return key_fits(key, name); })) return;
    std::string problem = fmt::format("it does not fit {}", fmt::join(algorithms_, " or "));
    if (key.kind == KeyKind::secret) {
      problem +=
          fmt::format(" (it is a secret of {} bytes; HS256 needs 32, HS384 48 and HS512 64)", key.verifying_key.size());
    }
    throw std::runtime_error{problem};
  }

  const std::vector<std::string>& algorithms_;
  KeySet set_;
  std::size_t count_ = 0;
};

}  // namespace

KeySet read_key_set(std::string_view text, const std::vector<std::string>& algorithms) {
  return KeySetReader{algorithms}.read(text);
}

}  // namespace reeve::resources

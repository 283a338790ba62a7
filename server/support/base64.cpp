#include "server/support/base64.hpp"

#include <algorithm>

#include <openssl/evp.h>

namespace reeve {

std::optional<std::string> decode_base64(std::string_view text) {
  constexpr std::string_view white_space = " \t\r\n";
  text = text.substr(0, text.find_last_not_of(white_space) + 1);
  text.remove_prefix(std::min(text.find_first_not_of(white_space), text.size()));

  // OpenSSL takes padding anywhere, and decodes it as zero bytes.
  const std::string_view padding = text.substr(std::min(text.find('='), text.size()));
  if (!padding.empty() && padding != "=" && padding != "==") return std::nullopt;
  if (text.empty()) return std::string{};

  std::string bytes(text.size(), '\0');
  const int size = EVP_DecodeBlock(reinterpret_cast<unsigned char*>(bytes.data()),
                                   reinterpret_cast<const unsigned char*>(text.data()), static_cast<int>(text.size()));
  if (size <= 0) return std::nullopt;
  bytes.resize(static_cast<std::size_t>(size) - padding.size());
  return bytes;
}

std::string encode_base64(std::string_view bytes) {
  std::string text(((bytes.size() + 2) / 3 * 4) + 1, '\0');  // OpenSSL ends it with a zero
  const int size =
      EVP_EncodeBlock(reinterpret_cast<unsigned char*>(text.data()),
                      reinterpret_cast<const unsigned char*>(bytes.data()), static_cast<int>(bytes.size()));
  text.resize(static_cast<std::size_t>(size));
  return text;
}

}  // namespace reeve

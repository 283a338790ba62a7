// Checks and issues the bearer tokens of one web module, as its <bearer-tokens> element says. Thread-safe.
#pragma once

#include <chrono>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "descriptors/model/application.hpp"
#include "server/containers/application_context.hpp"
#include "server/http/message.hpp"
#include "server/support/caller.hpp"

namespace reeve::resources {
class KeyCache;
class ProvenTokens;
}  // namespace reeve::resources

namespace reeve::containers {

struct TokenVerdict {
  enum class Outcome : std::uint8_t { proven, invalid, keys_unavailable };

  Outcome outcome = Outcome::invalid;
  CallerRef caller;    ///< set when proven
  std::string reason;  ///< fixed text, fit for a quoted string in a WWW-Authenticate header
};

class TokenCheck {
 public:
  /// `module` has the element. Blocks while it loads the keys, and throws if a key file cannot be used. A JWKS URL that
  /// fails is only logged, so that an application can start while its identity provider is down.
  TokenCheck(ApplicationContext& context, const descriptors::Module& module);
  ~TokenCheck();
  TokenCheck(const TokenCheck&) = delete;
  TokenCheck& operator=(const TokenCheck&) = delete;

  /// The word before the token in the Authorization header, such as "Bearer".
  const std::string& scheme() const { return rules_.scheme; }

  /// Returns none unless the Authorization header has this scheme.
  std::optional<std::string_view> token_in(const http::Request& head) const;

  /// The verdict on a token that has been proven before. It uses no cryptography and does not block, so an event thread
  /// may call it.
  std::optional<TokenVerdict> cached_verdict(std::string_view token) const;

  /// For a worker. It may wait up to 2 seconds for keys.
  TokenVerdict verify(std::string_view token) const;

  /// A token that verify() proves to be `caller`'s. For a worker. Throws std::runtime_error.
  std::string issue(const Caller& caller, std::optional<std::chrono::seconds> lifetime) const;

 private:
  const descriptors::BearerTokens rules_;
  const std::shared_ptr<resources::KeyCache> keys_;
  const std::unique_ptr<resources::ProvenTokens> proven_;
};

}  // namespace reeve::containers

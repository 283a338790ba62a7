// The input is read as a set of keys, as a token, and as the header and the claims of a token that is rightly signed.
#include "server/resources/tokens/token.hpp"

#include <algorithm>
#include <stdexcept>
#include <string>

#include "server/resources/tokens/signature.hpp"
#include "tests/fuzz/fuzz.hpp"

namespace reeve::fuzz {
namespace {

using resources::encode_base64url;

void check_key_set(std::string_view text) {
  try {
    for (const resources::TokenKey& key : resources::read_key_set(text, {"HS256", "RS256", "ES256"}).keys) {
      require(key.kind != resources::KeyKind::secret || key.verifying_key.size() >= 32, "no secret is short");
      require(!resources::key_fits(key, "HS256") || key.kind == resources::KeyKind::secret, "only a secret fits HS256");
    }
  } catch (const std::runtime_error& error) {
    require(*error.what() != '\0', "a refusal has a reason");
  }
}

void check_tokens(std::string_view input) {
  const descriptors::BearerTokens rules{
      .algorithms = {"HS256"}, .issuer = "login", .audiences = {"shop"}, .groups_claim = "realm.roles"};
  const resources::KeySet keys = resources::read_key_set(std::string(32, 's'), rules.algorithms);
  const WallTime now{std::chrono::seconds{1000}};
  require(!resources::check_token(input, rules, keys, now).caller, "no token is valid without the key");

  const auto parts = pieces_of(input, '\n');
  const std::string text = encode_base64url(parts.front()) + '.' + encode_base64url(parts.back());
  const auto checked =
      resources::check_token(text + '.' + resources::sign_text(keys.keys[0], "HS256", text), rules, keys, now);
  require(checked.fault.empty() == (checked.caller != nullptr), "a token has a caller or a fault");
  if (!checked.caller) return;
  require(checked.valid_until > now, "a valid token has not expired");
  const std::string& user = checked.caller->user;
  require(!user.empty() && std::ranges::none_of(user, [](unsigned char c) { return c < ' '; }), "a user is one line");
}

}  // namespace

void check(std::string_view input) {
  require(resources::decode_base64url(encode_base64url(input)) == input, "base64url gives back what was encoded");
  check_key_set(input);
  check_tokens(input);
}

}  // namespace reeve::fuzz

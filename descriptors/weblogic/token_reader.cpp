#include "descriptors/weblogic/token_reader.hpp"

#include <array>
#include <string>
#include <string_view>
#include <vector>

#include <fmt/format.h>

#include "descriptors/ip_network.hpp"
#include "descriptors/text.hpp"

namespace reeve::descriptors::weblogic {

using xml::Element;

namespace {

void read_text(const Element& element, std::string& target) {
  if (const auto value = element.nonempty()) target = value->value;
}

// `authority` is a host, perhaps with a port.
bool is_this_machine(std::string_view authority) {
  if (authority.starts_with("[::1]")) return true;
  const std::string_view host = authority.substr(0, authority.find(':'));
  const auto address = IpNetwork::parse_address(host);
  return host == "localhost" || (address && IpNetwork::parse("127.0.0.0/8")->contains(*address));
}

std::string read_jwks_url(const Element& element) {
  const auto url = element.nonempty();
  if (!url) return {};
  const std::string lower = lower_case(url->value);
  const bool is_plain = lower.starts_with("http://");
  const std::size_t start = is_plain ? 7 : lower.starts_with("https://") ? 8 : lower.size();
  const std::string authority = lower.substr(start, lower.find_first_of("/?#", start) - start);
  if (authority.find('@') != std::string::npos) {
    // The value is not quoted, because it may hold a password.
    element.diagnostics().error(Location{element.location().to_string()},
                                "<jwks-url> may not hold a user name or a password");
  } else if (authority.empty() || lower.find(' ') != std::string::npos) {
    element.reject("it must be an https:// or http:// URL");
  } else if (is_plain && !is_this_machine(authority)) {
    element.diagnostics().warning(url->location,
                                  "the keys are fetched without TLS, so anyone on the way can replace them",
                                  "use an https:// URL");
  }
  return url->value;
}

void read_key_source(const Element& parent, BearerTokens& tokens) {
  const Element source = parent.one_of({"key-file", "jwks-url"});
  if (source.name() == "jwks-url") {
    tokens.jwks_url = read_jwks_url(source);
  } else if (const auto file = source.nonempty()) {
    tokens.key_file = file->value;
  }
  const Element authorities = parent.child("ca-file");
  if (const auto file = authorities.nonempty()) {
    tokens.ca_file = file->value;
    if (!lower_case(tokens.jwks_url).starts_with("https://")) authorities.reject("it needs an https:// <jwks-url>");
  }
  parent.child("key-refresh-secs").read(tokens.key_refresh, 1, 86400);
}

void read_algorithms(const Element& parent, BearerTokens& tokens) {
  static constexpr std::array<std::string_view, 9> known{"RS256", "RS384", "RS512", "ES256", "ES384",
                                                         "ES512", "HS256", "HS384", "HS512"};
  const std::vector<Element> elements = parent.children("algorithm");
  if (elements.empty() && !tokens.uses_own_key()) parent.required("algorithm");
  for (const Element& element : elements) {
    const auto name = element.nonempty();
    if (!name) continue;
    const bool takes_secret = name->value.starts_with("HS");
    if (!contains(known, name->value)) {
      element.reject(fmt::format("it must be one of {}", fmt::join(known, ", ")),
                     "write one <algorithm> for each that tokens may use");
    } else if (takes_secret && !tokens.jwks_url.empty()) {
      element.reject("that needs a secret, and the keys at a <jwks-url> are public");
    } else if (!takes_secret && tokens.uses_own_key()) {
      element.reject("that needs a <key-file> or a <jwks-url>");
    } else {
      tokens.algorithms.push_back(name->value);
    }
  }
  if (tokens.algorithms.empty()) tokens.algorithms = {"HS256"};
}

// Whoever else has the keys may also sign tokens for other services, so both claims must be checked then.
void read_issuer_and_audiences(const Element& parent, BearerTokens& tokens) {
  read_text(tokens.uses_own_key() ? parent.child("issuer") : parent.required("issuer"), tokens.issuer);
  const std::vector<Element> audiences = parent.children("audience");
  if (audiences.empty() && !tokens.uses_own_key()) parent.required("audience");
  for (const Element& element : audiences) {
    if (const auto audience = element.nonempty()) tokens.audiences.push_back(audience->value);
  }
}

}  // namespace

std::optional<BearerTokens> read_bearer_tokens(const Element& element) {
  if (!element.strict()) return std::nullopt;
  if (!element.has_elements() && !element.text_or("").empty()) {
    element.reject("it takes no value", "write <bearer-tokens/>");
  }
  BearerTokens tokens{.location = element.location()};
  const Element scheme = element.child("scheme");
  read_text(scheme, tokens.scheme);
  if (!is_http_token(tokens.scheme) || lower_case(tokens.scheme) == "basic") {
    scheme.reject("it must be one word other than Basic, such as Bearer or Token");
  }
  read_key_source(element, tokens);
  read_algorithms(element, tokens);
  read_issuer_and_audiences(element, tokens);
  element.child("clock-skew-secs").read(tokens.clock_skew, 0, 3600);
  read_text(element.child("user-claim"), tokens.user_claim);
  read_text(element.child("groups-claim"), tokens.groups_claim);
  read_text(element.child("tenant-claim"), tokens.tenant_claim);
  const Element lifetime = element.child("lifetime-secs");
  lifetime.read(tokens.lifetime, 1);
  if (lifetime && !tokens.jwks_url.empty()) lifetime.reject("an application with a <jwks-url> cannot issue tokens");
  return tokens;
}

}  // namespace reeve::descriptors::weblogic

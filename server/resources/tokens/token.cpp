#include "server/resources/tokens/token.hpp"

#include <algorithm>
#include <memory>
#include <optional>
#include <stdexcept>
#include <utility>
#include <vector>

#include <boost/json/parse.hpp>
#include <boost/json/serialize.hpp>
#include <fmt/core.h>

#include "descriptors/text.hpp"
#include "server/resources/tokens/json_member.hpp"
#include "server/resources/tokens/signature.hpp"

namespace reeve::resources {
namespace {

namespace json = boost::json;

/// A token that names no key is tried with this many at most, which bounds what a bad one costs.
constexpr int most_keys_tried = 8;

CheckedToken refused_for(std::string_view fault, bool may_need_new_key = false) {
  return {.fault = fault, .may_need_new_key = may_need_new_key};
}

std::optional<json::object> decode_object(std::string_view part) {
  json::error_code error;
  json::value value = json::parse(decode_base64url(part).value_or(""), error);
  if (error || !value.is_object()) return std::nullopt;
  return std::move(value.get_object());
}

/// Returns null if there is no such claim, or its value is null.
const json::value* find_claim(const json::object& claims, std::string_view name) {
  if (const json::value* whole = claims.if_contains(name)) return whole->is_null() ? nullptr : whole;
  const std::size_t dot = name.find('.');
  const json::value* outer = dot == std::string_view::npos ? nullptr : claims.if_contains(name.substr(0, dot));
  return outer != nullptr && outer->is_object() ? find_claim(outer->get_object(), name.substr(dot + 1)) : nullptr;
}

/// Returns none unless the claim is a number. Times beyond the year 2200 or before 1970 are moved to those.
std::optional<WallTime> time_in(const json::value* claim) {
  if (claim == nullptr || !claim->is_number()) return std::nullopt;
  const std::chrono::duration<double> since_1970{std::clamp(claim->to_number<double>(), 0.0, 7.3e9)};
  return WallTime{std::chrono::duration_cast<Duration>(since_1970)};
}

/// A user, a group or a tenant: a whole number, or a string that can go into a log or a header as it is.
std::optional<std::string> name_in(const json::value& claim) {
  if (claim.is_int64() || claim.is_uint64()) return json::serialize(claim);
  const std::string_view text = json_text(&claim);
  const bool has_control = std::ranges::any_of(text, [](unsigned char c) { return c < ' ' || c == 0x7F; });
  if (!claim.is_string() || text.size() > longest_claim || has_control) return std::nullopt;
  return std::string{text};
}

/// The claim is an array of names, or one string with spaces between them, as OAuth's `scope` is.
std::optional<std::vector<std::string>> groups_in(const json::value& claim) {
  const json::array* listed = claim.if_array();
  json::array words;
  if (claim.is_string()) {
    for (const std::string& word : descriptors::split(claim.get_string(), ' ')) words.emplace_back(word);
    listed = &words;
  }
  if (listed == nullptr) return std::nullopt;
  std::vector<std::string> groups;
  for (const json::value& each : *listed) {
    auto name = name_in(each);
    if (!name) return std::nullopt;
    groups.push_back(std::move(*name));
  }
  return groups;
}

bool is_for_audience(const json::value* claim, const std::vector<std::string>& audiences) {
  const auto is_wanted = [&](const json::value& each) { return descriptors::contains(audiences, json_text(&each)); };
  if (claim == nullptr) return false;
  return claim->is_array() ? std::ranges::any_of(claim->get_array(), is_wanted) : is_wanted(*claim);
}

CheckedToken check_claims(const json::object& claims, const descriptors::BearerTokens& rules, WallTime now) {
  if (json_text(claims, "iss") != rules.issuer) return refused_for("the token is from another issuer");
  if (!is_for_audience(claims.if_contains("aud"), rules.audiences)) {
    return refused_for("the token is for another audience");
  }
  const auto expiry = time_in(claims.if_contains("exp"));
  if (!expiry) return refused_for("the token has no expiry");
  if (now >= *expiry + rules.clock_skew) return refused_for("the token has expired");
  if (const json::value* start = claims.if_contains("nbf")) {
    if (now + rules.clock_skew < time_in(start).value_or(WallTime::max())) {
      return refused_for("the token is not valid yet");
    }
  }

  const json::value* user_claim = find_claim(claims, rules.user_claim);
  const json::value* groups_claim = find_claim(claims, rules.groups_claim);
  const json::value* tenant_claim = find_claim(claims, rules.tenant_claim);
  auto user = user_claim != nullptr ? name_in(*user_claim) : std::nullopt;
  auto groups = groups_claim != nullptr ? groups_in(*groups_claim) : std::vector<std::string>{};
  auto tenant = tenant_claim != nullptr ? name_in(*tenant_claim) : "";
  if (!user || user->empty()) return refused_for("the user of the token is missing or malformed");
  if (!groups) return refused_for("the groups of the token are malformed");
  if (!tenant) return refused_for("the tenant of the token is malformed");
  return {.caller = std::make_shared<const Caller>(Caller{std::move(*user), std::move(*groups), std::move(*tenant)}),
          .valid_until = *expiry + rules.clock_skew};
}

std::string encode_object(const json::object& object) { return encode_base64url(json::serialize(object)); }

json::object claims_for(const Caller& caller, std::chrono::seconds lifetime, const descriptors::BearerTokens& rules,
                        WallTime now) {
  const auto since_1970 = now.time_since_epoch();
  json::object claims{{"iss", rules.issuer},
                      {"aud", rules.audiences.front()},
                      {"iat", std::chrono::floor<std::chrono::seconds>(since_1970).count()},
                      {"exp", (std::chrono::ceil<std::chrono::seconds>(since_1970) + lifetime).count()}};
  if (!caller.groups.empty()) claims[rules.groups_claim] = json::array(caller.groups.begin(), caller.groups.end());
  if (!caller.tenant.empty()) claims[rules.tenant_claim] = caller.tenant;
  claims[rules.user_claim] = caller.user;  // last, since the tenant may be read from the same claim
  return claims;
}

}  // namespace

CheckedToken check_token(std::string_view token, const descriptors::BearerTokens& rules, const KeySet& keys,
                         WallTime now) {
  constexpr std::string_view malformed = "the token is malformed";
  if (token.size() > longest_token) return refused_for("the token is too long");
  if (std::ranges::count(token, '.') != 2) return refused_for(malformed);
  const std::size_t first_dot = token.find('.');
  const std::size_t last_dot = token.rfind('.');

  const auto header = decode_object(token.substr(0, first_dot));
  if (!header) return refused_for(malformed);
  const std::string_view algorithm = json_text(*header, "alg");
  if (!descriptors::contains(rules.algorithms, algorithm))
    return refused_for("the algorithm of the token is not allowed");
  if (header->contains("crit")) return refused_for("the token needs an extension that is not supported");

  // The header may also hold a key, or the address of one. Those are never used: whoever wrote them could sign.
  const std::string_view key_id = json_text(*header, "kid");
  int keys_tried = 0;
  bool found_by_id = false;
  for (const TokenKey& key : keys.keys) {
    if (!key_fits(key, algorithm) || (!key_id.empty() && !key.id.empty() && key.id != key_id)) continue;
    if (++keys_tried > most_keys_tried) break;
    found_by_id = found_by_id || (!key_id.empty() && key.id == key_id);
    if (!signature_matches(key, algorithm, token.substr(0, last_dot), token.substr(last_dot + 1))) continue;
    const auto claims = decode_object(token.substr(first_dot + 1, last_dot - first_dot - 1));
    return claims ? check_claims(*claims, rules, now) : refused_for(malformed);
  }
  return refused_for(keys_tried == 0 ? "the key of the token is not known" : "the signature of the token is wrong",
                     !found_by_id);
}

std::string write_token(const Caller& caller, std::chrono::seconds lifetime, const descriptors::BearerTokens& rules,
                        const KeySet& keys, WallTime now) {
  // Going through the encoded form also finds text that is not UTF-8.
  const std::string claims = encode_object(claims_for(caller, lifetime, rules, now));
  const auto read_back = decode_object(claims);
  if (!read_back || !check_claims(*read_back, rules, now).caller) {
    throw std::runtime_error{fmt::format(
        "a token needs a user. That, each group and the tenant must be UTF-8 of at most {} bytes, without control "
        "characters",
        longest_claim)};
  }
  for (const TokenKey& key : keys.keys) {
    for (const std::string& algorithm : rules.algorithms) {
      if (key.signing_key.empty() || !key_fits(key, algorithm)) continue;
      json::object header{{"alg", algorithm}, {"typ", "JWT"}};
      if (!key.id.empty()) header["kid"] = key.id;
      const std::string text = encode_object(header) + '.' + claims;
      std::string token = text + '.' + sign_text(key, algorithm, text);
      if (token.size() <= longest_token) return token;
      throw std::runtime_error{fmt::format("the token would have more than {} bytes", longest_token)};
    }
  }
  throw std::runtime_error{"no key can sign: that needs a secret, or a private key in PEM"};
}

}  // namespace reeve::resources

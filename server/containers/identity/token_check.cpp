#include "server/containers/identity/token_check.hpp"

#include <algorithm>
#include <filesystem>
#include <functional>
#include <stdexcept>
#include <utility>

#include <fmt/core.h>

#include "server/resources/tokens/key_cache.hpp"
#include "server/resources/tokens/proven_tokens.hpp"
#include "server/resources/tokens/token.hpp"
#include "server/threads/submit_function.hpp"

namespace reeve::containers {
namespace {

constexpr std::size_t proven_token_bytes = std::size_t{8} << 20U;

descriptors::BearerTokens with_defaults(descriptors::BearerTokens rules, const std::string& application) {
  if (rules.issuer.empty()) rules.issuer = application;
  if (rules.audiences.empty()) rules.audiences = {application};
  return rules;
}

resources::TokenKeySource key_source_of(const ApplicationContext& context, const descriptors::Module& module) {
  const auto locate = [&](const std::filesystem::path& written) {
    if (written.empty()) return written;
    const std::filesystem::path path = written.lexically_normal();
    const bool is_in_module = *path.begin() == "WEB-INF" || *path.begin() == "META-INF";
    return (is_in_module ? module.folder : context.services.domain_folder) / path;
  };
  const descriptors::BearerTokens& rules = *module.security.bearer_tokens;
  if (!rules.jwks_url.empty()) return resources::jwks_source(rules.jwks_url, locate(rules.ca_file));
  if (!rules.key_file.empty()) return resources::key_file_source(locate(rules.key_file));
  return resources::own_key_source(context.services.token_keys / (context.application + ".key"));
}

/// A load may outlive the version, so this keeps no reference to its context.
resources::KeyCache::Background on_daemon_thread(const ApplicationContext& context) {
  return [daemons = context.daemons, log = context.log](std::function<void()> load) {
    return threads::submit_function(daemons, log, "loading token keys", std::move(load));
  };
}

}  // namespace

TokenCheck::TokenCheck(ApplicationContext& context, const descriptors::Module& module)
    : rules_(with_defaults(module.security.bearer_tokens.value(), context.application)),
      keys_(std::make_shared<resources::KeyCache>(key_source_of(context, module), rules_.algorithms,
                                                  resources::KeyCacheTimes{.refresh = rules_.key_refresh},
                                                  on_daemon_thread(context), context.log)),
      proven_(std::make_unique<resources::ProvenTokens>(proven_token_bytes)) {
  try {
    keys_->load_first(Clock::now());
  } catch (const std::runtime_error& error) {
    if (rules_.jwks_url.empty())
      throw std::runtime_error{fmt::format("{}: {}", rules_.location.to_string(), error.what())};
  }
  if (rules_.uses_own_key() && context.services.work_exchange != nullptr) {
    context.log.warn(
        "each member of the cluster makes its own token key, and refuses the others' tokens; give them all the same "
        "<key-file> in {}",
        rules_.location.to_string());
  }
}

TokenCheck::~TokenCheck() = default;

std::optional<std::string_view> TokenCheck::token_in(const http::Request& head) const {
  const std::string_view value = head.header("Authorization").value_or("");
  const std::size_t scheme_end = std::min(value.find(' '), value.size());
  if (!http::same_name(value.substr(0, scheme_end), rules_.scheme)) return std::nullopt;
  return value.substr(std::min(value.find_first_not_of(' ', scheme_end), value.size()));
}

std::optional<TokenVerdict> TokenCheck::cached_verdict(std::string_view token) const {
  const auto keys = keys_->keys_if_no_load_due(Clock::now());
  CallerRef caller = keys ? proven_->find(token, keys, wall_now()) : nullptr;
  if (!caller) return std::nullopt;
  return TokenVerdict{TokenVerdict::Outcome::proven, std::move(caller)};
}

TokenVerdict TokenCheck::verify(std::string_view token) const {
  resources::KeyCache::Keys keys = keys_->current(Clock::now());
  resources::CheckedToken checked = resources::check_token(token, rules_, *keys.set, wall_now());
  if (checked.may_need_new_key) {
    const resources::KeyCache::Keys tried = std::exchange(keys, keys_->newer_than(keys, Clock::now()));
    if (keys.set != tried.set) checked = resources::check_token(token, rules_, *keys.set, wall_now());
  }
  if (checked.caller) {
    proven_->add(token, checked, keys.set);
    return {TokenVerdict::Outcome::proven, checked.caller};
  }
  if (checked.may_need_new_key && !keys.is_confirmed) {
    return {TokenVerdict::Outcome::keys_unavailable, nullptr, "the keys to check the token with are not available"};
  }
  return {TokenVerdict::Outcome::invalid, nullptr, std::string{checked.fault}};
}

std::string TokenCheck::issue(const Caller& caller, std::optional<std::chrono::seconds> lifetime) const {
  return resources::write_token(caller, lifetime.value_or(rules_.lifetime), rules_, *keys_->current(Clock::now()).set,
                                wall_now());
}

}  // namespace reeve::containers

#include "server/containers/identity/identity_calls.hpp"

#include <chrono>
#include <cstdint>
#include <limits>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include <fmt/core.h>

#include "server/containers/identity/token_check.hpp"
#include "server/containers/module.hpp"

namespace reeve::containers {
namespace {

void issue_token(const Module& module, Call& call) {
  auto [user, groups, tenant, has_lifetime, seconds] =
      call.message.read<std::string, std::vector<std::string>, std::string, bool, std::int64_t>();
  if (module.token_check() == nullptr) {
    throw Failure{REEVE_FAILED,
                  fmt::format("module '{}' needs <bearer-tokens/> in its weblogic.xml to issue tokens", module.name())};
  }
  if (has_lifetime && (seconds < 1 || seconds > std::numeric_limits<int>::max())) {
    throw Failure{REEVE_FAILED, "a token's lifetime must be from 1 second to 68 years"};
  }
  const auto lifetime = has_lifetime ? std::optional{std::chrono::seconds{seconds}} : std::nullopt;
  call.reply(module.token_check()->issue({std::move(user), std::move(groups), std::move(tenant)}, lifetime));
}

}  // namespace

bool IdentityCalls::receive(const Module& module, Call& call) {
  switch (call.operation) {
    case REEVE_ISSUE_TOKEN: issue_token(module, call); return true;
    case REEVE_HASH_PASSWORD: call.reply(passwords_.hash(call.message.next<std::string>())); return true;
    case REEVE_CHECK_PASSWORD: {
      const auto [password, hash] = call.message.read<std::string, std::string>();
      call.reply(passwords_.matches(password, hash));
      return true;
    }
    default: return false;
  }
}

}  // namespace reeve::containers

// The answers about the state of an application or of the whole server. Each is empty if that state holds nothing back.
// Pure functions.
#pragma once

#include <optional>
#include <string>

#include "server/admin/why/answer.hpp"
#include "server/domain/running_domain.hpp"

namespace reeve::admin {

/// `reason` is what Deployed::reason() says.
std::optional<Answer> application_state_answer(const std::string& name, deployment::ApplicationState state,
                                               const std::string& reason);

/// `starting` names the applications whose start has not ended.
std::optional<Answer> server_state_answer(domain::DomainState state, const std::vector<std::string>& starting);

std::optional<Answer> sign_in_answer(const resources::AuthenticatorCounters& sign_ins);

}  // namespace reeve::admin

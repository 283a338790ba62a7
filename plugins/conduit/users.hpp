// Accounts: registering, signing in, and the signed-in user's own record.
#pragma once

#include <string>

#include "api.hpp"

namespace conduit {

/// The id of the user whose token came with the request. Empty if there is none.
std::string viewer_of(const reeve::Request& request);

/// The same, but a request that has no user of Conduit's is answered with a 401.
std::string signed_in_user(const reeve::Request& request);

Json register_user(const reeve::Request& request);
Json log_in(const reeve::Request& request);
Json get_user(const reeve::Request& request);
Json update_user(const reeve::Request& request);

}  // namespace conduit

// The steps between knowing a request's module and caller, and its wait for a worker. None of them blocks, and each
// either passes the request on or answers it:
//
//   1. check the security constraints
//   2. answer what needs no handler: a redirection, a wrong method, a path that nothing serves. If a filter covers
//      the path, that answer is given later, inside the filter
//   3. refuse it if its body is too large or a limit is already full, and otherwise read the body
//   4. submit the request's task to the executor of its target, which admits or refuses it
#pragma once

#include <cstdint>
#include <memory>

namespace reeve::containers {

class WebRequest;

/// What became of the credentials that a request came with.
enum class SignIn : std::uint8_t {
  checked,    ///< or there were none. The request's caller is set if they were right
  unchecked,  ///< too many others were waiting to be checked
};

/// Finds the request's module, and charges the request to that version's accounts. Returns false if it has answered the
/// request instead, as it does a CORS preflight.
bool route(WebRequest& request);

void refuse_for_admin_mode(WebRequest& request);

/// Takes a routed request through the four steps above.
void check_and_submit(const std::shared_ptr<WebRequest>& request, SignIn sign_in = SignIn::checked);

/// Fills in the reply for a target that has no handler. Its body is left empty, for an error page.
void set_reply_without_handler(WebRequest& request);

/// For a request that has waited for its application's process to be replaced.
void submit_after_restart(const std::shared_ptr<WebRequest>& request);

}  // namespace reeve::containers

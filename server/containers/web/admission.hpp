// The steps between knowing a request's module and caller, and its wait for a worker. None of them blocks, and each
// either passes the request on or answers it:
//
//   1. check the security constraints
//   2. answer what needs no handler: a redirection, a wrong method, a path that nothing serves
//   3. read the body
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

void admit(const std::shared_ptr<WebRequest>& request, SignIn sign_in = SignIn::checked);

/// For a request that found its application's process ended, and has not run. Admits it again when the process has
/// been replaced.
void wait_for_restart(const std::shared_ptr<WebRequest>& request);

}  // namespace reeve::containers

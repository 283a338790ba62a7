#pragma once

#include <pthread.h>

#include <csignal>

namespace reeve {

/// Blocks all signals while it lives. A thread that is started meanwhile inherits that, so it gets neither the
/// operator's signals nor the SIGPIPE of a closed console or socket.
class SignalsBlocked {
 public:
  SignalsBlocked() {
    sigset_t all;
    ::sigfillset(&all);
    ::pthread_sigmask(SIG_SETMASK, &all, &previous_);
  }
  ~SignalsBlocked() { ::pthread_sigmask(SIG_SETMASK, &previous_, nullptr); }
  SignalsBlocked(const SignalsBlocked&) = delete;
  SignalsBlocked& operator=(const SignalsBlocked&) = delete;

 private:
  sigset_t previous_{};
};

}  // namespace reeve

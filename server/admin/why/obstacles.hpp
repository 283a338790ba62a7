// Finds obstacles: all that can refuse or delay an application's work, apart from the limits of the work manager, pool
// or queue that was asked about. Whatever can make a request wait belongs here, so that "Nothing holds it back" is
// true.
#pragma once

#include "server/admin/reports/thread_use.hpp"
#include "server/admin/why/answer.hpp"
#include "server/admin/why/situation.hpp"

namespace reeve::admin {

class Obstacles {
 public:
  explicit Obstacles(const Situation& situation) : situation_(situation), threads_(situation.threads) {}

  /// The state of the server, which holds back every application alike.
  void add_for_server();
  /// The passwords that wait to be checked, which only HTTP requests wait behind.
  void add_for_sign_ins();
  /// The application's state, and the shared resources of which this version can take no more.
  void add_for_version(const accounts::Owner& owner);
  /// What the executor's running tasks wait for.
  void add_for_executor(const threads::Executor& executor);

  const Answers& found() const { return found_; }

 private:
  void add(std::optional<Answer> answer);

  const Situation& situation_;
  const ThreadUseTable threads_;
  Answers found_;
};

}  // namespace reeve::admin

// Finds obstacles: all that can refuse or delay an application's work, apart from the limits of the work manager, pool
// or queue that was asked about. Whatever can make a request wait belongs here, so that "Nothing holds it back" is
// true.
#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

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
  /// The executor on which a module's tokens are checked and its authenticator runs, before a request is queued.
  void add_for_authentication(const deployment::ExecutorInfo& info);
  /// The application's state, the shared resources of which this version can take no more, and the data sources that
  /// keep it waiting.
  void add_for_version(const accounts::Owner& owner);
  /// Its stuck threads, and what its running tasks wait for. If that is work under another executor, this goes on to
  /// what holds that one back.
  void add_for_executor(const threads::Executor& executor);
  /// The callers, in any application, that wait for an instance of a bean of this name.
  void add_for_bean(const std::string& name);
  /// The state of each application that has a message-driven bean for this destination. One that is not in service has
  /// no consumer that could be asked. The same for one that had a listener and restarts after a crash. Returns those of
  /// them that are being started.
  std::vector<std::string> add_for_declared_consumers(const resources::DestinationStatus& destination);

  const Answers& found() const { return found_; }

 private:
  void add(std::optional<Answer> answer);
  void add_waits(const std::vector<const threads::TaskSnapshot*>& tasks);
  void add_awaited_executor(const threads::Executor* executor, const std::string& waiting_application);

  const Situation& situation_;
  const ThreadUseTable threads_;
  std::set<const threads::Executor*> executors_seen_;
  std::set<accounts::Owner> versions_seen_;
  Answers found_;
};

}  // namespace reeve::admin

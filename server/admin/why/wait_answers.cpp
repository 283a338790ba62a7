#include "server/admin/why/wait_answers.hpp"

#include <fmt/format.h>

namespace reeve::admin {

using threads::WaitKind;

std::string describe_wait(const threads::WaitSnapshot& wait) {
  switch (wait.kind) {
    case WaitKind::work: return "work under " + wait.name;
    case WaitKind::bean_instance: return "an instance of bean " + wait.name;
    case WaitKind::held_state: return "a session or a stateful bean that is in use";
    case WaitKind::token_keys: return "the token keys from " + wait.name;
    case WaitKind::password_hash: return "a turn to hash a password";
    case WaitKind::send: break;
  }
  return fmt::format("a message to {} to be stored", wait.name);
}

Answer wait_answer(const threads::WaitSnapshot& wait, const std::string& application, std::size_t count) {
  Answer answer{.kind = "application",
                .name = wait.name,
                .application = application,
                .subject = "the running work of " + application,
                .reason = fmt::format("{} {} for {}.", count, count == 1 ? "waits" : "wait", describe_wait(wait))};
  if (wait.kind == WaitKind::bean_instance) {
    answer.kind = "bean";
    answer.limit = "bean-instances";
    answer.reason += " All of its instances are in use.";
    answer.remedy = "raise its max-beans-in-free-pool, and redeploy";
  } else if (wait.kind == WaitKind::held_state) {
    answer.limit = "state-in-use";
    answer.reason += " Each serves one caller at a time.";
    answer.remedy = "find the caller that holds it with 'reeve threads'";
    answer.action = RemedyAction{"threads"};
  } else if (wait.kind == WaitKind::token_keys) {
    answer.limit = "token-keys";
    answer.remedy = "find out why their source is slow";
  } else if (wait.kind == WaitKind::password_hash) {
    answer.limit = "password-hashing";
    answer.reason += " An application hashes only a few at once, because each takes much memory.";
    answer.remedy = "give the routes that sign users in a work manager with a max-threads-constraint and a capacity";
  } else {
    answer.limit = "sending";
    answer.remedy = fmt::format("check the disk or the cluster's broker, and ask 'reeve why {}'", wait.name);
    answer.action = RemedyAction{"why", wait.name};
  }
  return answer;
}

}  // namespace reeve::admin

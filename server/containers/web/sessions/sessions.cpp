#include "server/containers/web/sessions/sessions.hpp"

#include <utility>

#include "server/containers/web/sessions/memory_store.hpp"
#include "server/containers/web/sessions/shared_store.hpp"
#include "server/resources/passivation/state_cache.hpp"

namespace reeve::containers {
namespace {

Failure too_late_for_cookie(const std::string& action) {
  return Failure{REEVE_FAILED, action + " after flush() or event_stream(), or in an authenticator: it needs a cookie"};
}

}  // namespace

Sessions::Sessions(ApplicationContext& context, const descriptors::Module& module)
    : cookie_(module.sessions.cookie, module.context_root.value),
      store_(module.sessions.shared_store ? make_shared_store(context, module) : make_memory_store(context, module)) {}

void Sessions::try_touch(const http::Request& request) const {
  if (const auto ids = cookie_.ids_in(request); !ids.empty()) store_->try_touch(ids);
}

void Sessions::touch(const http::Request& request) const noexcept {
  try {
    if (auto ids = cookie_.ids_in(request); !ids.empty()) store_->touch(std::move(ids));
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch)
    // The request may not need its session. If it does, its handler gets this failure.
  }
}

SessionAccess::SessionAccess(const Sessions& sessions, const http::Request& request, bool is_secure)
    : cookie_(sessions.cookie_), is_secure_(is_secure), session_(sessions.store_->open(cookie_.ids_in(request))) {}

bool SessionAccess::receive(Call& call, bool is_head_fixed) try {
  if (!serve(call, is_head_fixed)) return false;
  if (is_head_fixed) save();
  return true;
} catch (const resources::StateRefused& refusal) {
  throw Failure{REEVE_REJECTED, refusal.what()};
}

bool SessionAccess::serve(Call& call, bool is_head_fixed) {
  switch (call.operation) {
    case REEVE_SESSION_ID: {
      const bool create = call.message.next<bool>();
      const auto id = session_->id(create && !is_head_fixed);
      if (create && !id) throw too_late_for_cookie("a session cannot be created");
      if (id) call.reply(*id);
      return true;
    }
    case REEVE_SESSION_GET:
      if (const auto value = session_->get(call.message.next<wire::Text>())) call.reply(true, *value);
      return true;
    case REEVE_SESSION_SET: {
      const auto [name, present, value] = call.message.read<std::string, bool, wire::Text>();
      const bool exists = session_->set(name, present ? std::optional{value} : std::nullopt, present && !is_head_fixed);
      if (present && !exists) throw too_late_for_cookie("a session cannot be created");
      return true;
    }
    case REEVE_SESSION_CHANGE_ID:
      if (is_head_fixed) throw too_late_for_cookie("a session's id cannot be changed");
      call.reply(session_->change_id());
      return true;
    case REEVE_SESSION_INVALIDATE: session_->invalidate(); return true;
    default: return false;
  }
}

void SessionAccess::save() { session_->save(); }

std::optional<std::string> SessionAccess::cookie() const {
  const std::optional<std::string>& id = session_->id_for_client();
  if (!id) return std::nullopt;
  return id->empty() ? cookie_.to_delete(is_secure_) : cookie_.to_set(*id, is_secure_);
}

}  // namespace reeve::containers

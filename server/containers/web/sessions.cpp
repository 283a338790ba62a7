#include "server/containers/web/sessions.hpp"

#include <algorithm>
#include <map>
#include <utility>

#include "server/containers/state_caches.hpp"

namespace reeve::containers {
namespace {

struct SessionData final : resources::LiveState {
  using Attributes = std::map<std::string, std::string, std::less<>>;

  /// The two texts, and about what their node in the map takes.
  static std::size_t size_of(std::string_view name, std::string_view value) { return name.size() + value.size() + 128; }

  std::string save() override { return wire::pack(attributes); }

  std::size_t size() const override {
    std::size_t sum = sizeof(SessionData);
    for (const auto& [name, value] : attributes) sum += size_of(name, value);
    return sum;
  }

  Attributes attributes;
};

SessionData::Attributes& attributes_of(const resources::StateLease& lease) {
  return static_cast<SessionData&>(lease.value()).attributes;
}

/// Removes the attribute if there is no `value`. If the session may not grow so much, this throws and changes nothing.
void set_attribute(const resources::StateLease& session, const std::string& name,
                   std::optional<std::string_view> value) {
  SessionData::Attributes& attributes = attributes_of(session);
  const auto old = attributes.find(name);
  try {
    session.resize(session.size() - (old != attributes.end() ? SessionData::size_of(name, old->second) : 0) +
                   (value ? SessionData::size_of(name, *value) : 0));
  } catch (const resources::StateRefused& refusal) {
    throw Failure{REEVE_REJECTED, refusal.what()};
  }
  // Assigning a short value would keep the long one's memory.
  if (old != attributes.end()) attributes.erase(old);
  if (value) attributes.emplace(name, *value);
}

}  // namespace

Sessions::Sessions(const ApplicationContext& context, const descriptors::Module& module)
    : cookie_(module.sessions.cookie, module.context_root.value) {
  resources::StateCacheSettings settings;
  settings.cache_size = module.sessions.cache_size;
  if (const auto& most = module.sessions.max_sessions) settings.max_entries = *most;
  settings.passivate_after = module.sessions.idle_timeout;
  settings.expire_after = or_for_ever(module.sessions.timeout);
  settings.restore = [](std::string_view saved) {
    auto data = std::make_unique<SessionData>();
    data->attributes = wire::Reader{saved}.next<SessionData::Attributes>();
    return data;
  };
  cache_ = context.services.state_caches.open(context.application, "sessions " + module.name, std::move(settings));
}

bool Sessions::touch_in_memory(const http::Request& request) const {
  return std::ranges::any_of(cookie_.ids_in(request), [this](const std::string& id) { return cache_->touch(id); });
}

void Sessions::touch(const http::Request& request) const noexcept {
  try {
    if (touch_in_memory(request)) return;
    std::vector<std::string> ids = cookie_.ids_in(request);
    if (!ids.empty() && cache_->counters().on_disk > 0) lease_first(ids);
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch)
    // The request may not need its session. If it does, its handler gets this failure.
  }
}

std::optional<resources::StateLease> Sessions::lease_first(std::vector<std::string>& ids) const {
  for (; !ids.empty(); ids.erase(ids.begin())) {
    if (auto found = cache_->lease(ids.front())) return found;
  }
  return std::nullopt;
}

SessionAccess::SessionAccess(const Sessions& sessions, const http::Request& request, bool is_secure)
    : sessions_(sessions), is_secure_(is_secure), ids_(sessions.cookie_.ids_in(request)) {}

/// A new session always gets a new id, never the one that the client sent. This prevents session fixation.
std::optional<resources::StateLease> SessionAccess::lease(bool create, bool headers_sent) {
  try {
    auto found = sessions_.lease_first(ids_);
    if (found || !create) return found;
    if (headers_sent) throw Failure{REEVE_FAILED, "a session cannot be created after flush(): it needs a cookie"};
    auto created = sessions_.cache_->create(std::make_unique<SessionData>());
    ids_ = {created.id()};
    cookie_ = sessions_.cookie_.to_set(created.id(), is_secure_);
    return created;
  } catch (const resources::StateRefused& refusal) {
    throw Failure{REEVE_REJECTED, refusal.what()};
  }
}

bool SessionAccess::receive(Call& call, bool headers_sent) {
  switch (call.operation) {
    case REEVE_SESSION_ID:
      if (lease(call.message.next<bool>(), headers_sent)) call.reply(ids_.front());
      return true;
    case REEVE_SESSION_GET:
      if (const auto session = lease(false, headers_sent)) {
        const auto found = attributes_of(*session).find(call.message.next<wire::Text>());
        if (found != attributes_of(*session).end()) call.reply(true, found->second);
      }
      return true;
    case REEVE_SESSION_SET: {
      const auto [name, present, value] = call.message.read<std::string, bool, wire::Text>();
      if (const auto session = lease(present, headers_sent)) {
        set_attribute(*session, name, present ? std::optional{value} : std::nullopt);
      }
      return true;
    }
    case REEVE_SESSION_INVALIDATE:
      // All of them, or else the client's next request would find the session of another.
      for (const std::string& id : std::exchange(ids_, {})) sessions_.cache_->remove(id);
      cookie_ = sessions_.cookie_.to_delete(is_secure_);
      return true;
    default: return false;
  }
}

}  // namespace reeve::containers

#include "server/containers/web/sessions.hpp"

#include <map>

#include <boost/url/encode.hpp>
#include <boost/url/rfc/pchars.hpp>
#include <reeve/detail/http_text.hpp>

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

/// Percent-encodes the context root, because a browser compares a cookie's path with the URL as it sends it. A
/// semicolon would end the attribute.
std::string cookie_path(const std::string& context_root) {
  constexpr auto unescaped = boost::urls::pchars + boost::urls::grammar::lut_chars{"/[]^|"} - ';';
  return context_root.empty() ? "/" : boost::urls::encode(context_root, unescaped);
}

}  // namespace

Sessions::Sessions(const ApplicationContext& context, const descriptors::Module& module)
    : cookie_name_(module.sessions.cookie.name),
      cookie_attributes_(fmt::format("; Path={}; HttpOnly; SameSite=Lax{}", cookie_path(module.context_root.value),
                                     module.sessions.cookie.always_secure ? "; Secure" : "")) {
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

SessionAccess::SessionAccess(const Sessions& sessions, const http::Request& request) : sessions_(sessions) {
  for (const auto& [name, value] : request.headers) {
    if (id_.empty() && http::same_name(name, "Cookie")) {
      id_ = http_text::find_cookie(value, sessions.cookie_name_).value_or("");
    }
  }
}

/// A new session always gets a new id, never the one that the client sent. This prevents session fixation.
std::optional<resources::StateLease> SessionAccess::lease(bool create, bool headers_sent) {
  try {
    auto found = id_.empty() ? std::nullopt : sessions_.cache_->lease(id_);
    if (found || !create) return found;
    if (headers_sent) throw Failure{REEVE_FAILED, "a session cannot be created after flush(): it needs a cookie"};
    auto created = sessions_.cache_->create(std::make_unique<SessionData>());
    id_ = created.id();
    cookie_ = sessions_.cookie_name_ + "=" + id_ + sessions_.cookie_attributes_;
    return created;
  } catch (const resources::StateRefused& refusal) {
    throw Failure{REEVE_REJECTED, refusal.what()};
  }
}

bool SessionAccess::receive(Call& call, bool headers_sent) {
  switch (call.operation) {
    case REEVE_SESSION_ID:
      if (lease(call.message.next<bool>(), headers_sent)) call.reply(id_);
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
      if (!id_.empty()) sessions_.cache_->remove(std::exchange(id_, {}));
      cookie_ = sessions_.cookie_name_ + "=; Max-Age=0" + sessions_.cookie_attributes_;
      return true;
    default: return false;
  }
}

}  // namespace reeve::containers

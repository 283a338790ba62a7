#include "server/containers/web/sessions.hpp"

#include <map>

#include <reeve/detail/http_text.hpp>

#include "server/containers/state_caches.hpp"

namespace reeve::containers {
namespace {

struct SessionData final : resources::LiveState {
  using Attributes = std::map<std::string, std::string, std::less<>>;

  std::string save() override { return wire::pack(attributes); }

  Attributes attributes;
};

SessionData::Attributes& attributes_of(const resources::StateLease& lease) {
  return static_cast<SessionData&>(lease.value()).attributes;
}

/// A browser compares a cookie's path with the URL as it sends it.
std::string cookie_path(const std::string& context_root) {
  std::string path = context_root.empty() ? "/" : "";
  for (const unsigned char byte : context_root) {
    const bool plain = byte > ' ' && byte < 0x7F &&
                       std::string_view{";%\"<>?#`{}"}.find(static_cast<char>(byte)) == std::string_view::npos;
    path += plain ? std::string(1, static_cast<char>(byte)) : fmt::format("%{:02X}", byte);
  }
  return path;
}

}  // namespace

Sessions::Sessions(const ApplicationContext& context, const descriptors::Module& module)
    : cookie_name_(module.sessions.cookie_name),
      cookie_attributes_(fmt::format("; Path={}; HttpOnly; SameSite=Lax{}", cookie_path(module.context_root.value),
                                     module.sessions.cookie_secure ? "; Secure" : "")) {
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

/// An id that the server does not know is never adopted, so nobody can plant one.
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
      const auto session = lease(present, headers_sent);
      if (session && present) attributes_of(*session)[name] = value;
      if (session && !present) attributes_of(*session).erase(name);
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

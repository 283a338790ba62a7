#include "server/containers/web/sessions/memory_store.hpp"

#include <algorithm>
#include <utility>

#include <reeve/detail/wire.hpp>

#include "server/containers/state_caches.hpp"

namespace reeve::containers {
namespace {

struct SessionData final : resources::LiveState {
  std::string save() override { return wire::pack(attributes); }
  std::size_t size() const override { return sizeof(SessionData) + attributes_size(attributes); }

  SessionAttributes attributes;
};

SessionAttributes& attributes_of(const resources::StateLease& lease) {
  return static_cast<SessionData&>(lease.value()).attributes;
}

class MemorySession final : public RequestSession {
 public:
  MemorySession(resources::StateCache& cache, std::vector<std::string> ids) : cache_(cache), ids_(std::move(ids)) {}

  std::optional<std::string> id(bool create) override {
    return lease(create) ? std::optional{ids_.front()} : std::nullopt;
  }

  std::optional<std::string> get(std::string_view name) override {
    const auto session = lease(false);
    return session ? find_attribute(attributes_of(*session), name) : std::nullopt;
  }

  bool set(const std::string& name, std::optional<std::string_view> value, bool create) override {
    const auto session = lease(create);
    if (!session) return false;
    set_attribute(attributes_of(*session), name, value, session->size(),
                  [&session](std::size_t size) { session->resize(size); });
    return true;
  }

  std::string change_id() override {
    if (const auto session = lease(false)) {
      session->change_id();
      ids_.front() = session->id();
      tell_client(session->id());
    } else {
      lease(true);
    }
    return ids_.front();
  }

  void invalidate() override {
    for (const std::string& id : std::exchange(ids_, {})) cache_.remove(id);
    tell_client("");
  }

 private:
  /// Leases the session of the first id that has one, and removes the ids before it.
  std::optional<resources::StateLease> lease(bool create) {
    for (; !ids_.empty(); ids_.erase(ids_.begin())) {
      if (auto found = cache_.lease(ids_.front())) return found;
    }
    if (!create) return std::nullopt;
    auto created = cache_.create(std::make_unique<SessionData>());
    ids_ = {created.id()};
    tell_client(created.id());
    return created;
  }

  resources::StateCache& cache_;
  std::vector<std::string> ids_;  ///< after a lease, the first is the session's
};

class MemoryStore final : public SessionStore {
 public:
  explicit MemoryStore(std::shared_ptr<resources::StateCache> cache) : cache_(std::move(cache)) {}

  bool try_touch(const std::vector<std::string>& ids) override {
    return std::ranges::any_of(ids, [this](const std::string& id) { return cache_->touch(id); });
  }

  void touch(std::vector<std::string> ids) override {
    if (!try_touch(ids) && cache_->counters().on_disk > 0) MemorySession{*cache_, std::move(ids)}.id(false);
  }

  std::unique_ptr<RequestSession> open(std::vector<std::string> ids) override {
    return std::make_unique<MemorySession>(*cache_, std::move(ids));
  }

 private:
  const std::shared_ptr<resources::StateCache> cache_;
};

}  // namespace

std::unique_ptr<SessionStore> make_memory_store(const ApplicationContext& context, const descriptors::Module& module) {
  resources::StateCacheSettings settings;
  settings.cache_size = module.sessions.cache_size;
  if (const auto& most = module.sessions.max_sessions) settings.max_entries = *most;
  settings.passivate_after = module.sessions.idle_timeout;
  settings.expire_after = or_for_ever(module.sessions.timeout);
  settings.restore = [](std::string_view saved) {
    auto data = std::make_unique<SessionData>();
    data->attributes = wire::Reader{saved}.next<SessionAttributes>();
    return data;
  };
  return std::make_unique<MemoryStore>(
      context.services.state_caches.open(context.application, "sessions " + module.name, std::move(settings)));
}

}  // namespace reeve::containers

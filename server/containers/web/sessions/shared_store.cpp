#include "server/containers/web/sessions/shared_store.hpp"

#include <algorithm>
#include <chrono>
#include <set>
#include <utility>

#include <fmt/core.h>

#include "server/containers/boundary/call.hpp"
#include "server/containers/web/sessions/session_database.hpp"
#include "server/containers/web/sessions/session_upkeep.hpp"
#include "server/resources/passivation/state_account.hpp"
#include "server/support/random.hpp"

namespace reeve::containers {
namespace {

constexpr std::size_t session_id_bytes = 16;

/// Nothing else is sent to the database, which would refuse text that is not UTF-8.
bool is_session_id(const std::string& text) {
  return text.size() == 2 * session_id_bytes && text.find_first_not_of("0123456789abcdef") == std::string::npos;
}

void check_session_size(std::size_t size) {
  if (const std::size_t most = resources::StateLimits{}.entry; size > most) {
    throw Failure{REEVE_FAILED, fmt::format("the session would have {} bytes, and the limit is {}", size, most)};
  }
}

std::chrono::milliseconds refresh_interval(const descriptors::SessionSettings& settings) {
  constexpr std::chrono::milliseconds longest = std::chrono::seconds{10};
  return settings.timeout ? std::min(std::chrono::milliseconds{*settings.timeout} / 10, longest) : longest;
}

/// A request just before the time-out must keep its session. Its refresh begins up to one interval later, and is given
/// as long again to finish.
std::chrono::milliseconds row_lifetime(const descriptors::SessionSettings& settings) {
  if (!settings.timeout) return std::chrono::years{1000};
  return *settings.timeout + 2 * refresh_interval(settings);
}

class SharedSession final : public RequestSession {
 public:
  SharedSession(SessionDatabase& database, SessionUpkeep& upkeep, std::vector<std::string> ids)
      : database_(database), upkeep_(upkeep), ids_(std::move(ids)) {}

  std::optional<std::string> id(bool create) override {
    const SessionRow* session = load(create);
    return session != nullptr ? std::optional{session->id} : std::nullopt;
  }

  std::optional<std::string> get(std::string_view name) override {
    const SessionRow* session = load(false);
    return session != nullptr ? find_attribute(session->attributes, name) : std::nullopt;
  }

  bool set(const std::string& name, std::optional<std::string_view> value, bool create) override {
    SessionRow* session = load(create);
    if (session == nullptr) return false;
    set_attribute(session->attributes, name, value, size_, [this](std::size_t size) {
      check_session_size(size);
      size_ = size;
    });
    changed_names_.insert(name);
    return true;
  }

  std::string change_id() override { return load(true)->id = random_hex(session_id_bytes); }

  void invalidate() override {
    release_copy();
    ended_ids_.insert(ended_ids_.end(), ids_.begin(), ids_.end());
    ids_.clear();
    if (ended_ids_.empty()) tell_client("");
  }

  // The client learns of an id only once that is stored. So after a failure, its cookie still leads to its session.
  void save() override {
    if (!ended_ids_.empty()) {
      database_.write([this](const SessionTable& table, auto& lease) { table.erase(lease, ended_ids_); });
      ended_ids_.clear();
      tell_client("");
    }
    if (!copy_) return;
    if (ids_.empty()) {
      database_.insert(*copy_);
      ids_.emplace_back();
    } else if (!changed_names_.empty() || copy_->id != ids_.front()) {
      store_changes(*copy_);
    } else {
      return;
    }
    changed_names_.clear();
    upkeep_.note_stored(ids_.front());
    if (std::exchange(ids_.front(), copy_->id) != copy_->id) tell_client(copy_->id);
  }

  void release() noexcept override {
    release_copy();
    ended_ids_.clear();
  }

 private:
  /// Reads the session of the first id that has one, and removes the ids before it. Returns null if there is none.
  SessionRow* load(bool create) {
    if (!copy_ && !ids_.empty()) {
      database_.read([this](const SessionTable& table, auto& lease) {
        for (; !ids_.empty(); ids_.erase(ids_.begin())) {
          copy_ = table.read(lease, ids_.front());
          if (copy_) return;
        }
      });
      if (copy_) size_ = attributes_size(copy_->attributes);
      if (!copy_) ids_.clear();
    }
    if (!copy_ && create) copy_.emplace().id = random_hex(session_id_bytes);
    return copy_ ? &*copy_ : nullptr;
  }

  void store_changes(SessionRow& copy) {
    database_.write([&](const SessionTable& table, auto& lease) {
      if (table.replace(lease, ids_.front(), copy)) return;
      auto merged = table.update(lease, ids_.front(), [&](SessionRow& stored) { merge(copy, stored); });
      // Storing it afresh would undo a sign-out, or bring back an id that a sign-in has replaced.
      if (!merged) throw Failure{REEVE_REJECTED, "its session ended or got a new id while it ran"};
      copy = std::move(*merged);
      size_ = attributes_size(copy.attributes);
    });
  }

  void merge(const SessionRow& copy, SessionRow& stored) const {
    stored.id = copy.id;
    for (const std::string& name : changed_names_) {
      stored.attributes.erase(name);
      if (const auto found = copy.attributes.find(name); found != copy.attributes.end()) {
        stored.attributes.insert(*found);
      }
    }
    check_session_size(attributes_size(stored.attributes));
  }

  void release_copy() {
    copy_.reset();
    size_ = 0;
    changed_names_.clear();
  }

  SessionDatabase& database_;
  SessionUpkeep& upkeep_;

  /// While there is a copy, it is stored under the first of these. If there are none, it is new and not stored yet.
  std::vector<std::string> ids_;
  std::optional<SessionRow> copy_;
  std::size_t size_ = 0;  ///< of the copy's attributes

  // What save() has yet to do.
  std::set<std::string> changed_names_;
  std::vector<std::string> ended_ids_;
};

class SharedStore final : public SessionStore {
 public:
  SharedStore(ApplicationContext& context, const descriptors::Module& module)
      : database_(context, module, row_lifetime(module.sessions)),
        upkeep_(context, database_,
                {.refresh = refresh_interval(module.sessions), .sweep = module.sessions.shared_store->sweep_interval}) {
  }

  void start() override { upkeep_.start(); }
  void stop() noexcept override { upkeep_.stop(); }

  bool try_touch(const std::vector<std::string>& ids) override {
    for (const std::string& id : ids) {
      if (is_session_id(id)) upkeep_.note_use(id);
    }
    return true;
  }

  void touch(std::vector<std::string> ids) override { try_touch(ids); }

  std::unique_ptr<RequestSession> open(std::vector<std::string> ids) override {
    std::erase_if(ids, [](const std::string& id) { return !is_session_id(id); });
    return std::make_unique<SharedSession>(database_, upkeep_, std::move(ids));
  }

 private:
  SessionDatabase database_;
  SessionUpkeep upkeep_;
};

}  // namespace

std::unique_ptr<SessionStore> make_shared_store(ApplicationContext& context, const descriptors::Module& module) {
  return std::make_unique<SharedStore>(context, module);
}

}  // namespace reeve::containers

// Where a web module's sessions are kept: in the server's memory, or in a database that several servers share.
#pragma once

#include <cstddef>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace reeve::containers {

using SessionAttributes = std::map<std::string, std::string, std::less<>>;

/// What an attribute counts as: the two texts, and about what their node in the map takes.
inline std::size_t attribute_size(std::string_view name, std::string_view value) {
  return name.size() + value.size() + 128;
}

inline std::size_t attributes_size(const SessionAttributes& attributes) {
  std::size_t sum = 0;
  for (const auto& [name, value] : attributes) sum += attribute_size(name, value);
  return sum;
}

inline std::optional<std::string> find_attribute(const SessionAttributes& attributes, std::string_view name) {
  const auto found = attributes.find(name);
  return found != attributes.end() ? std::optional{found->second} : std::nullopt;
}

/// Removes the attribute if there is no `value`. `size` is the session's. `resize` is first called with the new size,
/// and may throw to refuse the change.
inline void set_attribute(SessionAttributes& attributes, const std::string& name, std::optional<std::string_view> value,
                          std::size_t size, const std::function<void(std::size_t)>& resize) {
  const auto old = attributes.find(name);
  const bool had_value = old != attributes.end();
  resize(size - (had_value ? attribute_size(name, old->second) : 0) + (value ? attribute_size(name, *value) : 0));
  if (had_value) attributes.erase(old);  // assigning a short value would keep the long one's memory
  if (value) attributes.emplace(name, *value);
}

/// One request's use of its session. Its functions may block. They throw Failure, or resources::StateRefused.
///
/// A new session always gets a new id, never one that the client sent. This prevents session fixation.
class RequestSession {
 public:
  virtual ~RequestSession() = default;

  /// None if there is no session and `create` is false.
  virtual std::optional<std::string> id(bool create) = 0;

  virtual std::optional<std::string> get(std::string_view name) = 0;

  /// Removes the attribute if there is no `value`. Returns false if there is no session and `create` is false. If the
  /// session may not grow so much, this throws and changes nothing.
  virtual bool set(const std::string& name, std::optional<std::string_view> value, bool create) = 0;

  /// Returns the new id. Creates the session if there is none.
  virtual std::string change_id() = 0;

  /// Ends the sessions of all the ids that the client sent, or else its next request would find another of them.
  virtual void invalidate() = 0;

  /// Stores the changes that have not been stored yet. If that fails, the next call tries again.
  virtual void save() {}

  /// Frees the request's copy of the session, and any changes that were not saved.
  virtual void release() noexcept {}

  /// What the client's cookie must become: an id, or empty to delete it. None if it needs no change.
  const std::optional<std::string>& id_for_client() const { return id_for_client_; }

 protected:
  void tell_client(std::string id) { id_for_client_ = std::move(id); }

 private:
  std::optional<std::string> id_for_client_;
};

/// Thread-safe. `ids` are those of a request's cookies, in the order sent.
class SessionStore {
 public:
  virtual ~SessionStore() = default;

  /// Between these two, the store may run tasks of its own. stop() may block.
  virtual void start() {}
  virtual void stop() noexcept {}

  /// Restarts the session's time-out, if that can be done without blocking.
  virtual bool try_touch(const std::vector<std::string>& ids) = 0;
  /// Restarts it in any case. Workers only.
  virtual void touch(std::vector<std::string> ids) = 0;

  /// Reads nothing yet. The result must not outlive the store.
  virtual std::unique_ptr<RequestSession> open(std::vector<std::string> ids) = 0;
};

}  // namespace reeve::containers

#pragma once

#include <optional>
#include <string>
#include <string_view>

#include <reeve/detail/boundary.hpp>

namespace reeve::inline v1 {

/// What the server keeps for one client between requests. The first set() creates it and sends its cookie, so that
/// must come before the reply's first flush(). For the handler's own thread, while the handler runs. If
/// sessions are kept in a database that cannot be reached, a call throws Rejected, which gives a 503.
class Session {
 public:
  explicit Session(wire::Number exchange) : exchange_(exchange) {}

  bool exists() const { return !id(false).empty(); }

  /// Creates the session if there is none.
  std::string id() const { return id(true); }

  std::optional<std::string> get(std::string_view name) const {
    const auto answer = detail::call_server(REEVE_SESSION_GET, exchange_, name);
    const auto [present, value] = answer.reader().read<bool, wire::Text>();
    return present ? std::optional<std::string>{value} : std::nullopt;
  }

  void set(std::string_view name, std::string_view value) const {
    detail::call_server(REEVE_SESSION_SET, exchange_, name, true, value);
  }

  void remove(std::string_view name) const { detail::call_server(REEVE_SESSION_SET, exchange_, name, false); }

  /// Gives the session a new id and returns that. The attributes stay, and the old id leads nowhere. Call it when a
  /// user signs in, so that whoever knew the old id is not signed in too. Creates the session if there is none.
  std::string change_id() const { return detail::call_server(REEVE_SESSION_CHANGE_ID, exchange_).first<std::string>(); }

  /// Ends the session. A later set() starts another, with a new id.
  void invalidate() const { detail::call_server(REEVE_SESSION_INVALIDATE, exchange_); }

 private:
  std::string id(bool create) const {
    return detail::call_server(REEVE_SESSION_ID, exchange_, create).first<std::string>();
  }

  wire::Number exchange_;
};

}  // namespace reeve::inline v1

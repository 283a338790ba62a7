#include "users.hpp"

#include <algorithm>
#include <optional>
#include <string_view>

#include "store.hpp"

namespace conduit {
namespace {

constexpr std::size_t longest_username = 100;
constexpr std::size_t longest_email = 254;
constexpr std::size_t longest_password = 500;
constexpr std::size_t longest_bio = 10'000;
constexpr std::size_t longest_image = 2'000;

/// A user name must work as one segment of a path.
void check_username(const std::string& username) {
  const auto is_unfit = [](unsigned char c) { return c < ' ' || c == 0x7F || c == '/' || c == '\\' || c == ';'; };
  if (std::ranges::any_of(username, is_unfit) || username == "." || username == "..") {
    throw reeve::HttpError{422, "username may not be . or .., nor hold a slash, a semicolon or a control character"};
  }
}

void check_email(const std::string& email) {
  if (email.find('@') == std::string::npos) throw reeve::HttpError{422, "email must be an e-mail address"};
}

/// Runs a statement that writes one user and returns that row.
template <typename... Parameters>
reeve::Rows write_user(const char* sql, const Parameters&... parameters) try {
  return lease_database().execute(sql, parameters...);
} catch (const reeve::DatabaseError& error) {
  if (is_duplicate(error)) throw reeve::HttpError{422, "that username or email is already taken"};
  throw;
}

/// The token names the user by id, so it stays valid when the user name changes.
std::string new_token(const reeve::Row& user) { return reeve::issue_token({.user = user["id"].as_string()}); }

/// Only a password earns a new token, or a stolen one could be renewed for ever.
std::string presented_token(const reeve::Request& request) {
  const std::string_view header = request.header("Authorization").value_or("");
  return std::string{header.substr(header.rfind(' ') + 1)};
}

Json user_reply(const reeve::Row& user, const std::string& token) {
  return {{"user",
           {{"username", user["username"].as_string()},
            {"email", user["email"].as_string()},
            {"bio", user["bio"].as_string()},
            {"image", user["image"].as_string()},
            {"token", token}}}};
}

}  // namespace

std::string viewer_of(const reeve::Request& request) { return request.caller().value_or(reeve::Caller{}).user; }

// A caller may also be one of the domain's own users, or have a token from before the database was replaced.
std::string signed_in_user(const reeve::Request& request) {
  std::string id = viewer_of(request);
  if (lease_database().execute("SELECT 1 FROM conduit_users WHERE id = ?", id).empty()) {
    throw reeve::HttpError{401, "sign in first"};
  }
  return id;
}

Json register_user(const reeve::Request& request) {
  const Fields fields{request, "user"};
  const std::string username = fields.required("username", longest_username);
  const std::string email = fields.required("email", longest_email);
  check_username(username);
  check_email(email);
  const std::string hash = reeve::hash_password(fields.required("password", longest_password));
  // A random id is never given again, not even by another database, so an old token cannot name a new user.
  const reeve::Rows added = write_user(
      "INSERT INTO conduit_users (id, username, email, password_hash) VALUES (?, ?, ?, ?) "
      "RETURNING *",
      random_text(24), username, email, hash);
  return user_reply(added[0], new_token(added[0]));
}

Json log_in(const reeve::Request& request) {
  const Fields fields{request, "user"};
  const std::string email = fields.required("email", longest_email);
  const std::string password = fields.required("password", longest_password);
  const reeve::Rows found =
      lease_database().execute("SELECT * FROM conduit_users WHERE lower(email) = lower(?)", email);
  if (!reeve::password_matches(password, found.empty() ? "" : found[0]["password_hash"].as_string())) {
    throw reeve::HttpError{401, "the email or the password is wrong"};
  }
  return user_reply(found[0], new_token(found[0]));
}

Json get_user(const reeve::Request& request) {
  const std::string id = signed_in_user(request);
  return user_reply(lease_database().execute("SELECT * FROM conduit_users WHERE id = ?", id)[0],
                    presented_token(request));
}

Json update_user(const reeve::Request& request) {
  const std::string id = signed_in_user(request);
  const Fields fields{request, "user"};
  const auto username = fields.optional("username", longest_username);
  const auto email = fields.optional("email", longest_email);
  const auto password = fields.optional("password", longest_password);
  const auto bio = fields.clearable("bio", longest_bio);
  const auto image = fields.clearable("image", longest_image);
  if (!username && !email && !password && !bio && !image) throw reeve::HttpError{422, "give a field to change"};
  if (username) check_username(*username);
  if (email) check_email(*email);
  const auto hash = password ? std::optional{reeve::hash_password(*password)} : std::nullopt;
  const reeve::Rows changed = write_user(R"(
    UPDATE conduit_users
    SET username = coalesce(?, username), email = coalesce(?, email), password_hash = coalesce(?, password_hash),
        bio = coalesce(?, bio), image = coalesce(?, image)
    WHERE id = ? RETURNING *)",
                                         username, email, hash, bio, image, id);
  return user_reply(changed[0], presented_token(request));
}

}  // namespace conduit

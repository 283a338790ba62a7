#include "profiles.hpp"

#include "store.hpp"
#include "users.hpp"

namespace conduit {

Json profile_in(const reeve::Row& row) {
  return {{"username", row["username"].as_string()},
          {"bio", row["bio"].as_string()},
          {"image", row["image"].as_string()},
          {"following", row["is_followed"].as_integer() != 0}};
}

Json get_profile(const reeve::Request& request) {
  const reeve::Rows found =
      lease_database().execute(std::string{"SELECT "} + profile_columns + " FROM conduit_users u WHERE u.username = ?",
                               viewer_of(request), request.path_parameter("username"));
  if (found.empty()) throw reeve::HttpError{404, "there is no such user"};
  return {{"profile", profile_in(found[0])}};
}

Json follow(const reeve::Request& request) {
  const std::string user = signed_in_user(request);
  lease_database().execute(
      "INSERT INTO conduit_follows (follower, followed) SELECT ?, id FROM conduit_users WHERE username = ? "
      "ON CONFLICT DO NOTHING",
      user, request.path_parameter("username"));
  return get_profile(request);
}

Json unfollow(const reeve::Request& request) {
  const std::string user = signed_in_user(request);
  lease_database().execute(
      "DELETE FROM conduit_follows WHERE follower = ? AND followed = (SELECT id FROM conduit_users WHERE username = ?)",
      user, request.path_parameter("username"));
  return get_profile(request);
}

}  // namespace conduit

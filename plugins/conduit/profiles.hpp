// What users see of each other, and who follows whom.
#pragma once

#include <string>

#include "api.hpp"

namespace conduit {

/// The columns that profile_in() reads, for a query in which the user's table is named `u`. They take one parameter,
/// the id of the viewer.
inline constexpr const char* profile_columns =
    "u.username, u.bio, u.image, "
    "EXISTS (SELECT 1 FROM conduit_follows WHERE follower = ? AND followed = u.id) AS is_followed";

Json profile_in(const reeve::Row& row);

Json get_profile(const reeve::Request& request);
Json follow(const reeve::Request& request);
Json unfollow(const reeve::Request& request);

}  // namespace conduit

// The comments on an article.
#pragma once

#include "api.hpp"

namespace conduit {

Json list_comments(const reeve::Request& request);
Json add_comment(const reeve::Request& request);
Json delete_comment(const reeve::Request& request);

}  // namespace conduit

// Writing and reading one article, and marking it as a favorite.
#pragma once

#include <cstdint>
#include <string>

#include "api.hpp"

namespace conduit {

struct ArticleRef {
  std::int64_t id = 0;
  std::string author;  ///< the user's id
};

/// The article that the path's {slug} names. If there is none, the request is answered with a 404.
ArticleRef article_in_path(const reeve::Request& request);

Json create_article(const reeve::Request& request);
Json get_article(const reeve::Request& request);
Json update_article(const reeve::Request& request);
Json delete_article(const reeve::Request& request);
Json favorite(const reeve::Request& request);
Json unfavorite(const reeve::Request& request);

}  // namespace conduit

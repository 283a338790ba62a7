// Finding articles: by author, tag or favorite, and in a user's feed.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "api.hpp"

namespace conduit {

/// The conditions that an article must meet. In each, the article's table is named `a`.
class ArticleSearch {
 public:
  /// `condition` has one `?`, for `value`.
  void require(const char* condition, reeve::Value value);

  /// Newest first, as `viewer` sees them, and without their bodies.
  Json find(const reeve::Lease& database, const std::string& viewer, int limit, int offset) const;
  std::int64_t count(const reeve::Lease& database) const;

 private:
  std::string conditions_ = "TRUE";
  std::vector<reeve::Value> values_;
};

Json list_articles(const reeve::Request& request);
Json list_feed(const reeve::Request& request);
Json list_tags(const reeve::Request& request);

}  // namespace conduit

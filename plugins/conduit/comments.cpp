#include "comments.hpp"

#include <cstdint>
#include <string>

#include "articles.hpp"
#include "profiles.hpp"
#include "store.hpp"
#include "users.hpp"

namespace conduit {
namespace {

constexpr std::size_t longest_comment = 10'000;

/// Oldest first. `condition` has one `?`, for `id`, and names the comment's table `c`.
Json find_comments(const reeve::Lease& database, const std::string& viewer, const char* condition, std::int64_t id) {
  const std::string sql = std::string{"SELECT c.id, c.body, c.created_at, "} + profile_columns +
                          " FROM conduit_comments c JOIN conduit_users u ON u.id = c.author WHERE " + condition +
                          " ORDER BY c.id";
  Json comments = Json::array();
  for (const reeve::Row& row : database.execute(sql, viewer, id)) {
    comments.push_back({{"id", row["id"].as_integer()},
                        {"body", row["body"].as_string()},
                        {"createdAt", row["created_at"].as_string()},
                        {"updatedAt", row["created_at"].as_string()},
                        {"author", profile_in(row)}});
  }
  return comments;
}

}  // namespace

Json list_comments(const reeve::Request& request) {
  const std::int64_t article = article_in_path(request).id;
  return {{"comments", find_comments(lease_database(), viewer_of(request), "c.article = ?", article)}};
}

Json add_comment(const reeve::Request& request) {
  const std::string author = signed_in_user(request);
  const std::int64_t article = article_in_path(request).id;
  const std::string body = Fields{request, "comment"}.required("body", longest_comment);

  const reeve::Lease database = lease_database();
  reeve::Transaction transaction = database.begin();
  const reeve::Rows inserted = database.execute(
      "INSERT INTO conduit_comments (article, author, body, created_at) VALUES (?, ?, ?, ?) RETURNING id", article,
      author, body, timestamp());
  const Json comments = find_comments(database, author, "c.id = ?", inserted[0]["id"].as_integer());
  transaction.commit();
  return {{"comment", comments[0]}};
}

Json delete_comment(const reeve::Request& request) {
  const std::string user = signed_in_user(request);
  const auto id = request.path_parameter<std::int64_t>("id");
  const std::int64_t article = article_in_path(request).id;

  const reeve::Lease database = lease_database();
  const reeve::Rows found =
      database.execute("SELECT author FROM conduit_comments WHERE id = ? AND article = ?", id, article);
  if (found.empty()) throw reeve::HttpError{404, "the article has no such comment"};
  if (found[0]["author"].as_string() != user) throw reeve::HttpError{403, "only its author may delete a comment"};
  database.execute("DELETE FROM conduit_comments WHERE id = ?", id);
  return nullptr;
}

}  // namespace conduit

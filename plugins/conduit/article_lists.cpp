#include "article_lists.hpp"

#include <algorithm>
#include <map>
#include <utility>

#include "profiles.hpp"
#include "store.hpp"
#include "users.hpp"

namespace conduit {
namespace {

constexpr int longest_list = 1000;

/// The tags of each of these articles, by its id.
std::map<std::int64_t, std::vector<std::string>> tags_of(const reeve::Lease& database, const reeve::Rows& articles) {
  std::map<std::int64_t, std::vector<std::string>> tags;
  if (articles.empty()) return tags;
  std::vector<reeve::Value> ids;
  std::string marks;
  for (const reeve::Row& article : articles) {
    ids.push_back(article["id"]);
    marks += marks.empty() ? "?" : ", ?";
  }
  const std::string sql = "SELECT article, name FROM conduit_tags WHERE article IN (" + marks + ") ORDER BY place";
  for (const reeve::Row& tag : database.execute(sql, ids)) {
    tags[tag["article"].as_integer()].push_back(tag["name"].as_string());
  }
  return tags;
}

Json page_reply(const reeve::Request& request, const ArticleSearch& search) {
  const int limit = request.parameter_or("limit", 20);
  const int offset = request.parameter_or("offset", 0);
  if (limit < 1 || offset < 0) throw reeve::HttpError{422, "limit must be at least 1, and offset at least 0"};
  const reeve::Lease database = lease_database();
  return {{"articles", search.find(database, viewer_of(request), std::min(limit, longest_list), offset)},
          {"articlesCount", search.count(database)}};
}

}  // namespace

void ArticleSearch::require(const char* condition, reeve::Value value) {
  conditions_.append(" AND ").append(condition);
  values_.push_back(std::move(value));
}

Json ArticleSearch::find(const reeve::Lease& database, const std::string& viewer, int limit, int offset) const {
  const std::string sql = std::string{"SELECT "} + profile_columns + R"(,
      a.id, a.slug, a.title, a.description, a.created_at, a.updated_at,
      EXISTS (SELECT 1 FROM conduit_favorites WHERE article = a.id AND reader = ?) AS is_favorite,
      (SELECT count(*) FROM conduit_favorites WHERE article = a.id) AS favorites
    FROM conduit_articles a JOIN conduit_users u ON u.id = a.author
    WHERE )" + conditions_ +
                          " ORDER BY a.id DESC LIMIT ? OFFSET ?";
  std::vector<reeve::Value> values{viewer, viewer};
  values.insert(values.end(), values_.begin(), values_.end());
  values.insert(values.end(), {limit, offset});

  const reeve::Rows rows = database.execute(sql, values);
  auto tags = tags_of(database, rows);
  Json articles = Json::array();
  for (const reeve::Row& row : rows) {
    articles.push_back({{"slug", row["slug"].as_string()},
                        {"title", row["title"].as_string()},
                        {"description", row["description"].as_string()},
                        {"tagList", tags[row["id"].as_integer()]},
                        {"createdAt", row["created_at"].as_string()},
                        {"updatedAt", row["updated_at"].as_string()},
                        {"favorited", row["is_favorite"].as_integer() != 0},
                        {"favoritesCount", row["favorites"].as_integer()},
                        {"author", profile_in(row)}});
  }
  return articles;
}

std::int64_t ArticleSearch::count(const reeve::Lease& database) const {
  return database.execute("SELECT count(*) FROM conduit_articles a WHERE " + conditions_, values_)[0][0].as_integer();
}

Json list_articles(const reeve::Request& request) {
  ArticleSearch search;
  if (const auto tag = request.parameter("tag")) {
    search.require("a.id IN (SELECT article FROM conduit_tags WHERE name = ?)", *tag);
  }
  if (const auto author = request.parameter("author")) {
    search.require("a.author = (SELECT id FROM conduit_users WHERE username = ?)", *author);
  }
  if (const auto reader = request.parameter("favorited")) {
    search.require(
        "a.id IN (SELECT article FROM conduit_favorites JOIN conduit_users r ON r.id = reader WHERE r.username = ?)",
        *reader);
  }
  return page_reply(request, search);
}

Json list_feed(const reeve::Request& request) {
  ArticleSearch search;
  search.require("a.author IN (SELECT followed FROM conduit_follows WHERE follower = ?)", signed_in_user(request));
  return page_reply(request, search);
}

Json list_tags(const reeve::Request& /*request*/) {
  const reeve::Rows most_used = lease_database().execute(
      "SELECT name FROM conduit_tags GROUP BY name ORDER BY count(*) DESC, name LIMIT ?", longest_list);
  Json tags = Json::array();
  for (const reeve::Row& tag : most_used) tags.push_back(tag["name"].as_string());
  return {{"tags", tags}};
}

}  // namespace conduit

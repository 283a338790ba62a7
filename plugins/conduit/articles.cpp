#include "articles.hpp"

#include <cctype>
#include <functional>
#include <optional>
#include <utility>
#include <vector>

#include "article_lists.hpp"
#include "store.hpp"
#include "users.hpp"

namespace conduit {
namespace {

constexpr std::size_t longest_title = 1'000;
constexpr std::size_t longest_description = 10'000;
constexpr std::size_t longest_article = 200'000;
constexpr std::size_t most_tags = 100;
constexpr std::size_t longest_tag = 200;
constexpr std::size_t longest_slug = 80;

[[noreturn]] void no_such_article() { throw reeve::HttpError{404, "there is no such article"}; }

/// "Ten Tips, Part 2" gives "ten-tips-part-2".
std::string slug_of(const std::string& title) {
  std::string slug;
  for (const unsigned char c : title.substr(0, longest_slug)) {
    if (c < 0x80 && std::isalnum(c) != 0) {
      slug += static_cast<char>(std::tolower(c));
    } else if (!slug.empty() && !slug.ends_with('-')) {
      slug += '-';
    }
  }
  if (slug.ends_with('-')) slug.pop_back();
  // "/api/articles/feed" is another route.
  return slug.empty() ? "article" : slug == "feed" ? "article-feed" : slug;
}

/// Calls `write` with the title's slug. If another article has that slug, calls it again with a random ending.
void write_with_slug(const std::string& title, const std::function<void(const std::string& slug)>& write) {
  try {
    write(slug_of(title));
  } catch (const reeve::DatabaseError& error) {
    if (!is_duplicate(error)) throw;
    write(slug_of(title) + "-" + random_text(8));
  }
}

Json article_reply(const reeve::Request& request, std::int64_t id) {
  ArticleSearch search;
  search.require("a.id = ?", id);
  const reeve::Lease database = lease_database();
  Json found = search.find(database, viewer_of(request), 1, 0);
  const reeve::Rows body = database.execute("SELECT body FROM conduit_articles WHERE id = ?", id);
  if (found.empty() || body.empty()) no_such_article();
  found[0]["body"] = body[0]["body"].as_string();
  return {{"article", std::move(found[0])}};
}

/// The id of the article in the path, which must be the signed-in user's.
std::int64_t own_article(const reeve::Request& request) {
  const std::string user = signed_in_user(request);
  const ArticleRef article = article_in_path(request);
  if (article.author != user) throw reeve::HttpError{403, "only its author may change an article"};
  return article.id;
}

}  // namespace

ArticleRef article_in_path(const reeve::Request& request) {
  const reeve::Rows found = lease_database().execute("SELECT id, author FROM conduit_articles WHERE slug = ?",
                                                     request.path_parameter("slug"));
  if (found.empty()) no_such_article();
  return {found[0]["id"].as_integer(), found[0]["author"].as_string()};
}

Json create_article(const reeve::Request& request) {
  const std::string author = signed_in_user(request);
  const Fields fields{request, "article"};
  const std::string title = fields.required("title", longest_title);
  const std::string description = fields.required("description", longest_description);
  const std::string body = fields.required("body", longest_article);
  const std::vector<std::string> tags = fields.list("tagList", most_tags, longest_tag);

  std::int64_t id = 0;
  write_with_slug(title, [&](const std::string& slug) {
    const std::string now = timestamp();
    const reeve::Lease database = lease_database();
    reeve::Transaction transaction = database.begin();
    const reeve::Rows inserted = database.execute(
        "INSERT INTO conduit_articles (slug, author, title, description, body, created_at, updated_at) "
        "VALUES (?, ?, ?, ?, ?, ?, ?) RETURNING id",
        slug, author, title, description, body, now, now);
    id = inserted[0]["id"].as_integer();
    for (std::size_t place = 0; place < tags.size(); ++place) {
      database.execute("INSERT INTO conduit_tags (article, name, place) VALUES (?, ?, ?) ON CONFLICT DO NOTHING", id,
                       tags[place], place);
    }
    transaction.commit();
  });
  return article_reply(request, id);
}

Json get_article(const reeve::Request& request) { return article_reply(request, article_in_path(request).id); }

Json update_article(const reeve::Request& request) {
  const std::int64_t id = own_article(request);
  const Fields fields{request, "article"};
  const auto title = fields.optional("title", longest_title);
  const auto description = fields.optional("description", longest_description);
  const auto body = fields.optional("body", longest_article);

  // The slug changes only if the title does.
  write_with_slug(title.value_or(""), [&](const std::string& slug) {
    lease_database().execute(R"(
      UPDATE conduit_articles
      SET slug = CASE WHEN title <> ? THEN ? ELSE slug END, title = coalesce(?, title),
          description = coalesce(?, description), body = coalesce(?, body), updated_at = ?
      WHERE id = ?)",
                             title, slug, title, description, body, timestamp(), id);
  });
  return article_reply(request, id);
}

Json delete_article(const reeve::Request& request) {
  const std::int64_t id = own_article(request);
  const reeve::Lease database = lease_database();
  reeve::Transaction transaction = database.begin();
  database.execute("DELETE FROM conduit_articles WHERE id = ?", id);
  // SQLite follows ON DELETE CASCADE only if the data source's URL turns foreign keys on.
  database.execute("DELETE FROM conduit_tags WHERE article = ?", id);
  database.execute("DELETE FROM conduit_favorites WHERE article = ?", id);
  database.execute("DELETE FROM conduit_comments WHERE article = ?", id);
  transaction.commit();
  return nullptr;
}

Json favorite(const reeve::Request& request) {
  const std::string user = signed_in_user(request);
  const std::int64_t id = article_in_path(request).id;
  lease_database().execute("INSERT INTO conduit_favorites (article, reader) VALUES (?, ?) ON CONFLICT DO NOTHING", id,
                           user);
  return article_reply(request, id);
}

Json unfavorite(const reeve::Request& request) {
  const std::string user = signed_in_user(request);
  const std::int64_t id = article_in_path(request).id;
  lease_database().execute("DELETE FROM conduit_favorites WHERE article = ? AND reader = ?", id, user);
  return article_reply(request, id);
}

}  // namespace conduit

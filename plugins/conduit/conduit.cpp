// Conduit is a small blogging service with the RealWorld API. This file lists its routes. The descriptors in WEB-INF
// say which of them need a token, and how requests are scheduled.

#include <cstddef>

#include <reeve/reeve.hpp>

#include "api.hpp"
#include "article_lists.hpp"
#include "articles.hpp"
#include "comments.hpp"
#include "profiles.hpp"
#include "store.hpp"
#include "users.hpp"

REEVE_MODULE(registry) {
  using namespace conduit;

  // Parsed JSON can take many times the memory of its text.
  constexpr std::size_t small_body = 100'000;
  constexpr std::size_t article_body = 500'000;

  registry.on_start(migrate_schema);

  registry.post("/api/users", as_json(register_user, 201)).dispatch_policy("passwords").max_body(small_body);
  registry.post("/api/users/login", as_json(log_in)).dispatch_policy("passwords").max_body(small_body);
  registry.get("/api/user", as_json(get_user));
  registry.put("/api/user", as_json(update_user)).dispatch_policy("passwords").max_body(small_body);

  registry.get("/api/profiles/{username}", as_json(get_profile));
  registry.post("/api/profiles/{username}/follow", as_json(follow));
  registry.del("/api/profiles/{username}/follow", as_json(unfollow));

  registry.get("/api/articles", as_json(list_articles));
  registry.get("/api/articles/feed", as_json(list_feed));
  registry.post("/api/articles", as_json(create_article, 201)).max_body(article_body);
  registry.get("/api/articles/{slug}", as_json(get_article));
  registry.put("/api/articles/{slug}", as_json(update_article)).max_body(article_body);
  registry.del("/api/articles/{slug}", as_json(delete_article, 204));
  registry.post("/api/articles/{slug}/favorite", as_json(favorite));
  registry.del("/api/articles/{slug}/favorite", as_json(unfavorite));
  registry.get("/api/tags", as_json(list_tags));

  registry.get("/api/articles/{slug}/comments", as_json(list_comments));
  registry.post("/api/articles/{slug}/comments", as_json(add_comment)).max_body(small_body);
  registry.del("/api/articles/{slug}/comments/{id}", as_json(delete_comment, 204));
}

#include "store.hpp"

#include <array>
#include <chrono>
#include <ctime>
#include <random>
#include <string_view>

namespace conduit {
namespace {

reeve::DataSource data_source() { return reeve::lookup<reeve::DataSource>("jdbc/conduit"); }

}  // namespace

// The database may be shared with other applications, so each name starts with conduit_.
void migrate_schema() {
  const std::string generated_key = reeve::generated_key(data_source());
  const std::string users = R"(
    CREATE TABLE conduit_users (
      id TEXT PRIMARY KEY,
      username TEXT NOT NULL UNIQUE,
      email TEXT NOT NULL,
      password_hash TEXT NOT NULL,
      bio TEXT NOT NULL DEFAULT '',
      image TEXT NOT NULL DEFAULT '');
    CREATE UNIQUE INDEX conduit_users_by_email ON conduit_users (lower(email));
    CREATE TABLE conduit_follows (
      follower TEXT NOT NULL REFERENCES conduit_users,
      followed TEXT NOT NULL REFERENCES conduit_users,
      PRIMARY KEY (follower, followed)))";
  const std::string articles = "CREATE TABLE conduit_articles (id " + generated_key + R"(,
      slug TEXT NOT NULL UNIQUE,
      author TEXT NOT NULL REFERENCES conduit_users,
      title TEXT NOT NULL,
      description TEXT NOT NULL,
      body TEXT NOT NULL,
      created_at TEXT NOT NULL,
      updated_at TEXT NOT NULL);
    CREATE INDEX conduit_articles_by_author ON conduit_articles (author, id);
    CREATE TABLE conduit_tags (
      article BIGINT NOT NULL REFERENCES conduit_articles ON DELETE CASCADE,
      name TEXT NOT NULL,
      place INTEGER NOT NULL,
      PRIMARY KEY (article, name));
    CREATE INDEX conduit_tags_by_name ON conduit_tags (name, article);
    CREATE TABLE conduit_favorites (
      article BIGINT NOT NULL REFERENCES conduit_articles ON DELETE CASCADE,
      reader TEXT NOT NULL REFERENCES conduit_users,
      PRIMARY KEY (article, reader));
    CREATE INDEX conduit_favorites_by_reader ON conduit_favorites (reader, article))";
  const std::string comments = "CREATE TABLE conduit_comments (id " + generated_key + R"(,
      article BIGINT NOT NULL REFERENCES conduit_articles ON DELETE CASCADE,
      author TEXT NOT NULL REFERENCES conduit_users,
      body TEXT NOT NULL,
      created_at TEXT NOT NULL);
    CREATE INDEX conduit_comments_by_article ON conduit_comments (article, id))";
  reeve::migrate(data_source(), "conduit", {{1, users}, {2, articles}, {3, comments}});
}

reeve::Lease lease_database() { return data_source().lease(); }

std::string timestamp() {
  const auto now = std::chrono::system_clock::now();
  const std::time_t seconds = std::chrono::system_clock::to_time_t(now);
  const auto milliseconds = now.time_since_epoch() / std::chrono::milliseconds{1} % 1000;
  std::tm calendar{};
  std::array<char, 32> text{};
  std::strftime(text.data(), text.size(), "%FT%T.", gmtime_r(&seconds, &calendar));
  return text.data() + std::to_string(1000 + milliseconds).substr(1) + "Z";
}

std::string random_text(std::size_t length) {
  constexpr std::string_view alphabet = "abcdefghijklmnopqrstuvwxyz0123456789";
  std::random_device random;
  std::uniform_int_distribution<std::size_t> position{0, alphabet.size() - 1};
  std::string text;
  while (text.size() < length) text += alphabet[position(random)];
  return text;
}

}  // namespace conduit

// web.xml and weblogic.xml of one module, merged, as plain values with their defaults.
#pragma once

#include <chrono>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "descriptors/location.hpp"
#include "descriptors/model/tokens.hpp"

namespace reeve::descriptors {

using Parameters = std::map<std::string, std::string, std::less<>>;

struct Servlet {
  std::string name;
  Location location;
  std::string class_name;                 // its name, when none is given
  bool declared = true;                   // false: it has no <servlet>, and a mapping or a descriptor names it
  std::vector<std::string> url_patterns;  // valid, and on no other servlet; empty when nothing maps it
  Parameters init_parameters;
  std::optional<int> load_on_startup;   // none also when negative
  std::optional<Name> dispatch_policy;  // its own: the servlet-descriptor's, else the init-param's
  Parameters role_links;                // security-role-ref: the role that each name in the servlet's code stands for
  // It names the server's own servlet for static files, as "default" does. A library may still register the class.
  bool is_file_servlet = false;
  bool is_route = false;                       // known only once its library has registered it
  std::optional<std::uint64_t> max_body;       // max-post-size, else multipart-config's max-request-size
  std::optional<std::uint64_t> max_file_size;  // of one file of a multipart form
};

struct Filter {
  std::string name;
  Location location;
  std::string class_name;  // its name, when none is given
  bool declared = true;    // false: it has no <filter>, and a mapping names it
  Parameters init_parameters;
};

struct FilterMapping {
  std::string filter;
  std::vector<std::string> url_patterns;
  std::vector<Name> servlet_names;  // "*" stands for all
  bool on_request = true;           // the dispatcher REQUEST
  bool on_error = false;            // the dispatcher ERROR: it runs around an error page's servlet
};

// Which other sites' pages may call the module. Every text has been checked, so that it can go into a header as it is.
struct Cors {
  std::vector<std::string> origins;  // in lower case; "*" stands for all
  std::vector<std::string> methods;  // empty: all
  std::vector<std::string> headers;  // empty: all
  std::vector<std::string> exposed_headers;
  bool allow_credentials = false;
  std::chrono::seconds max_age{600};
};

struct Gzip {
  std::size_t min_content_length = 2048;
  std::vector<std::string> content_types;  // in lower case; empty: the types that hold text
};

struct CacheRule {
  std::vector<std::string> url_patterns;
  std::string value;  // of the Cache-Control header
};

// The file that answers a page's path which nothing else answers, as a single-page application needs.
struct Fallback {
  Name path;
  std::vector<std::string> excluded_patterns;
};

// What weblogic.xml says about all of a module's replies.
struct ReplyOptions {
  std::optional<Cors> cors;
  std::optional<Gzip> gzip;
  std::vector<CacheRule> cache_rules;
  std::optional<Fallback> fallback;
  std::optional<std::chrono::seconds> deferred_timeout = std::chrono::seconds{120};  // none: never
  std::chrono::seconds heartbeat{15};  // the longest silence on an event stream or a WebSocket
};

struct WebResourceCollection {
  std::vector<std::string> url_patterns;
  std::vector<std::string> methods;  // empty: all but the omitted ones
  std::vector<std::string> omitted_methods;
};

struct SecurityConstraint {
  Location location;
  std::vector<WebResourceCollection> collections;
  // The roles that may pass. Absent: anyone may. Empty: no one may. "*" stands for every declared role, and "**" for
  // every user who has logged in.
  std::optional<std::vector<std::string>> roles;
  bool needs_tls = false;  // transport-guarantee INTEGRAL or CONFIDENTIAL
};

// The users and groups that have each role. A role that is assigned nowhere, or is externally-defined, belongs to
// the user or group of its own name.
using RoleAssignments = std::map<std::string, std::vector<std::string>, std::less<>>;

// What a module serves besides its servlets' replies.
struct Pages {
  static constexpr int any_error = 0;

  std::vector<std::string> welcome_files{"index.html", "index.htm"};
  std::map<int, Name> error_pages;  // by status: a path within the module, with its first slash
  Parameters mime_types;            // by extension, in lower case and without the dot
};

struct Security {
  std::vector<SecurityConstraint> constraints;
  bool deny_uncovered_methods = false;
  std::vector<std::string> roles;  // security-role
  std::string realm;               // may be empty
  // Has an entry for every role that is declared or that a constraint names. The module's assignment is used if there
  // is one, and otherwise the application's.
  RoleAssignments role_assignments;
  std::optional<BearerTokens> bearer_tokens;
};

// Every part has been checked, so that it can go into a Set-Cookie header as it is.
struct SessionCookie {
  std::string name = "JSESSIONID";
  std::string path;                             // empty: the context root
  std::string domain;                           // empty: only the host that set it
  std::optional<std::chrono::seconds> max_age;  // none: until the browser closes
  bool http_only = true;
  bool always_secure = false;  // otherwise it is Secure if it is sent over TLS
  std::string same_site = "Lax";
  Parameters other_attributes;  // a value may be empty
};

// The database that holds the sessions, for a persistent-store-type of jdbc.
struct SharedSessionStore {
  Name data_source;                         // if none is named: empty, at the place of persistent-store-type
  std::string table = "reeve_sessions";     // lower-case letters, digits and underscores
  std::chrono::seconds sweep_interval{60};  // invalidation-interval-secs
};

struct SessionSettings {
  std::optional<std::chrono::seconds> timeout = std::chrono::seconds{3600};  // none: never
  std::chrono::seconds idle_timeout{600};                                    // until passivation
  int cache_size = 1028;
  std::optional<int> max_sessions;  // max-in-memory-sessions
  SessionCookie cookie;
  std::optional<SharedSessionStore> shared_store;  // none: in the server's memory
};

}  // namespace reeve::descriptors

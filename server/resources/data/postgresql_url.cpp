#include "server/resources/data/postgresql_url.hpp"

#include <algorithm>
#include <chrono>

#include <fmt/core.h>

#include "server/resources/data/jdbc_url.hpp"
#include "server/resources/data/libpq.hpp"
#include "server/resources/data/value.hpp"

namespace reeve::resources {
namespace {

using Keywords = std::map<std::string, std::string>;

bool is_small_number(std::string_view text) {
  return !text.empty() && text.size() <= 6 && text.find_first_not_of("0123456789") == std::string_view::npos;
}

bool is_libpq_keyword(const std::string& name) {
  const PgOptions options{libpq().PQconninfoParse("", nullptr)};
  for (const auto* option = options.get(); option != nullptr && option->keyword != nullptr; ++option) {
    if (name == option->keyword) return true;
  }
  return false;
}

bool flag_of(const JdbcParameter& parameter) {
  if (parameter.value.empty() || parameter.value == "true") return true;
  if (parameter.value == "false") return false;
  throw DataError{parameter.description + " takes true or false"};
}

bool has_port(std::string_view authority) {
  const auto ends_with_port = [](const std::string& address) {
    return !address.ends_with(']') && address.find(':') != std::string::npos;
  };
  return std::ranges::any_of(split_at(authority, ','), ends_with_port);
}

/// Reads HOST:PORT,[IPV6]:PORT,... Returns the list in the form that `status` shows.
std::string read_hosts(std::string_view authority, Keywords& keywords) {
  std::string hosts;
  std::string ports;
  std::string shown;
  for (const auto& address : split_at(authority.empty() ? "localhost" : authority, ',')) {
    const auto colon = address.ends_with(']') ? std::string::npos : address.rfind(':');
    const std::string host = colon == 0 ? "localhost" : address.substr(0, colon);
    const std::string port = colon == std::string::npos ? "5432" : address.substr(colon + 1);
    if (!is_small_number(port) || std::stoi(port) < 1 || std::stoi(port) > 65535) {
      throw DataError{"a port in the URL is not a number from 1 to 65535"};
    }
    const char* comma = shown.empty() ? "" : ",";
    hosts += comma + (host.starts_with('[') ? host.substr(1, host.size() - 2) : host);
    ports += comma + port;
    shown += fmt::format("{}{}:{}", comma, host, port);
  }
  keywords["host"] = hosts;
  keywords["port"] = ports;
  return shown;
}

class ParameterReader {
 public:
  explicit ParameterReader(Keywords& keywords) : keywords_(keywords) {}

  void read(const JdbcParameter& parameter) {
    const Keywords renamed{{"ApplicationName", "application_name"},
                           {"channelBinding", "channel_binding"},
                           {"connectTimeout", "connect_timeout"},
                           {"databaseName", "dbname"},
                           {"gssEncMode", "gssencmode"},
                           {"loginTimeout", "connect_timeout"},
                           {"portNumber", "port"},
                           {"serverName", "host"}};
    const auto& [name, value, description] = parameter;
    if ((name.ends_with("Timeout") || name == "connect_timeout") && !is_small_number(value))
      throw DataError{description + " takes a number of seconds"};

    if (const auto keyword = renamed.find(name); keyword != renamed.end()) {
      keywords_[keyword->second] = value;
    } else if (name == "ssl") {
      ssl_ = flag_of(parameter);
    } else if (name == "sslfactory" && value == "org.postgresql.ssl.NonValidatingFactory") {
      validating_ = false;
    } else if (name == "tcpKeepAlive") {
      keywords_["keepalives"] = flag_of(parameter) ? "1" : "0";
    } else if (name == "currentSchema") {
      set_in_session("search_path", value);
    } else if (name == "readOnly") {
      set_in_session("default_transaction_read_only", flag_of(parameter) ? "on" : "off");
    } else if (name == "socketTimeout") {
      const std::chrono::seconds timeout{std::stoi(value)};
      socket_timeout_ = timeout.count() > 0 ? Duration{timeout} : Duration::max();
    } else if (name == "targetServerType") {
      keywords_["target_session_attrs"] = server_type_of(parameter);
    } else if (name != "client_encoding" && is_libpq_keyword(name)) {
      keywords_[name] = value;
    } else if (name != "stringtype" || value != "unspecified") {  // accepted, since text is always sent untyped
      throw DataError{description + " is not one that the PostgreSQL driver knows"};
    }
  }

  void finish() {
    if (ssl_) keywords_.emplace("sslmode", validating_ ? "verify-full" : "require");
    if (!session_.empty()) keywords_["options"] += session_;
  }

  Duration socket_timeout() const { return socket_timeout_; }

 private:
  // libpq's "read-write" and "read-only" would not do. They look at default_transaction_read_only, which readOnly sets.
  static std::string server_type_of(const JdbcParameter& parameter) {
    const std::string& type = parameter.value;
    if (type == "any") return type;
    if (type == "primary" || type == "master") return "primary";
    if (type == "secondary" || type == "slave") return "standby";
    if (type == "preferSecondary" || type == "preferSlave") return "prefer-standby";
    throw DataError{parameter.description + " takes any, primary, secondary or preferSecondary"};
  }

  void set_in_session(std::string_view name, std::string_view value) {
    session_ += fmt::format(" -c {}=", name);
    for (const char c : value) {
      if (c == '\\' || static_cast<unsigned char>(c) <= ' ') session_ += '\\';
      session_ += c;
    }
  }

  Keywords& keywords_;
  std::string session_;
  Duration socket_timeout_ = Duration::max();
  bool ssl_ = false;
  bool validating_ = true;
};

/// Makes the files that keywords name relative to `base_folder`.
void resolve_paths(Keywords& keywords, const std::filesystem::path& base_folder) {
  for (const char* keyword : {"passfile", "sslcert", "sslcrl", "sslcrldir", "sslkey", "sslrootcert"}) {
    const auto path = keywords.find(keyword);
    if (path == keywords.end() || path->second.empty()) continue;
    if (path->first != "sslrootcert" || path->second != "system") {
      path->second = base_folder / path->second;
    } else if (libpq().PQlibVersion() < 160000) {
      // An older libpq would look for a file called "system", and with sslmode=require would then verify nothing.
      throw DataError{
          "sslrootcert=system needs libpq 16 or later; name the file of authorities instead, such as "
          "/etc/ssl/certs/ca-certificates.crt"};
    }
  }
}

}  // namespace

PostgresqlTarget read_postgresql_url(const ConnectionSettings& settings) {
  const JdbcUrl url = parse_jdbc_url(settings);
  if (url.location.find_first_of("@;&=") != std::string::npos) {
    throw DataError{"the URL has @, ;, & or = before its ?; write jdbc:postgresql://HOST/DATABASE?user=U&password=P"};
  }
  std::string_view database = url.location;
  std::string_view authority;
  if (database.starts_with("//")) {
    database.remove_prefix(2);
    authority = database.substr(0, database.find('/'));
    database.remove_prefix(authority.size());
  }
  if (database.starts_with('/')) database.remove_prefix(1);

  // With these TCP keep-alives, a host that disappears without closing the connection is noticed in about a minute.
  Keywords keywords{{"client_encoding", "UTF8"},
                    {"fallback_application_name", "reeve"},
                    {"keepalives_idle", "30"},
                    {"keepalives_interval", "10"},
                    {"keepalives_count", "3"}};
  const std::string hosts = read_hosts(authority, keywords);
  // A keyword wins over the service file, so the default host and port must not be given with a service.
  const bool has_service = std::ranges::count(url.parameters, "service", &JdbcParameter::name) != 0;
  if (has_service && authority.empty()) keywords.erase("host");
  if (has_service && !has_port(authority)) keywords.erase("port");
  if (!database.empty()) keywords["dbname"] = url_decoded(database);
  if (!settings.password.empty()) keywords["password"] = settings.password;

  ParameterReader reader{keywords};
  for (const auto& parameter : url.parameters) reader.read(parameter);
  reader.finish();
  resolve_paths(keywords, settings.base_folder);
  std::string address = fmt::format("jdbc:postgresql://{}/{}", keywords.contains("host") ? hosts : "", database);
  return {std::move(keywords), std::move(address), reader.socket_timeout()};
}

}  // namespace reeve::resources

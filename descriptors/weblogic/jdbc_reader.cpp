#include "descriptors/weblogic/jdbc_reader.hpp"

#include <algorithm>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include <fmt/format.h>

#include "descriptors/text.hpp"
#include "descriptors/unique_names.hpp"
#include "descriptors/weblogic/unsupported.hpp"

namespace reeve::descriptors::weblogic {

using xml::Element;

namespace {

void read_driver_params(const Element& params, const std::filesystem::path& domain_folder, DataSource& source) {
  const Element url = params.required("url");
  const auto written = url.text();
  if (written && written->empty()) params.diagnostics().error(url.location(), "<url> is empty");
  source.url = written.value_or("");
  const Element driver = params.child("driver-name");
  source.driver = driver.text_or("");
  driver.leave_unused();  // the URL chooses the driver

  UniqueNames names{"property", params.diagnostics()};
  for (const Element& property : params.child("properties").children("property")) {
    const auto name = names.admit(property.required("name").nonempty());
    std::string value = property.child("value").text_or("");
    if (!name) continue;
    if (name->value == "user") {
      source.user = std::move(value);
    } else if (name->value == "password") {
      source.password = std::move(value);
    } else {
      source.properties.emplace(name->value, std::move(value));
    }
  }

  const Element password = params.one_of({"password", "password-file"});
  if (password.name() == "password") {
    source.password = password.text_or("");
  } else if (const auto file = password.nonempty()) {
    source.password_file = (domain_folder / file->value).lexically_normal();
  }
  if (const auto encrypted = params.child("password-encrypted").reference(); encrypted && !password) {
    params.diagnostics().warning(encrypted->location, "only WebLogic can read <password-encrypted>, so it is unused",
                                 "give <password>${DB_PASSWORD}</password> or <password-file>");
  }
}

void read_connection_pool(const Element& params, DataSource& source) {
  params.child("max-capacity").read(source.max_capacity, 1);
  const Element initial = params.child("initial-capacity");
  initial.read(source.initial_capacity, 0);
  if (source.initial_capacity > source.max_capacity) {
    initial.reject(fmt::format("the maximum capacity is {}", source.max_capacity), "raise <max-capacity>");
    source.initial_capacity = source.max_capacity;
  }
  // In WebLogic, 0 waits for ever and -1 does not wait.
  if (const auto seconds = params.child("connection-reserve-timeout-seconds").integer(-1, xml::int_max)) {
    source.reserve_timeout = std::chrono::seconds{std::max<std::int64_t>(*seconds, 0)};
    if (*seconds == 0) source.reserve_timeout.reset();
  }
  params.lenient().child("highest-num-waiters").read_limit(source.max_waiters, 0);
}

// WebLogic takes "SQL " and a statement, or the name of a table to read. Returns nothing for the usual ways to write
// "any trivial statement", which need Oracle's table DUAL or a Java driver.
std::optional<std::string> statement_in(const Element& element) {
  const std::string text = element.text_or("");
  const std::string lower = lower_case(text);
  const bool is_statement = lower.starts_with("sql") && text.size() > 3 && trim(text.substr(3, 1)).empty();
  if (!is_statement)
    return text.empty() || lower == "dual" ? std::nullopt : std::optional{"SELECT 1 FROM " + text + " LIMIT 1"};

  const std::string statement{trim(std::string_view{text}.substr(3))};
  const std::set<std::string> trivial{"isvalid",
                                      "pingdatabase",
                                      "select 1 from dual",
                                      "select * from dual",
                                      "select 'x' from dual",
                                      "select count(*) from dual",
                                      "select sysdate from dual"};
  return trivial.contains(lower_case(statement)) ? std::nullopt : std::optional{statement};
}

void read_connection_tests(const Element& params, DataSource& source) {
  params.child("test-connections-on-reserve").read(source.test_on_reserve);
  const Element lenient = params.lenient();
  lenient.child("seconds-to-trust-an-idle-pool-connection").read(source.trust_idle_for, 0);
  lenient.child("test-frequency-seconds").read_limit(source.test_idle_after);
  source.test_query = statement_in(lenient.child("test-table-name")).value_or(source.test_query);
}

void read_statement_settings(const Element& params, DataSource& source) {
  source.init_sql = statement_in(params.lenient().child("init-sql")).value_or("");
  params.lenient().child("statement-timeout").read_limit(source.statement_timeout);
  source.max_result_size = params.child("max-result-size").size(1024, std::int64_t{1} << 30);
  params.lenient().child("statement-cache-size").read(source.statement_cache_size, 0, 1024);
}

// A name that is repeated, in either spelling, is kept once.
std::vector<std::string> read_data_source_names(const Element& params) {
  std::vector<std::string> names;
  std::set<std::string> keys;
  for (std::string& name : params.texts("jndi-name")) {
    if (keys.insert(jndi_key(name)).second) names.push_back(std::move(name));
  }
  return names;
}

}  // namespace

DataSource read_data_source(const Element& root, const std::filesystem::path& domain_folder) {
  DataSource source{.name = root.child("name").text_or(""), .location = root.location()};
  read_driver_params(root.required("jdbc-driver-params"), domain_folder, source);
  const Element pool = root.child("jdbc-connection-pool-params");
  read_connection_pool(pool, source);
  read_connection_tests(pool, source);
  read_statement_settings(pool, source);
  source.jndi_names = read_data_source_names(root.child("jdbc-data-source-params"));
  report_unsupported_in_jdbc(root);
  return source;
}

}  // namespace reeve::descriptors::weblogic

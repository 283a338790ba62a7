#include "descriptors/weblogic/jdbc_reader.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "descriptors/unique_names.hpp"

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
  params.child("test-connections-on-reserve").read(source.test_on_reserve);
  params.child("min-capacity").leave_unused();
}

}  // namespace

DataSource read_data_source(const Element& root, const std::filesystem::path& domain_folder) {
  DataSource source{.name = root.child("name").text_or(""), .location = root.location()};
  read_driver_params(root.required("jdbc-driver-params"), domain_folder, source);
  read_connection_pool(root.child("jdbc-connection-pool-params"), source);
  source.jndi_names = root.child("jdbc-data-source-params").texts("jndi-name");
  return source;
}

}  // namespace reeve::descriptors::weblogic

// What Reeve does not implement of a JDBC module.
#include "descriptors/weblogic/unsupported.hpp"

namespace reeve::descriptors::weblogic {

using xml::Element;

namespace {

constexpr std::string_view one_database_user = "every connection is opened as the data source's own user";
constexpr std::string_view callback_not_called = "its Java class is never called";

void classify_driver_params(const Element& params) {
  params.leave_unused({"use-xa-data-source-interface"});
  params.warn_unsupported("use-password-indirection",
                          "the password is not looked up; give <password> or <password-file>", {"false"});
  for (const Element& properties : params.children("properties")) {
    for (const Element& property : properties.children("property")) {
      for (const std::string_view name : {"sys-prop-value", "encrypted-value-encrypted"}) {
        property.warn_unsupported(
            name, "the property is empty; write <value>${NAME}</value> to take it from the environment", {""});
      }
    }
  }
}

void classify_pool_params(const Element& params) {
  // Connections are opened one at a time when they are needed, each lease tries again after a failure, and a broken
  // connection is replaced before it is leased.
  params.leave_unused({"min-capacity", "capacity-increment", "connection-creation-retry-frequency-seconds",
                       "count-of-test-failures-till-flush", "count-of-refresh-failures-till-disable"});
  // These change only speed, concern Java objects, or refine a setting that gets a warning.
  params.leave_unused({"statement-cache-type", "remove-infected-connections", "wrap-types", "wrap-jdbc",
                       "invoke-begin-end-request", "jdbc-xa-debug-level", "connection-harvest-max-count",
                       "profile-harvest-frequency-seconds", "profile-connection-leak-timeout-seconds"});

  params.warn_unsupported("shrink-frequency-seconds", "idle connections stay open, up to <max-capacity>", {"0"});
  constexpr std::string_view lease_is_kept =
      "a lease keeps its connection until it is destroyed or its application is stopped";
  params.warn_unsupported("inactive-connection-timeout-seconds", lease_is_kept, {"0"});
  params.warn_unsupported("connection-harvest-trigger-count", lease_is_kept, {"-1"});
  params.warn_unsupported("login-delay-seconds", "connections are opened without a pause", {"0"});
  params.warn_unsupported("pinned-to-thread",
                          "a thread may get another connection for each lease, and <max-capacity> still applies",
                          {"false"});
  params.warn_unsupported("ignore-in-use-connections-enabled",
                          "a data source can be removed while its connections are in use", {"true"});
  params.warn_unsupported("credential-mapping-enabled", "the database is not told who the caller is", {"false"});
  params.warn_unsupported("identity-based-connection-pooling-enabled", one_database_user, {"false"});
  params.warn_unsupported("fatal-error-codes", "a connection is replaced only if it is closed or fails its test", {""});
  params.warn_unsupported("profile-type", "no profile is recorded; 'reeve status' lists the holders of connections",
                          {"0"});
  params.warn_unsupported("driver-interceptor", callback_not_called, {""});
  params.warn_unsupported("connection-labeling-callback", callback_not_called, {""});
}

void classify_data_source_params(const Element& params) {
  params.leave_unused({"row-prefetch", "row-prefetch-size", "stream-chunk-size", "keep-conn-after-local-tx",
                       "keep-conn-after-global-tx", "algorithm-type", "failover-request-if-busy",
                       "proxy-switching-properties"});
  params.warn_unsupported("global-transactions-protocol",
                          "there are no distributed transactions, so each connection commits on its own",
                          {"None", "OnePhaseCommit"});
  params.warn_unsupported("scope", "every application can look the data source up", {"Global"});
  params.warn_unsupported("data-source-list",
                          "there are no multi data sources; list the hosts in one jdbc:postgresql: URL", {""});
  params.warn_unsupported("connection-pool-failover-callback-handler", callback_not_called, {""});
  params.warn_unsupported("proxy-switching-callback", callback_not_called, {""});
}

void classify_oracle_params(const Element& params) {
  params.leave_unused({"active-gridlink", "affinity-policy", "fan-enabled", "ons-node-list", "ons-wallet-file",
                       "ons-wallet-password-encrypted", "oracle-enable-java-net-fast-path",
                       "oracle-optimize-utf8-conversion", "replay-initiation-timeout"});
  params.warn_unsupported("connection-initialization-callback", "its Java class is never called; use <init-sql>", {""});
  params.warn_unsupported("oracle-proxy-session", one_database_user, {"false"});
  params.warn_unsupported("use-database-credentials", one_database_user, {"false"});
}

}  // namespace

void report_unsupported_in_jdbc(const Element& data_source) {
  // The XA settings matter only with a <global-transactions-protocol> that gets a warning.
  data_source.leave_unused({"jdbc-xa-params", "internal-properties", "id", "version"});
  data_source.warn_unsupported("datasource-type", "every data source is a plain pool of connections to its <url>",
                               {"GENERIC"});
  for (const Element& params : data_source.children("jdbc-driver-params")) classify_driver_params(params);
  for (const Element& params : data_source.children("jdbc-connection-pool-params")) classify_pool_params(params);
  for (const Element& params : data_source.children("jdbc-data-source-params")) classify_data_source_params(params);
  for (const Element& params : data_source.children("jdbc-oracle-params")) classify_oracle_params(params);
}

}  // namespace reeve::descriptors::weblogic

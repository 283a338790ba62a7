// One `server` element of config.xml, as plain values with their defaults.
#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "descriptors/model/pools.hpp"
#include "descriptors/model/scheduling.hpp"

namespace reeve::descriptors {

struct TrustedProxy {
  std::vector<std::string> addresses;  // each a valid IPv4 or IPv6 address, with or without "/prefix"
  std::string user_header;             // may be empty
  std::string groups_header;           // may be empty
  std::string tenant_header;           // may be empty
  std::string address_header = "X-Forwarded-For";
  std::string scheme_header = "X-Forwarded-Proto";

  bool operator==(const TrustedProxy&) const = default;
};

enum class AccessLogFormat : std::uint8_t { common, json };

struct WebServer {
  std::chrono::seconds keep_alive{30};
  std::chrono::seconds post_timeout{30};
  std::chrono::seconds write_timeout{30};
  std::size_t max_post_size = std::size_t{16} << 20U;
  std::size_t max_post_memory = std::size_t{1} << 30U;
  std::optional<std::size_t> max_post_disk;  // none: half of what is free
  std::size_t max_reply_memory = std::size_t{1} << 30U;
  std::size_t max_header_size = std::size_t{32} << 10U;
  int max_connections = 10'000;
  bool http2_enabled = true;
  int max_concurrent_streams = 128;
  int overload_response_code = 503;
  std::optional<TrustedProxy> trusted_proxy;
  std::optional<std::filesystem::path> access_log;   // absolute, or relative to the domain's folder
  std::optional<AccessLogFormat> access_log_format;  // none: JSON if a handler of the root logger writes JSON

  bool operator==(const WebServer&) const = default;
};

struct Ssl {
  Location location;
  std::filesystem::path certificate_file;  // absolute, or relative to the domain's folder
  std::filesystem::path private_key_file;
  std::optional<std::uint16_t> listen_port;  // of a listener beside the plain one
  bool is_only_listener = false;             // the server's listen_port is then the TLS port

  bool operator==(const Ssl&) const = default;
};

struct Administration {
  std::optional<std::uint16_t> listen_port;  // none: closed, until `reeve console` opens one
  std::string listen_address = "127.0.0.1";
  bool ssl_enabled = false;             // true unless the address is loopback; the server then has an Ssl
  std::vector<std::string> host_names;  // in lower case
  std::string administrators_group = "Administrators";
  std::string monitors_group = "Monitors";
  std::chrono::seconds shutdown_delay{0};

  bool operator==(const Administration&) const = default;
};

enum class FailureAction : std::uint8_t { no_action, force_shutdown, admin_state };

struct OverloadProtection {
  int shared_capacity = 65'536;
  int max_timers = 500'000;
  int max_handles = 500'000;
  std::size_t max_state_memory = std::size_t{128} << 20U;
  std::optional<StuckTrigger> failure_trigger;
  FailureAction failure_action = FailureAction::no_action;

  bool operator==(const OverloadProtection&) const = default;
};

struct EventPool {
  std::optional<int> size;                      // none: the server chooses
  std::optional<ThreadFactory> thread_factory;  // the named one, or one made from priority and cpu-affinity
  std::chrono::milliseconds overstay{100};

  bool operator==(const EventPool&) const = default;
};

enum class OtlpProtocol : std::uint8_t { protobuf, json };

struct Tracing {
  std::string endpoint;  // the collector's URL, without "/v1/traces"; empty if only the environment names one
  OtlpProtocol protocol = OtlpProtocol::protobuf;
  double sample_ratio = 1;
  bool follows_caller = true;  // whether a caller's traceparent decides, in place of the ratio
  std::string service_name;    // empty: each application's name
  std::vector<std::pair<std::string, std::string>> headers;
  std::vector<std::pair<std::string, std::string>> resource_attributes;
  std::optional<std::filesystem::path> ca_file;  // absolute, or relative to the domain's folder
  std::optional<int> max_queue_size;

  bool operator==(const Tracing&) const = default;
};

struct Server {
  std::string name = "server";
  Location location;
  std::string cluster;
  std::string listen_address = "127.0.0.1";  // an address or a host name
  std::uint16_t listen_port = 7001;          // 0: any free port
  int accept_backlog = 4096;
  std::optional<std::chrono::seconds> graceful_shutdown_timeout = std::chrono::seconds{30};  // none: for ever

  int pool_size_min = 1;
  int pool_size_max = 400;
  std::chrono::seconds idle_thread_timeout{60};
  std::optional<ThreadFactory> self_tuning_thread_factory;
  std::optional<Name> housekeeping_dispatch_policy;  // a work manager or pool of the domain

  // The failure trigger's time, if it has one. None, written as 0: no thread counts as stuck.
  std::optional<std::chrono::seconds> stuck_thread_max_time = std::chrono::seconds{600};
  std::chrono::seconds stuck_thread_timer_interval{60};
  OverloadProtection overload;

  WebServer web;
  std::optional<Ssl> ssl;
  Administration administration;
  EventPool event_pool;
  Tracing tracing;

  bool operator==(const Server&) const = default;
};

}  // namespace reeve::descriptors

// Destinations, connection factories and clusters, as plain values with their defaults.
#pragma once

#include <chrono>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "descriptors/model/scheduling.hpp"

namespace reeve::descriptors {

enum class DestinationKind : std::uint8_t { queue, topic };

enum class ExpirationPolicy : std::uint8_t { discard, log, redirect };

struct Destination {
  std::string name;  // unique in the domain
  Location location;
  DestinationKind kind = DestinationKind::queue;
  std::vector<std::string> jndi_names;
  std::optional<std::chrono::milliseconds> redelivery_delay;  // none: the connection factory's
  std::optional<int> redelivery_limit;                        // N allows N + 1 deliveries
  std::optional<Name> error_destination;                      // the name of another destination
  std::optional<std::int64_t> messages_maximum;               // its quota
  std::optional<std::int64_t> bytes_maximum;
  std::optional<std::int64_t> maximum_message_size;
  bool distributed = false;  // shared by the members, on a server that is in a cluster
  bool consumption_paused_at_startup = false;
  bool production_paused_at_startup = false;
  bool insertion_paused_at_startup = false;
  std::optional<std::chrono::milliseconds> max_redelivery_delay;  // makes the delay double with each failure
  std::optional<std::chrono::milliseconds> time_to_deliver;       // none: the sender's delay
  std::optional<std::chrono::milliseconds> time_to_live;
  ExpirationPolicy expiration_policy = ExpirationPolicy::discard;

  bool operator==(const Destination&) const = default;
};

struct ConnectionFactory {
  std::string name;
  Location location;
  std::vector<std::string> jndi_names;
  std::optional<int> messages_maximum = 10;  // none: no bound on prefetch
  std::chrono::milliseconds default_redelivery_delay{0};

  bool operator==(const ConnectionFactory&) const = default;
};

// A `cluster` that has a `nats-url`. Its paths are absolute or empty, and are not read here.
struct Cluster {
  std::string name;
  Location location;
  std::vector<std::string> urls;  // each with a host and a port, and no credentials

  std::string user;
  std::string password;  // never show it
  std::filesystem::path password_file;
  std::filesystem::path credentials_file;

  bool tls = false;
  std::filesystem::path ca_file;
  std::filesystem::path certificate_file;
  std::filesystem::path key_file;

  int replicas = 1;
  std::chrono::milliseconds acknowledgement_wait{30'000};
  std::chrono::milliseconds member_timeout{10'000};

  bool operator==(const Cluster&) const = default;
};

}  // namespace reeve::descriptors

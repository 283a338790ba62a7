#pragma once

#include <chrono>
#include <filesystem>
#include <string>
#include <vector>

#include "server/support/clock.hpp"

namespace reeve::resources {

/// The files are read at each attempt to connect. An empty path is none.
struct NatsSettings {
  std::vector<std::string> urls;  ///< at least one; no other server is ever tried
  std::string user;
  std::string password;
  std::filesystem::path password_file;
  std::filesystem::path credentials_file;
  bool tls = false;
  std::filesystem::path ca_file;
  std::filesystem::path certificate_file;
  std::filesystem::path key_file;
};

struct ClusterSettings {
  std::string name;
  std::string server;  ///< this member's name
  NatsSettings nats;
  int replicas = 1;
  Duration acknowledgement_wait = std::chrono::seconds{30};  ///< until a silent member's message goes to another
  Duration member_timeout = std::chrono::seconds{10};        ///< until a silent member counts as gone
};

}  // namespace reeve::resources

// Applications that arrive over the API, a piece at a time so that no request has to be large. Every function
// blocks, and throws exceptions whose text is meant for the operator.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>

#include "server/deployment/store/domain_folder.hpp"

namespace reeve::admin {

class Uploads {
 public:
  explicit Uploads(const deployment::DomainFolder& domain) : folder_(domain.state() / "uploads") {}

  /// Makes an empty file of that name and returns its id. It also removes uploads that began over an hour ago.
  std::string begin(const std::string& file_name) const;

  /// `piece` is in base64.
  void append(const std::string& id, std::string_view piece) const;

  std::filesystem::path file_of(const std::string& id) const;

  /// Does nothing if there is no such upload.
  void discard(const std::string& id) const;

 private:
  std::filesystem::path folder_;
};

}  // namespace reeve::admin

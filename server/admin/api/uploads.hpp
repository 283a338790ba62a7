// Applications that arrive over the API, a piece at a time so that no request has to be large. Everything blocks, and
// throws exceptions fit for the operator.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>

#include "server/deployment/store/domain_folder.hpp"

namespace reeve::admin {

class Uploads {
 public:
  explicit Uploads(const deployment::DomainFolder& domain) : folder_(domain.state() / "uploads") {}

  /// Makes an empty file of that name and returns its id. Removes uploads that were given up long ago.
  std::string begin(const std::string& file_name) const;

  /// `piece` is in base64.
  void append(const std::string& id, std::string_view piece) const;

  std::filesystem::path file_of(const std::string& id) const;

  /// Removes the upload that file_of() gave this for.
  static void discard(const std::filesystem::path* file) noexcept;

 private:
  std::filesystem::path folder_;
};

}  // namespace reeve::admin

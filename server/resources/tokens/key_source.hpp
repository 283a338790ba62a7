// The three places that token keys come from: a file, a JWKS URL, and a file that the server makes.
#pragma once

#include <filesystem>
#include <functional>
#include <string>

namespace reeve::resources {

struct TokenKeySource {
  std::string name;  ///< for messages; it holds nothing secret
  /// Returns the text for read_key_set(). It blocks, and throws an exception whose text is fit for the operator.
  std::function<std::string()> load;
};

TokenKeySource key_file_source(const std::filesystem::path& file);

/// A fetch takes at most 5 seconds. Throws std::runtime_error if `ca_file` is neither empty nor a file.
TokenKeySource jwks_source(const std::string& url, const std::filesystem::path& ca_file);

/// Whenever `file` is missing, it is made with a new random secret, for its owner alone.
TokenKeySource own_key_source(const std::filesystem::path& file);

}  // namespace reeve::resources

// The <bearer-tokens> element of weblogic.xml, as a plain value with its defaults.
#pragma once

#include <chrono>
#include <filesystem>
#include <string>
#include <vector>

#include "descriptors/location.hpp"

namespace reeve::descriptors {

struct BearerTokens {
  Location location;
  std::string scheme = "Bearer";  // the word before the token in the Authorization header

  // At most one of these is set. With neither, the server makes a key for the application. The paths are as they were
  // written: one that starts with WEB-INF or META-INF is in the module, and any other relative one in the domain.
  std::filesystem::path key_file;
  std::string jwks_url;
  std::filesystem::path ca_file;  // for `jwks_url`; empty for the system's certificate authorities
  std::chrono::seconds key_refresh{300};

  std::vector<std::string> algorithms;  // such as "RS256"; never empty
  // These two may be empty only if the server makes the key. The application's name then stands in for them.
  std::string issuer;
  std::vector<std::string> audiences;  // a token must be for one of them
  std::chrono::seconds clock_skew{0};

  // A name with dots that is not a claim itself leads into nested objects, as "realm_access.roles" does.
  std::string user_claim = "sub";
  std::string groups_claim = "groups";
  std::string tenant_claim = "tenant";

  std::chrono::seconds lifetime{3600};  // of the tokens that the application issues

  bool uses_own_key() const { return key_file.empty() && jwks_url.empty(); }
};

}  // namespace reeve::descriptors

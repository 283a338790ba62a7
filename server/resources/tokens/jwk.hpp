// Reads one JSON Web Key (RFC 7517, and section 6 of RFC 7518).
#pragma once

#include <boost/json/object.hpp>

#include "server/resources/tokens/key.hpp"

namespace reeve::resources {

/// Of a key pair, only the public part is read. Throws std::runtime_error if the key cannot check a signature.
TokenKey read_jwk(const boost::json::object& jwk);

}  // namespace reeve::resources

// The resources of the HTTP layer that applications share. budget.hpp has the accounts for them.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

namespace reeve::http {

enum class Resource : std::uint8_t { connections, request_bodies, unsent_replies };
inline constexpr std::size_t resource_count = 3;

/// A stable word for logs and JSON, such as "request-bodies".
std::string_view name_of(Resource resource);

/// Why a request is refused for lack of it, in words fit for the client.
std::string_view describe_lack_of(Resource resource);

class Accounts;
class Budget;

}  // namespace reeve::http

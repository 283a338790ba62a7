// The SQLSTATE codes that Reeve gives to its own errors. They mean what they mean in PostgreSQL, so an application can
// treat both databases alike.
#pragma once

namespace reeve::resources::sql_state {

inline constexpr const char* wrong_parameter_count = "07001";
inline constexpr const char* cannot_connect = "08001";
inline constexpr const char* connection_closed = "08003";
inline constexpr const char* connection_lost = "08006";
inline constexpr const char* not_supported = "0A000";
inline constexpr const char* invalid_character = "22021";
inline constexpr const char* transaction_already_open = "25001";
inline constexpr const char* no_transaction = "25P01";
inline constexpr const char* in_failed_transaction = "25P02";
inline constexpr const char* no_such_prepared_statement = "26000";
inline constexpr const char* rolled_back = "40000";
inline constexpr const char* outcome_unknown = "40003";
inline constexpr const char* invalid_statement = "42000";
inline constexpr const char* not_permitted = "42501";
inline constexpr const char* no_free_connection = "53300";
inline constexpr const char* too_large = "54000";
inline constexpr const char* cancelled = "57014";

}  // namespace reeve::resources::sql_state

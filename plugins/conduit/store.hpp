// Conduit's tables, and the values that go into them. The same statements run on SQLite and on PostgreSQL.
#pragma once

#include <cstddef>
#include <string>

#include <reeve/reeve.hpp>

namespace conduit {

void migrate_schema();

/// Hold one lease at a time. A request that waited for a second could find them all held by others like it.
reeve::Lease lease_database();

/// Whether a statement failed because a unique value is already in use.
inline bool is_duplicate(const reeve::DatabaseError& error) { return error.sql_state() == "23505"; }

/// The present time as the API writes it, such as 2026-03-01T09:30:00.250Z.
std::string timestamp();

/// Lower-case letters and digits.
std::string random_text(std::size_t length);

}  // namespace conduit

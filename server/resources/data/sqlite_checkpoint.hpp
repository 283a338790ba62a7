// Checkpoints that avoid SQLite's "WAL-reset bug".
//
// A checkpoint copies the write-ahead log (WAL) into the database file, after which the next writer starts the log
// again from its beginning. In SQLite 3.7.0 to 3.51.2, a checkpoint that begins just as another connection does so can
// record pages as copied that were not, and committed data is lost. SQLite's automatic checkpoints take no write lock,
// so a pool of connections is exposed. Ours run only while no other connection, in any process, can write.
#pragma once

struct sqlite3;

namespace reeve::resources {

/// Replaces the connection's automatic checkpoints with calls of checkpoint_without_writers().
void use_safe_checkpoints(sqlite3* connection);

/// `schema` is "main" or the name of an attached database. Never waits: if another connection is writing, this does
/// nothing and returns false, and that connection's commit tries again.
bool checkpoint_without_writers(sqlite3* connection, const char* schema);

}  // namespace reeve::resources

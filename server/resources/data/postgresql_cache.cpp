#include "server/resources/data/postgresql_cache.hpp"

#include <functional>

namespace reeve::resources {
namespace {

std::string key_of(const PostgresqlCommand& command, const char* time_zone) {
  const std::vector<Oid>& types = command.parameters.types;
  std::string key = command.text;
  key.append(1, '\0').append(time_zone != nullptr ? time_zone : "").append(1, '\0');
  return key.append(reinterpret_cast<const char*>(types.data()), types.size() * sizeof(Oid));
}

}  // namespace

void PostgresqlCache::prepare(std::span<PostgresqlCommand> commands, std::size_t size, const char* time_zone,
                              PostgresqlStatement& statement) {
  if (shared_->loses_prepared_statements) size = 0;
  if (const std::uint64_t changes = shared_->schema_changes; std::exchange(schema_changes_seen_, changes) != changes) {
    clear();
  }
  shrink_to(size);
  if (!deallocations_.empty()) statement.try_run(std::exchange(deallocations_, {}));

  // What leaves the cache here is freed only at the next call, since an earlier command of this batch may need it.
  for (PostgresqlCommand& command : commands) {
    if (size == 0 || !command.is_cacheable) return;  // it may change what the commands after it refer to
    const std::string key = key_of(command, time_zone);
    if (const std::string* name = names_.find(key)) {
      command.prepared_name = *name;
    } else if (is_second_use(key, size)) {
      std::string new_name = name_prefix_ + std::to_string(++names_made_);
      if (!statement.try_prepare(command, new_name)) return;  // running its text will give the error
      shrink_to(size - 1);
      command.prepared_name = names_.add(key, std::move(new_name));
    }
  }
}

// A statement that comes back only after `size` others would leave the cache before it was used again.
bool PostgresqlCache::is_second_use(const std::string& key, std::size_t size) {
  const std::size_t hash = std::hash<std::string>{}(key);
  if (missed_.find(hash) != nullptr) return true;
  while (missed_.size() >= size) missed_.take_oldest();
  missed_.add(hash, true);
  return false;
}

void PostgresqlCache::shrink_to(std::size_t size) {
  while (names_.size() > size) deallocations_ += "DEALLOCATE " + names_.take_oldest() + ";";
}

void PostgresqlCache::clear() {
  shrink_to(0);
  missed_ = {};
}

}  // namespace reeve::resources

// The answers about a shared resource, a data source or a queue. Pure functions.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "server/accounts/statement.hpp"
#include "server/admin/why/answer.hpp"
#include "server/containers/messaging/consumers.hpp"
#include "server/resources/data/data_source.hpp"

namespace reeve::admin {

/// About the resource as a whole: who uses it, and whose account is exhausted.
Answer shared_resource_answer(const accounts::Statement& statement);

/// An answer if the account of `owner` is exhausted. An account that is not opened for one version counts for all
/// versions of its application.
std::optional<Answer> exhausted_account_answer(const accounts::Statement& statement, const accounts::Owner& owner);

Answer data_source_answer(const resources::DataSourceStatus& source);

/// An answer if `owner` has used the data source, and now waits for a connection or would have to.
std::optional<Answer> data_source_obstacle(const resources::DataSourceStatus& source, const accounts::Owner& owner);

/// `consumer` is null if the destination has none. `awaited` then names the applications that will consume from it once
/// they have started, or restarted after a crash.
Answer queue_answer(const resources::DestinationStatus& destination, const containers::ConsumerReport* consumer,
                    const std::vector<std::string>& awaited = {});

/// Such as "900 connections" or "1.5 GiB".
std::string amount_text(std::size_t amount, std::string_view unit);

}  // namespace reeve::admin

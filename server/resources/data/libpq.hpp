// The functions of libpq that the driver uses.
#pragma once

#include <libpq-fe.h>

#include <memory>
#include <stdexcept>

#include "server/resources/data/value.hpp"
#include "server/support/on_demand.hpp"

namespace reeve::resources {

struct Libpq {
  static constexpr const char* file = "libpq.so.5";

  REEVE_ON_DEMAND(file, PQcancel);
  REEVE_ON_DEMAND(file, PQclear);
  REEVE_ON_DEMAND(file, PQcmdStatus);
  REEVE_ON_DEMAND(file, PQcmdTuples);
  REEVE_ON_DEMAND(file, PQconnectPoll);
  REEVE_ON_DEMAND(file, PQconnectStartParams);
  REEVE_ON_DEMAND(file, PQconninfo);
  REEVE_ON_DEMAND(file, PQconninfoFree);
  REEVE_ON_DEMAND(file, PQconninfoParse);
  REEVE_ON_DEMAND(file, PQconsumeInput);
  REEVE_ON_DEMAND(file, PQenterPipelineMode);
  REEVE_ON_DEMAND(file, PQerrorMessage);
  REEVE_ON_DEMAND(file, PQexitPipelineMode);
  REEVE_ON_DEMAND(file, PQfinish);
  REEVE_ON_DEMAND(file, PQflush);
  REEVE_ON_DEMAND(file, PQfname);
  REEVE_ON_DEMAND(file, PQfreeCancel);
  REEVE_ON_DEMAND(file, PQfreemem);
  REEVE_ON_DEMAND(file, PQftype);
  REEVE_ON_DEMAND(file, PQgetCancel);
  REEVE_ON_DEMAND(file, PQgetisnull);
  REEVE_ON_DEMAND(file, PQgetResult);
  REEVE_ON_DEMAND(file, PQgetvalue);
  REEVE_ON_DEMAND(file, PQhost);
  REEVE_ON_DEMAND(file, PQhostaddr);
  REEVE_ON_DEMAND(file, PQisBusy);
  REEVE_ON_DEMAND(file, PQlibVersion);
  REEVE_ON_DEMAND(file, PQnfields);
  REEVE_ON_DEMAND(file, PQnotifies);
  REEVE_ON_DEMAND(file, PQparameterStatus);
  REEVE_ON_DEMAND(file, PQpipelineSync);
  REEVE_ON_DEMAND(file, PQport);
  REEVE_ON_DEMAND(file, PQresultErrorField);
  REEVE_ON_DEMAND(file, PQresultStatus);
  REEVE_ON_DEMAND(file, PQsendPrepare);
  REEVE_ON_DEMAND(file, PQsendQuery);
  REEVE_ON_DEMAND(file, PQsendQueryParams);
  REEVE_ON_DEMAND(file, PQsendQueryPrepared);
  REEVE_ON_DEMAND(file, PQsetnonblocking);
  REEVE_ON_DEMAND(file, PQsetNoticeProcessor);
  REEVE_ON_DEMAND(file, PQsetSingleRowMode);
  REEVE_ON_DEMAND(file, PQsocket);
  REEVE_ON_DEMAND(file, PQsslStruct);
  REEVE_ON_DEMAND(file, PQstatus);
  REEVE_ON_DEMAND(file, PQtransactionStatus);
  REEVE_ON_DEMAND(file, PQunescapeBytea);
};

/// Throws DataError if the library cannot be loaded.
inline const Libpq& libpq() try {
  static const Libpq functions;
  return functions;
} catch (const std::runtime_error& error) {
  throw DataError{error.what()};
}

struct LibpqDeleter {
  void operator()(PGconn* connection) const { libpq().PQfinish(connection); }
  void operator()(PGresult* result) const { libpq().PQclear(result); }
  void operator()(PQconninfoOption* options) const { libpq().PQconninfoFree(options); }
};

using PgConnection = std::unique_ptr<PGconn, LibpqDeleter>;
using PgResult = std::unique_ptr<PGresult, LibpqDeleter>;
/// An array that ends with a null keyword.
using PgOptions = std::unique_ptr<PQconninfoOption, LibpqDeleter>;

}  // namespace reeve::resources

// The functions of libpq that the driver uses.
#pragma once

#include <libpq-fe.h>

#include <stdexcept>

#include "server/resources/data/value.hpp"
#include "server/support/on_demand.hpp"

namespace reeve::resources {

struct Libpq {
  static constexpr const char* file = "libpq.so.5";

  REEVE_ON_DEMAND(file, PQclear);
  REEVE_ON_DEMAND(file, PQcmdStatus);
  REEVE_ON_DEMAND(file, PQcmdTuples);
  REEVE_ON_DEMAND(file, PQconnectdbParams);
  REEVE_ON_DEMAND(file, PQconninfoFree);
  REEVE_ON_DEMAND(file, PQconninfoParse);
  REEVE_ON_DEMAND(file, PQconsumeInput);
  REEVE_ON_DEMAND(file, PQerrorMessage);
  REEVE_ON_DEMAND(file, PQexec);
  REEVE_ON_DEMAND(file, PQexecParams);
  REEVE_ON_DEMAND(file, PQfinish);
  REEVE_ON_DEMAND(file, PQfname);
  REEVE_ON_DEMAND(file, PQfreemem);
  REEVE_ON_DEMAND(file, PQftype);
  REEVE_ON_DEMAND(file, PQgetisnull);
  REEVE_ON_DEMAND(file, PQgetvalue);
  REEVE_ON_DEMAND(file, PQnfields);
  REEVE_ON_DEMAND(file, PQntuples);
  REEVE_ON_DEMAND(file, PQparameterStatus);
  REEVE_ON_DEMAND(file, PQresultErrorField);
  REEVE_ON_DEMAND(file, PQresultStatus);
  REEVE_ON_DEMAND(file, PQsetNoticeProcessor);
  REEVE_ON_DEMAND(file, PQsocket);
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

}  // namespace reeve::resources

/* The operations that cross the module boundary, and their messages.
 *
 * A message is a run of fields. A number is 8 bytes, little-endian, two's complement; flags and durations (in
 * nanoseconds) are numbers. A text is its length as a number, then its bytes. A [list] is a text that holds a message.
 * A reader ignores fields that it does not know, and takes missing ones as 0 or empty.
 *
 * Every message starts with a handle that says whom it is for: one of the module's objects, or one of the server's
 * resources. Handle 0 is the module, or the server, itself. The comments give the fields after the handle, and after
 * "->" the answer's. */
#ifndef REEVE_OPERATIONS_H
#define REEVE_OPERATIONS_H

/* With any status but REEVE_OK the answer is: reason, code. */
enum reeve_status {
  REEVE_OK = 0,
  REEVE_FAILED = 1,
  REEVE_UNKNOWN_OPERATION = 2,
  REEVE_NOT_FOUND = 3,
  REEVE_REJECTED = 4,
  REEVE_DEADLOCK = 5,
  REEVE_CLIENT_GONE = 6,
  REEVE_DATABASE_ERROR = 7 /* the code is the SQLSTATE, where there is one */
};

/* From the server to a module. */
enum reeve_module_operation {
  /* To the module. */
  REEVE_REGISTER = 1,   /* [name, value of each context parameter] -> [[component] of each component], where a
                           component is: kind, class name, path, dispatch policy, largest body or message plus 1 (or 0),
                           whether it can use REEVE_READ_BODY, [sub-protocols], [allowed origins] */
  REEVE_START = 2,      /* runs the start hooks */
  REEVE_RELEASE = 3,    /* asks all work to end */
  REEVE_STOP = 4,       /* runs the stop hooks, as far as the start hooks came */
  REEVE_UNREGISTER = 5, /* drops all that REEVE_REGISTER made */
  REEVE_CREATE = 6,     /* index of the component, declared name, [name, value of each parameter] -> object */
  /* To an object. */
  REEVE_DESTROY = 20,
  REEVE_SERVE = 21,       /* exchange, method, path, query, context path, servlet path, path info,
                             [name, value of each header], body, peer, [the caller's roles], whether over TLS,
                             the path that was asked for if a welcome file or error page stands in for it,
                             the body's size if the body is left to REEVE_READ_BODY, the largest file of a form plus 1
                             (or 0), [name, value of each path parameter], [name, value of each attribute]
                             -> status, [headers], body */
  REEVE_RUN_WORK = 22,    /* -> what it threw if its item has been dropped, what it threw if its item is still held */
  REEVE_REJECT_WORK = 23, /* reason */
  REEVE_TIMER_EVENT = 24, /* a reeve_timer_event -> 1, from a module that knows calendar timers */
  REEVE_INVOKE = 25,      /* method, argument -> result */
  REEVE_PASSIVATE = 26,   /* -> state */
  REEVE_ACTIVATE = 27,    /* state */
  REEVE_CONSUME = 28,     /* body, [name, value of each property], id, delivery count */
  REEVE_RUN_ADAPTER = 29, /* endpoint; returns when released */
  /* To an object of a kind of remote work, which is created for one run. */
  REEVE_RUN_KIND = 40,     /* argument, whether already released -> result */
  REEVE_RELEASE_KIND = 41, /* from another thread, before, during or after the run */
  /* To the object that stands for a remote work item. The two may come in either order. */
  REEVE_REMOTE_STARTED = 42,
  REEVE_REMOTE_ENDED = 43, /* a reeve_job_state, result or reason */

  /* To an authenticator. */
  REEVE_AUTHENTICATE = 50, /* as REEVE_SERVE, without the body
                              -> status or 0 to go on, [headers], body, whether proven, user, [groups], tenant */
  /* To the object of one WebSocket. */
  REEVE_SOCKET_MESSAGE = 51, /* message, whether it is text */
  REEVE_SOCKET_CLOSED = 52   /* close code, reason */
};

/* From a module to the server. */
enum reeve_host_operation {
  /* To the server. */
  REEVE_LOG = 100,           /* a reeve_log_level, category, text */
  REEVE_DESCRIBE_CALL = 101, /* -> application, work manager, whether the caller is proven, user, [groups], tenant */
  REEVE_LOOKUP = 102,        /* a reeve_resource_kind, name, whether it must be a topic -> resource, value */
  REEVE_WAIT =
      103, /* whether for all, timeout or -1, [jobs], whether for get() -> [a reeve_job_state, reason of each] */
  REEVE_CHECK_SERVER = 104, /* does nothing. A server without it would skip the component kinds that it does not know */
  REEVE_BROADCAST = 105,    /* group, data, event name, whether it has an id, id */
  /* To the server, from the thread that is in REEVE_SERVE for the exchange. */
  REEVE_STREAM = 110,             /* exchange, status, [headers], bytes; the first call's status and headers count */
  REEVE_IS_CANCELLED = 111,       /* exchange -> flag */
  REEVE_SESSION_ID = 112,         /* exchange, whether to create one -> id, or empty */
  REEVE_SESSION_GET = 113,        /* exchange, name -> whether present, value */
  REEVE_SESSION_SET = 114,        /* exchange, name, whether present, value */
  REEVE_SESSION_INVALIDATE = 115, /* exchange */
  REEVE_SESSION_CHANGE_ID = 250,  /* exchange -> the new id */
  /* To any resource. */
  REEVE_FORGET = 120,
  /* To a work manager. The server destroys the object, whatever the status. */
  REEVE_SCHEDULE = 130,        /* object, whether daemon -> job */
  REEVE_SCHEDULE_REMOTE = 131, /* object, kind, argument, process or empty for any -> job, process, server's name */
  /* To a job of remote work. Where it is done, its reason in REEVE_WAIT is its result. */
  REEVE_RELEASE_REMOTE = 132,
  /* To a timer manager. The module numbers its timers. */
  REEVE_TIMER_SCHEDULE = 140, /* object, timer, delay, period or 0, whether at a fixed rate */
  REEVE_TIMER_CANCEL = 141,   /* timer -> whether that prevented a run */
  REEVE_TIMER_DUE = 142,      /* timer -> whether it is still live, time from now, and for a calendar timer its
                                 due time since 1970 */
  REEVE_TIMERS_CONTROL = 143, /* a reeve_timers_action */
  REEVE_TIMERS_STATE = 144,   /* time to wait for running callbacks, or -1 -> a reeve_timers_state */
  /* Also to a timer manager. */
  REEVE_TIMER_SCHEDULE_CALENDAR = 240, /* object, timer, period or 0 for cron, cron expression, time zone,
                                          name or empty, whether on one member only */
  /* To a session bean. */
  REEVE_BEAN_CREATE = 150, /* -> instance */
  REEVE_BEAN_CALL = 151,   /* instance or empty, method, argument -> result */
  REEVE_BEAN_REMOVE = 152, /* instance */
  /* To a data source, and to a lease. A value is a reeve_value_type and a text: a number's field, or its bytes. */
  REEVE_LEASE = 160,       /* -> lease */
  REEVE_EXECUTE = 161,     /* SQL, [values] -> rows changed, [column names], [values, row after row] */
  REEVE_TRANSACTION = 162, /* a reeve_transaction_step */
  /* A data source takes this and REEVE_EXECUTE too, and then finds a connection for the call. */
  REEVE_EXECUTE_BATCH = 260, /* [SQL, [values] of each statement] -> [as for REEVE_EXECUTE], once for each */
  /* To a queue or topic, to a listener, and to an adapter's endpoint. */
  REEVE_SEND = 170,   /* body, [name, value of each property] */
  REEVE_LISTEN = 171, /* object, work manager, subscription -> listener */
  REEVE_STOP_LISTENING = 172,
  REEVE_DELIVER = 173,      /* body, [name, value of each property] -> job */
  REEVE_SEND_DELAYED = 230, /* body, [name, value of each property], delay */

  /* To the server, from the thread that is in REEVE_SERVE for the exchange. */
  REEVE_NEXT = 180,              /* exchange, [the filter's headers], [attributes]
                                    -> status, [headers], body, whether the head has been sent */
  REEVE_KEEP_HEADERS = 181,      /* exchange, [the filter's headers]; the filter is about to fail */
  REEVE_READ_BODY = 182,         /* exchange, offset, size up to REEVE_LARGEST_BODY_PIECE -> bytes */
  REEVE_SEND_FILE = 183,         /* exchange, absolute path */
  REEVE_DEFER = 184,             /* exchange, timeout or -1 for the descriptor's -> reply */
  REEVE_OPEN_EVENT_STREAM = 185, /* exchange, status, [headers] -> connection, Last-Event-ID */
  REEVE_ACCEPT_SOCKET = 186,     /* exchange, object -> connection, sub-protocol */
  REEVE_WITHDRAW_REPLY = 187, /* exchange -> whether the file, deferred reply or event stream was taken back in time */

  /* To the server. */
  REEVE_ISSUE_TOKEN = 200,    /* user, [groups], tenant, whether it has a lifetime, that in seconds -> token */
  REEVE_HASH_PASSWORD = 201,  /* password -> hash */
  REEVE_CHECK_PASSWORD = 202, /* password, hash or empty -> whether it matches */

  /* To a data source. */
  REEVE_DATABASE_PRODUCT = 203, /* -> "sqlite" or "postgresql" */

  /* To a deferred reply, which also takes REEVE_IS_CANCELLED. */
  REEVE_REPLY = 190, /* status, [headers], body */

  /* To a connection: an event stream or a WebSocket. It takes REEVE_IS_CANCELLED too. */
  REEVE_PUSH = 191, /* data, event name, whether it has an id, id, retry time or 0, whether binary -> whether open */
  REEVE_JOIN = 192, /* group, whether to join rather than leave */
  REEVE_CLOSE = 193 /* close code, reason */
};

enum reeve_limit { REEVE_LARGEST_BODY_PIECE = 1 << 20 };

/* From a module to the server itself, about its log lines, traces and metrics. A real is a number with a double's bits.
 */
enum reeve_telemetry_operation {
  REEVE_LOG_CONTEXT = 220,    /* name, value */
  REEVE_DESCRIBE_TRACE = 221, /* -> trace id, traceparent, tracestate */
  REEVE_UPDATE_METRIC = 222   /* a reeve_metric_update, name, value as a real, [each bound of a histogram as a real] */
};

enum reeve_metric_update {
  REEVE_COUNTER_ADD = 1,
  REEVE_GAUGE_SET = 2,
  REEVE_GAUGE_ADD = 3,
  REEVE_HISTOGRAM_OBSERVE = 4
};

enum reeve_component_kind {
  REEVE_SERVLET = 1,
  REEVE_SESSION_BEAN = 2,
  REEVE_PASSIVATING_BEAN = 3, /* a session bean that can be stateful */
  REEVE_MESSAGE_DRIVEN = 4,
  REEVE_ADAPTER = 5,
  REEVE_REMOTE_WORK = 6,
  REEVE_ROUTE = 7, /* its class name is its method, a space and its path */
  REEVE_FILTER = 8,
  REEVE_AUTHENTICATOR = 9,
  REEVE_WEBSOCKET = 10
};

enum reeve_resource_kind {
  REEVE_VALUE = 1,
  REEVE_WORK_MANAGER = 2,
  REEVE_TIMER_MANAGER = 3,
  REEVE_BEAN = 4,
  REEVE_DATA_SOURCE = 5,
  REEVE_DESTINATION = 6
};

enum reeve_log_level { REEVE_LOG_DEBUG = 1, REEVE_LOG_INFO = 2, REEVE_LOG_WARN = 3, REEVE_LOG_ERROR = 4 };

enum reeve_job_state { REEVE_JOB_PENDING = 0, REEVE_JOB_DONE = 1, REEVE_JOB_FAILED = 2, REEVE_JOB_REJECTED = 3 };

enum reeve_timer_event { REEVE_TIMER_EXPIRED = 1, REEVE_TIMER_CANCELLED = 2, REEVE_TIMER_STOPPED = 3 };

enum reeve_timers_action { REEVE_TIMERS_SUSPEND = 1, REEVE_TIMERS_RESUME = 2, REEVE_TIMERS_STOP = 3 };

enum reeve_timers_state {
  REEVE_TIMERS_RUNNING = 0,
  REEVE_TIMERS_SUSPENDING = 1,
  REEVE_TIMERS_SUSPENDED = 2,
  REEVE_TIMERS_STOPPING = 3,
  REEVE_TIMERS_STOPPED = 4
};

enum reeve_value_type { REEVE_NULL = 0, REEVE_INTEGER = 1, REEVE_REAL = 2, REEVE_TEXT = 3, REEVE_BLOB = 4 };

enum reeve_transaction_step { REEVE_BEGIN = 1, REEVE_COMMIT = 2, REEVE_ROLLBACK = 3 };

#endif

// The application that the soak deploys. Every handler writes a line to a journal, which outlives any process.

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <cerrno>
#include <chrono>
#include <string>
#include <system_error>
#include <thread>

#include <reeve/reeve.hpp>

namespace {

using namespace std::chrono_literals;

std::string now() {
  return std::to_string(std::chrono::duration<double>{std::chrono::steady_clock::now().time_since_epoch()}.count());
}

/// A file in the soak's folder.
class File {
 public:
  explicit File(const std::string& name)
      : descriptor_(::open((std::string{reeve::context_parameter("folder").value()} + "/" + name).c_str(),
                           O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0644)) {
    if (descriptor_ < 0) throw std::system_error{errno, std::generic_category(), name};
  }
  ~File() {
    ::flock(descriptor_, LOCK_UN);  // closing would not do it while a child that is being spawned has a copy
    ::close(descriptor_);
  }
  File(const File&) = delete;
  File& operator=(const File&) = delete;

  bool try_lock() const { return ::flock(descriptor_, LOCK_EX | LOCK_NB) == 0; }

  void append(const std::string& line) const {
    if (::write(descriptor_, line.data(), line.size()) != std::ssize(line)) throw std::runtime_error{"a short write"};
  }

 private:
  int descriptor_;
};

/// Takes the first free seat of a constraint, writes that down, and stays for a moment. Seats are file locks, so they
/// count across processes and versions, and a process that is killed gives them up. Nobody gets to seat N unless N
/// handlers were in here at one instant of its search. `since` is a time before the server can have admitted this one.
void attend(const std::string& event, const std::string& id, const std::string& constraint, const std::string& since) {
  for (int seat = 1;; ++seat) {
    const File file{"seats/" + constraint + std::to_string(seat)};
    if (!file.try_lock()) continue;
    File{"journal"}.append(event + " " + id + " " + reeve::application_name() + " " + constraint + " " +
                           std::to_string(seat) + " " + since + " " + now() + "\n");
    std::this_thread::sleep_for(std::hash<std::string>{}(id + since) % 12 * 1ms);
    return;
  }
}

class Counter {
 public:
  std::string add() { return std::to_string(++count_); }

  std::string passivate() const { return std::to_string(count_); }
  void activate(std::string_view saved) { count_ = std::stoi(std::string{saved}); }

 private:
  int count_ = 0;
};

std::string count_in_session(const reeve::Session& session) {
  std::string count = std::to_string(std::stoi(session.get("count").value_or("0")) + 1);
  session.set("count", count);
  return count;
}

std::string count_in_bean(const reeve::Session& session) {
  const auto counters = reeve::lookup<reeve::Bean>("Counter");
  try {
    if (const auto id = session.get("counter")) return counters.instance(*id).call("add");
  } catch (const reeve::NotFound&) {
    // The count starts again, and the books decide whether it may.
  }
  const reeve::Bean counter = counters.create();
  session.set("counter", counter.id());
  return counter.call("add");
}

std::string through_database(const std::string& id) {
  const reeve::Lease database = reeve::lookup<reeve::DataSource>("Database").lease();
  database.execute("CREATE TEMP TABLE IF NOT EXISTS notes (note TEXT)");
  // Never committed, so a row that an earlier lease has left behind shows in the answer.
  const auto transaction = database.begin();
  database.execute("INSERT INTO notes VALUES (?)", id);
  return database.execute("SELECT group_concat(note) FROM notes")[0][0].as_string();
}

void serve(reeve::Request& request, reeve::Response& response) try {
  const std::string_view kind = request.parameter("kind").value();
  const std::string id{request.parameter("id").value()};
  const std::string since{request.parameter("since").value()};
  attend("request", id, kind == "narrow" ? "narrow" : "pages", since);

  const auto job = [id, since] {
    attend("sequel", id, "jobs", since);
    return std::string{id};
  };
  if (kind == "deferred") {
    reeve::lookup<reeve::WorkManager>("jobs").schedule([job, reply = response.defer()]() mutable { reply.end(job()); });
    return;
  }
  std::string answer = id;
  if (kind == "stream" || kind == "abandon") {
    for (int piece = 0; piece < 3; ++piece) {
      response.write(std::string(20'000, ' '));
      response.flush();
    }
  } else if (kind == "wait") {
    answer = reeve::lookup<reeve::WorkManager>("jobs").schedule(job).get();
  } else if (kind == "work") {
    reeve::lookup<reeve::WorkManager>("jobs").schedule(job);
  } else if (kind == "timer") {
    const auto timers = reeve::lookup<reeve::TimerManager>("jobs");
    timers.schedule(1h, [job] { job(); }).cancel();
    timers.schedule(5ms, [job] { job(); });
  } else if (kind == "message") {
    reeve::lookup<reeve::Queue>("Inbox").send(id, {{"since", since}});
  } else if (kind == "session") {
    answer = count_in_session(request.session());
  } else if (kind == "stateful") {
    answer = count_in_bean(request.session());
  } else if (kind == "sql") {
    answer = through_database(id);
  } else if (kind == "batch") {
    const auto source = reeve::lookup<reeve::DataSource>("Database");
    const std::string echoed = source.execute("SELECT ?", id)[0][0].as_string();
    answer = source.execute(reeve::Batch{}.add("SELECT 1").add("SELECT ?", echoed))[1][0][0].as_string();
  } else if (kind == "call") {
    try {
      answer = reeve::lookup<reeve::Bean>(std::string{request.parameter("callee").value()} + "/Service")
                   .call("attend", id + " " + since);
    } catch (const reeve::Error& error) {
      response.set_status(424);
      answer = error.what();
    }
  }
  response.write(answer);
} catch (const reeve::DatabaseError& error) {
  if (error.sql_state() != "57014") throw;
  response.set_status(503);  // it was cancelled, which the books allow only during a forced stop
}

void consume(const reeve::Message& message) {
  if (message.body().ends_with('0') && message.delivery_count() == 1) throw std::runtime_error{"failing on purpose"};
  attend("sequel", message.body(), "messages", std::string{message.property("since").value()});
}

/// A tick's id is the time at which its version started, which tells the versions apart.
void start_ticking() {
  const std::string started = now();
  reeve::lookup<reeve::TimerManager>("jobs").schedule_at_fixed_rate(0ms, 200ms, [started, since = started]() mutable {
    attend("tick", started, "jobs", since);
    since = now();
  });
}

}  // namespace

REEVE_MODULE(registry) {
  registry.servlet("Page", serve);
  registry.filter("Counting", "/*", [](reeve::Request& request, reeve::Response&, const reeve::Next& next) {
    reeve::log_context("id", request.parameter("id").value_or(""));
    reeve::counter("soak_requests").add();
    next();
  });
  registry.bean("Service").method("attend", [](std::string_view id_and_since) {
    const std::size_t space = id_and_since.find(' ');
    std::string id{id_and_since.substr(0, space)};
    attend("sequel", id, "jobs", std::string{id_and_since.substr(space + 1)});
    return id;
  });
  registry.bean<Counter>("Counter").method("add", &Counter::add);
  registry.message_driven("Consumer", consume);
  registry.on_start(start_ticking);
}

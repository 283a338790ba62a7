// The whole SDK in brief, built against the frozen headers. The kept domains hold what it has passivated.
#include <chrono>
#include <future>
#include <memory>
#include <string>

#include <reeve/reeve.hpp>

namespace {

using reeve::Request;
using reeve::Response;

std::string parameter(Request& request, std::string_view name) {
  return std::string{request.parameter(name).value_or("")};
}

class Greeting {
 public:
  explicit Greeting(std::string word) : word_(std::move(word)) {}

  void service(Request& /*request*/, Response& response) const {
    response.write(word_ + " from version " + std::string{reeve::context_parameter("version").value_or("?")});
  }

 private:
  std::string word_;
};

class Basket {
 public:
  std::string add(std::string_view item) { return items_.append(item).append(";"); }
  std::string passivate() const { return items_; }
  void activate(std::string_view saved) { items_ = saved; }

 private:
  std::string items_;
};

void echo(Request& request, Response& response) {
  response.set_status(201);
  response.set_header("X-Echo", std::string{request.header("X-Word").value_or("")});
  response.write(std::string{request.method()} + " " + std::string{request.path_info()} + " ");
  response.flush();
  response.write(parameter(request, "size") + " " + std::string{request.body()});
}

void name_caller(Request& request, Response& response) {
  const auto caller = reeve::current_caller();
  response.write((caller ? caller->user : "nobody") + (request.is_in_role("buyers") ? " buys" : " looks"));
}

void add_to_basket(Request& request, Response& response) {
  const auto baskets = reeve::lookup<reeve::Bean>("Basket");
  const auto id = request.session().get("basket");
  const reeve::Bean mine = id ? baskets.instance(*id) : baskets.create();
  request.session().set("basket", mine.id());
  response.write(mine.call("add", parameter(request, "item")));
}

void run_work(Request& /*request*/, Response& response) {
  const auto item =
      reeve::lookup<reeve::WorkManager>("sums").schedule([] { return std::string{reeve::current_work_manager()}; });
  response.write("work on " + item.get());
}

void await_timer(Request& /*request*/, Response& response) {
  const auto fired = std::make_shared<std::promise<std::string>>();
  const auto timers = reeve::lookup<reeve::TimerManager>("sums");
  timers.schedule(std::chrono::milliseconds{1},
                  [fired] { fired->set_value(std::string{reeve::current_work_manager()}); });
  response.write("timer on " + fired->get_future().get());
}

void store_note(Request& request, Response& response) {
  const reeve::Lease database = reeve::lookup<reeve::DataSource>("jdbc/notes").lease();
  auto transaction = database.begin();
  database.execute("CREATE TABLE IF NOT EXISTS notes (note TEXT, size INTEGER)");
  database.execute("INSERT INTO notes VALUES (?, ?)", parameter(request, "text"), 42);
  transaction.commit();
  for (const reeve::Row& row : database.execute("SELECT note, size FROM notes")) {
    response.write(row["note"].as_string() + " " + std::to_string(row["size"].as_integer()));
  }
}

void look_up_absent(Request& /*request*/, Response& response) {
  try {
    reeve::lookup<reeve::Queue>("Absent");
  } catch (const reeve::NotFound&) {
    response.write("not found");
  }
}

void log_message(const reeve::Message& message) {
  reeve::logger().info("got " + message.body() + " by " + std::string{message.property("channel").value_or("hand")});
}

}  // namespace

REEVE_MODULE(registry) {
  registry.servlet<Greeting>("Greeting", reeve::inject<std::string>("greeting")).at("/");
  registry.servlet("Echo", "/echo/*", echo);
  registry.servlet("Caller", "/caller", name_caller);
  registry.servlet("Add", "/add", add_to_basket);
  registry.servlet("Work", "/work", run_work);
  registry.servlet("Timer", "/timer", await_timer);
  registry.servlet("Note", "/note", store_note);
  registry.servlet("Absent", "/absent", look_up_absent);
  registry.servlet("Rate", "/rate", [](Request& request, Response& response) {
    response.write(reeve::lookup<reeve::Bean>("Rates").call("of", parameter(request, "currency")));
  });
  registry.servlet("Send", "/send", [](Request& request, Response& /*response*/) {
    reeve::lookup<reeve::Destination>(parameter(request, "to")).send(parameter(request, "body"), {{"channel", "web"}});
  });
  registry.servlet("Subscribe", "/subscribe", [](Request& /*request*/, Response& /*response*/) {
    reeve::lookup<reeve::Topic>("Prices").listen(reeve::lookup<reeve::WorkManager>("sums"), log_message, "watcher");
  });

  registry.bean("Rates").method("of", [](std::string_view currency) { return currency == "EUR" ? "1.00" : "0.92"; });
  registry.bean<Basket>("Basket").method("add", &Basket::add);
  registry.message_driven("Clerk", log_message);
  registry.on_start([] { reeve::logger().info("the start hook ran"); });
  registry.on_stop([] { reeve::logger().info("the stop hook ran"); });
}

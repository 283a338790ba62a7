// POST /orders puts an order on a queue, a message-driven bean writes it to the database, and GET /orders/ID reads it.
// The same statements run on SQLite and on PostgreSQL.

#include <random>
#include <string>
#include <utility>

#include <reeve/reeve.hpp>

namespace {

std::string new_order_id() {
  std::random_device random;
  return std::to_string(std::uniform_int_distribution<unsigned long long>{}(random));
}

class Orders {
 public:
  Orders(reeve::Queue queue, reeve::DataSource database) : queue_(std::move(queue)), database_(std::move(database)) {}

  void service(reeve::Request& request, reeve::Response& response) const {
    if (request.method() == "POST") {
      place(request, response);
    } else {
      show(request, response);
    }
  }

 private:
  void place(const reeve::Request& request, reeve::Response& response) const {
    const std::string id = new_order_id();
    queue_.send(request.body(), {{"order", id}});
    response.set_status(202);
    response.set_header("Location", std::string{request.context_path()} + "/" + id);
    response.write(id + "\n");
  }

  void show(const reeve::Request& request, reeve::Response& response) const {
    const reeve::Lease database = database_.lease();
    if (request.path_info().size() <= 1) {
      response.write(database.execute("SELECT count(*) FROM orders")[0][0].as_string() + " orders\n");
      return;
    }
    const reeve::Rows found = database.execute("SELECT item FROM orders WHERE id = ?", request.path_info().substr(1));
    if (found.empty()) response.set_status(404);
    response.write(found.empty() ? "no such order yet\n" : found[0]["item"].as_string() + "\n");
  }

  reeve::Queue queue_;
  reeve::DataSource database_;
};

class Clerk {
 public:
  explicit Clerk(reeve::DataSource database) : database_(std::move(database)) {}

  // A message may be delivered more than once, so writing it twice must do no harm.
  void on_message(const reeve::Message& order) const {
    database_.lease().execute("INSERT INTO orders (id, item) VALUES (?, ?) ON CONFLICT (id) DO NOTHING",
                              order.property("order").value_or(order.id()), order.body());
  }

 private:
  reeve::DataSource database_;
};

}  // namespace

REEVE_MODULE(registry) {
  const auto database = reeve::inject<reeve::DataSource>("jdbc/orders");
  registry.servlet<Orders>("Orders", reeve::inject<reeve::Queue>("jms/orders"), database).at("/*");
  registry.message_driven<Clerk>("orders.Clerk", database);

  registry.on_start([] {
    reeve::lookup<reeve::DataSource>("jdbc/orders")
        .lease()
        .execute("CREATE TABLE IF NOT EXISTS orders (id TEXT PRIMARY KEY, item TEXT NOT NULL)");
  });
}

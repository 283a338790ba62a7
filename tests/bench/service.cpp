// What the suite `service` measures: many routes, large bodies, and connections that stay open.
#include <string>
#include <string_view>

#include <reeve/reeve.hpp>

REEVE_MODULE(registry) {
  const auto hello = [](reeve::Request&, reeve::Response& response) { response.write("Hello, world!\n"); };
  if (reeve::context_parameter("plain")) {
    registry.servlet("Plain", "/*", hello);
    return;
  }
  for (int number = 0; number < 1000; ++number) registry.get("/things" + std::to_string(number) + "/{id}/work", hello);

  registry
      .post("/file", [](reeve::Request& request,
                        reeve::Response&) { request.part("file").save_to(request.parameter<std::string>("path")); })
      .max_body(std::uint64_t{2} << 30U);
  registry.get("/file", [](reeve::Request& request, reeve::Response& response) {
    response.send_file(request.parameter<std::string>("path"));
  });

  registry.get("/stream", [](reeve::Request&, reeve::Response& response) { response.event_stream().join("all"); });
  registry.websocket("/socket", [](reeve::WebSocket&, std::string_view) {})
      .on_open([](reeve::WebSocket& socket, reeve::Request&) { socket.join("all"); });
  registry.get("/tell", [](reeve::Request&, reeve::Response&) { reeve::broadcast("all", "news"); });
}

// A consumer whose work only blocks: each message is a number of milliseconds to sleep.

#include <chrono>
#include <string>
#include <thread>

#include <reeve/reeve.hpp>

REEVE_MODULE(registry) {
  registry.on_start([] {
    reeve::lookup<reeve::Queue>("Work").listen(
        reeve::lookup<reeve::WorkManager>("sleepers"), [](const reeve::Message& message) {
          std::this_thread::sleep_for(std::chrono::milliseconds{std::stoi(message.body())});
        });
  });
}

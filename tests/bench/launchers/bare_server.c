/* The least that a server with a thread for each connection can do: read, sleep as long as the query says, and answer.
 * It takes each read for one whole request, which holds for wrk on loopback.
 *
 *   bare_server PORT */
#include <arpa/inet.h>
#include <netinet/tcp.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const char reply[] = "HTTP/1.1 200 OK\r\nContent-Type: text/plain\r\nContent-Length: 14\r\n\r\nHello, World!\n";

static void* serve(void* listener) {
  for (;;) {
    const int connection = accept(*(const int*)listener, NULL, NULL);
    char request[4096];
    for (ssize_t size = 0; (size = recv(connection, request, sizeof request - 1, 0)) > 0;) {
      request[size] = '\0';
      const char* milliseconds = strstr(request, "sleep=");
      if (milliseconds != NULL) usleep((useconds_t)(1000 * strtol(milliseconds + strlen("sleep="), NULL, 10)));
      send(connection, reply, sizeof reply - 1, MSG_NOSIGNAL);
    }
    close(connection);
  }
  return NULL;
}

int main(int argc, char** argv) {
  enum { threads = 300 };
  const int on = 1;
  int listener = socket(AF_INET, SOCK_STREAM, 0);
  const struct sockaddr_in address = {.sin_family = AF_INET,
                                      .sin_port = htons((uint16_t)(argc == 2 ? strtol(argv[1], NULL, 10) : 0)),
                                      .sin_addr = {htonl(INADDR_LOOPBACK)}};
  if (listener < 0 || setsockopt(listener, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on) != 0 ||
      bind(listener, (const struct sockaddr*)&address, sizeof address) != 0 || listen(listener, SOMAXCONN) != 0) {
    perror("bare_server");
    return 1;
  }
  for (int count = 1; count < threads; ++count) {
    pthread_t thread = 0;
    if (pthread_create(&thread, NULL, serve, &listener) != 0) return 1;
  }
  serve(&listener);
}

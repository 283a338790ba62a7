import java.lang.management.ManagementFactory;
import java.lang.management.ThreadMXBean;
import java.nio.charset.StandardCharsets;

/** What the Java peers do for a request: the same as the hello and workload samples. */
final class Work {
  static final byte[] BODY = "Hello, World!\n".getBytes(StandardCharsets.US_ASCII);

  private Work() {}

  /** The query is null, or "sleep=MS&burn=MS". */
  static void run(String query) {
    if (query == null) return;
    String[] words = query.split("[=&]");
    long sleepMillis = Long.parseLong(words[1]);
    long burnMillis = Long.parseLong(words[3]);
    if (sleepMillis > 0) sleep(sleepMillis);
    if (burnMillis > 0) burn(burnMillis);
  }

  private static void sleep(long millis) {
    try {
      Thread.sleep(millis);
    } catch (InterruptedException interruption) {
      Thread.currentThread().interrupt();
    }
  }

  /** Counts this thread's CPU time, so being preempted does not shorten the work. */
  private static void burn(long millis) {
    ThreadMXBean threads = ManagementFactory.getThreadMXBean();
    long end = threads.getCurrentThreadCpuTime() + millis * 1_000_000;
    while (threads.getCurrentThreadCpuTime() < end) {
      long slice = System.nanoTime() + 20_000;
      while (System.nanoTime() < slice) {
      }
    }
  }
}

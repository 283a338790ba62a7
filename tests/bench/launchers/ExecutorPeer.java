import java.util.Scanner;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.logging.Level;
import java.util.logging.Logger;
import org.jboss.threads.EnhancedQueueExecutor;

/**
 * Answers each input line "WORKERS TASKS" with how many empty tasks a second pass from one producer through a new
 * executor. Argument: jdk|jboss.
 */
public final class ExecutorPeer {
  private static ExecutorService executor(String kind, int workers) {
    if (kind.equals("jdk")) return Executors.newFixedThreadPool(workers);
    if (!kind.equals("jboss")) throw new IllegalArgumentException("'" + kind + "' is neither jdk nor jboss");
    return new EnhancedQueueExecutor.Builder()
        .setMaximumPoolSize(workers)
        .setCorePoolSize(workers)
        .setMaximumQueueSize(Integer.MAX_VALUE)
        .setRegisterMBean(false)
        .build();
  }

  private static double rateThrough(ExecutorService executor, int tasks) throws InterruptedException {
    CountDownLatch unfinished = new CountDownLatch(tasks);
    Runnable task = unfinished::countDown;
    long start = System.nanoTime();
    for (int i = 0; i < tasks; i++) executor.execute(task);
    unfinished.await();
    return tasks * 1e9 / (System.nanoTime() - start);
  }

  public static void main(String[] arguments) throws InterruptedException {
    Logger.getLogger("").setLevel(Level.WARNING);
    Scanner input = new Scanner(System.in);
    while (input.hasNext()) {
      ExecutorService executor = executor(arguments[0], input.nextInt());
      double rate = rateThrough(executor, input.nextInt());
      executor.shutdown();
      System.out.println(Math.round(rate));
    }
  }
}

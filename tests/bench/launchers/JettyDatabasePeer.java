import com.zaxxer.hikari.HikariDataSource;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.nio.charset.StandardCharsets;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.concurrent.ThreadLocalRandom;
import javax.servlet.http.HttpServlet;
import javax.servlet.http.HttpServletRequest;
import javax.servlet.http.HttpServletResponse;
import org.eclipse.jetty.server.Server;
import org.eclipse.jetty.servlet.ServletContextHandler;
import org.eclipse.jetty.servlet.ServletHolder;

/** Embedded Jetty 9 that answers with one SELECT, through HikariCP. Arguments: PORT JDBC-URL CONNECTIONS. */
public final class JettyDatabasePeer {
  private static final HikariDataSource POOL = new HikariDataSource();

  private static final class QueryServlet extends HttpServlet {
    private static final long serialVersionUID = 1;

    @Override
    protected void doGet(HttpServletRequest request, HttpServletResponse response) throws IOException {
      byte[] body = query().getBytes(StandardCharsets.US_ASCII);
      response.setContentType("text/plain");
      response.setContentLength(body.length);
      response.getOutputStream().write(body);
    }
  }

  private static String query() throws IOException {
    try (Connection connection = POOL.getConnection();
        PreparedStatement statement = connection.prepareStatement("SELECT id, number FROM world WHERE id = ?")) {
      statement.setInt(1, ThreadLocalRandom.current().nextInt(1, 10_001));
      try (ResultSet rows = statement.executeQuery()) {
        rows.next();
        return rows.getInt(1) + " " + rows.getInt(2) + "\n";
      }
    } catch (SQLException error) {
      throw new IOException(error);
    }
  }

  public static void main(String[] arguments) throws Exception {
    POOL.setJdbcUrl(arguments[1]);
    POOL.setMaximumPoolSize(Integer.parseInt(arguments[2]));
    Server server = new Server(new InetSocketAddress("127.0.0.1", Integer.parseInt(arguments[0])));
    ServletContextHandler context = new ServletContextHandler();
    context.addServlet(new ServletHolder(new QueryServlet()), "/*");
    server.setHandler(context);
    server.start();
    server.join();
  }
}

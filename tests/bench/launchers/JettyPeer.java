import java.io.IOException;
import java.net.InetSocketAddress;
import javax.servlet.http.HttpServlet;
import javax.servlet.http.HttpServletRequest;
import javax.servlet.http.HttpServletResponse;
import org.eclipse.jetty.http2.server.HTTP2CServerConnectionFactory;
import org.eclipse.jetty.server.HttpConfiguration;
import org.eclipse.jetty.server.Server;
import org.eclipse.jetty.server.ServerConnector;
import org.eclipse.jetty.servlet.ServletContextHandler;
import org.eclipse.jetty.servlet.ServletHolder;

/** Embedded Jetty 9 with its default pool of 200 threads. Arguments: PORT [http2]. */
public final class JettyPeer {
  private static final class WorkServlet extends HttpServlet {
    private static final long serialVersionUID = 1;

    @Override
    protected void doGet(HttpServletRequest request, HttpServletResponse response) throws IOException {
      Work.run(request.getQueryString());
      response.setContentType("text/plain");
      response.setContentLength(Work.BODY.length);
      response.getOutputStream().write(Work.BODY);
    }
  }

  public static void main(String[] arguments) throws Exception {
    Server server = new Server(new InetSocketAddress("127.0.0.1", Integer.parseInt(arguments[0])));
    if (arguments.length > 1) {
      ServerConnector connector = (ServerConnector) server.getConnectors()[0];
      connector.addConnectionFactory(new HTTP2CServerConnectionFactory(new HttpConfiguration()));
    }
    ServletContextHandler context = new ServletContextHandler();
    context.addServlet(new ServletHolder(new WorkServlet()), "/*");
    server.setHandler(context);
    server.start();
    server.join();
  }
}

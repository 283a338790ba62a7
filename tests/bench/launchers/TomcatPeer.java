import jakarta.servlet.http.HttpServlet;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletResponse;
import java.io.IOException;
import org.apache.catalina.Context;
import org.apache.catalina.connector.Connector;
import org.apache.catalina.startup.Tomcat;
import org.apache.coyote.http2.Http2Protocol;

/** Embedded Tomcat 10 with its default pool of 200 threads, and unlimited keep-alive. Arguments: PORT [http2]. */
public final class TomcatPeer {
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
    Tomcat tomcat = new Tomcat();
    tomcat.setBaseDir(".");
    Connector connector = new Connector();
    connector.setPort(Integer.parseInt(arguments[0]));
    connector.setProperty("address", "127.0.0.1");
    connector.setProperty("maxKeepAliveRequests", "-1");
    if (arguments.length > 1) connector.addUpgradeProtocol(new Http2Protocol());
    tomcat.setConnector(connector);
    Context context = tomcat.addContext("", null);
    Tomcat.addServlet(context, "work", new WorkServlet()).addMapping("/*");
    tomcat.start();
    Thread.currentThread().join(); // Tomcat's own way to wait would open a shutdown port.
  }
}

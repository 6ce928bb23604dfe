package klamm.junit;

import com.grack.nanojson.JsonObject;
import com.grack.nanojson.JsonParser;
import com.grack.nanojson.JsonParserException;
import com.grack.nanojson.JsonWriter;
import java.io.IOException;
import java.io.InputStream;
import java.net.HttpURLConnection;
import java.net.Proxy;
import java.nio.charset.StandardCharsets;
import java.util.Base64;
import java.util.Map;

/**
 * The routes below /faults. It uses the JDK's older client, since the newer takes longer to start than a cluster.
 *
 * @param user {@code NAME:PASSWORD}, or null
 */
record Http(KlammCluster cluster, String user) {
    private static final int PATIENCE_MS = 120_000;

    /** A null body is none. */
    JsonObject call(String method, String route, Map<String, Object> body) {
        try {
            return exchange(method, route, body);
        } catch (IOException | JsonParserException e) {
            if (!cluster.process().isAlive()) {
                throw new KlammException("klamm is not running:\n" + cluster.log());
            }
            throw new KlammException(method + " /faults" + route + " failed", e);
        }
    }

    private JsonObject exchange(String method, String route, Map<String, Object> body)
        throws IOException, JsonParserException {
        // Whatever proxy the application has set, it cannot reach this machine's loopback.
        var call = (HttpURLConnection) cluster.http().resolve("/faults" + route).toURL().openConnection(Proxy.NO_PROXY);
        call.setRequestMethod(method);
        call.setReadTimeout(PATIENCE_MS);
        call.setRequestProperty("Connection", "close");
        if (user != null) {
            String encoded = Base64.getEncoder().encodeToString(user.getBytes(StandardCharsets.UTF_8));
            call.setRequestProperty("Authorization", "Basic " + encoded);
        }
        if (body != null) {
            byte[] bytes = JsonWriter.string(body).getBytes(StandardCharsets.UTF_8);
            call.setRequestProperty("Content-Type", "application/json");
            call.setDoOutput(true);
            // Otherwise the JDK silently repeats a POST that got no reply.
            call.setFixedLengthStreamingMode(bytes.length);
            call.getOutputStream().write(bytes);
        }
        int status = call.getResponseCode();
        if (status == HttpURLConnection.HTTP_UNAUTHORIZED) {
            // After a POST the JDK throws this reply's body away.
            throw new KlammException("klamm needs a valid user and password: use KlammCluster.faults(user, password)");
        }
        try (InputStream stream = status < 400 ? call.getInputStream() : call.getErrorStream()) {
            String text = stream == null ? "" : new String(stream.readAllBytes(), StandardCharsets.UTF_8);
            JsonObject reply = text.startsWith("{") ? JsonParser.object().from(text) : new JsonObject();
            if (status >= 400) {
                throw new KlammException(reply.getString("error", "/faults" + route + " gave " + status + " " + text));
            }
            return reply;
        }
    }
}

package klamm.junit;

import java.io.IOException;
import java.io.StringReader;
import java.io.UncheckedIOException;
import java.util.Properties;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** The settings that a broker with {@code --tls} or {@code --user} prints before its ready line. */
final class ClientSettings {
    private static final Pattern PRINTED = Pattern.compile("^# Settings for Java.*\n((?:.+\n)+)", Pattern.MULTILINE);
    /** The broker never prints a password. */
    private static final String BLANK = "password=\"PASSWORD\"";

    private ClientSettings() {
    }

    /** {@code user} is {@code NAME:PASSWORD}, or null. */
    static Properties read(String log, String bootstrapServers, String user) {
        Properties settings = new Properties();
        settings.setProperty("bootstrap.servers", bootstrapServers);
        Matcher printed = PRINTED.matcher(log);
        try {
            settings.load(new StringReader(printed.find() ? printed.group(1) : ""));
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
        settings.computeIfPresent("sasl.jaas.config", (name, line) -> withPassword((String) line, user));
        return settings;
    }

    private static String withPassword(String line, String user) {
        String quoted = user.substring(user.indexOf(':') + 1).replace("\\", "\\\\").replace("\"", "\\\"");
        return line.replace(BLANK, "password=\"" + quoted + "\"");
    }
}

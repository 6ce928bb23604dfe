package klamm.conformance.harness;

import static klamm.conformance.harness.Checks.eventually;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.io.BufferedReader;
import java.io.IOException;
import java.nio.file.Files;
import java.util.ArrayList;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** The klamm binary, on ports that it picks at its first start. */
final class KlammProcess extends BrokerProcess {
    private static final Pattern READY = Pattern.compile("klamm ready bootstrap=([^ ,]+) http=(\\S+)");

    private final List<String> command = new ArrayList<>();
    private List<String> ports = List.of("--port", "0");
    private Address address;

    KlammProcess(String name, List<String> flags, List<String> settings) throws IOException {
        super(name);
        command.addAll(List.of(System.getProperty("klamm.binary"), "--data-dir", dataDir().toString()));
        command.addAll(flags);
        settings.forEach(setting -> command.addAll(List.of("--set", setting)));
    }

    @Override
    public Address address() {
        return address;
    }

    @Override
    public void start() throws Exception {
        Process process = spawn(new ProcessBuilder(Stream.concat(command.stream(), ports.stream()).toList()));
        BufferedReader output = process.inputReader();
        eventually(() -> assertTrue(output.ready() || !process.isAlive(), "no ready line; see " + log()));
        String line = output.readLine();
        Matcher ready = READY.matcher(String.valueOf(line));
        assertTrue(ready.matches(), "klamm printed " + line + " and logged: " + Files.readString(log()));
        address = Address.parse(ready.group(1));
        int httpPort = Address.parse(ready.group(2)).port();
        ports = List.of("--port", String.valueOf(address.port()), "--http-port", String.valueOf(httpPort));
    }

    @Override
    int cleanExitStatus() {
        return 0;
    }
}
